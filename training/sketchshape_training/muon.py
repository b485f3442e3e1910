"""Muon (Jordan et al., 2024): momentum, made orthogonal. On two cores, a step that teaches more is worth its cost."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.92
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 5
LIKE_ADAM = 0.2  # the root mean square of Adam's usual step, so that one learning rate serves both


class Muon(torch.optim.Optimizer):
    """For matrices and convolutions. Torch's own takes only matrices."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(weights), "pace": 1}], {"lr": 0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None:
                mean = self.state[weights].setdefault("exp_avg", torch.zeros_like(weights))
                change = orthogonal(weights.grad.lerp(mean.lerp_(weights.grad, 1 - MOMENTUM), MOMENTUM).flatten(1))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(change.view(weights.shape), alpha=group["lr"] * LIKE_ADAM * max(change.shape) ** 0.5)


def orthogonal(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T.contiguous()
    first, second, third = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        matrix = first * matrix + (second * square + third * square @ square) @ matrix
    return matrix
