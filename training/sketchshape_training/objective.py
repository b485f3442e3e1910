"""What the one training loop is given: an objective, which holds a network and its data, and a schedule."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sketchshape.api.options import Runtime
from sketchshape_training.recipes import Schedule

R = TypeVar("R", bound=Schedule)
D = TypeVar("D")


class Step(NamedTuple):
    loss: Tensor
    terms: dict[str, Tensor]  # unweighted
    pictures: Tensor | None = None  # (rows, columns, side, side), for the logs


def has_bfloat16() -> bool:
    """Whether this processor is quicker in it."""
    return torch.cpu._is_avx512_bf16_supported()


class Objective(nn.Module, Generic[R, D]):
    """A network with its data and its losses. `forward(step, worker)` draws a batch, and gives a `Step`.

    A batch depends on the seed, the step and the worker alone, so a resumed run repeats it. All submodules are trained
    and checkpointed, but only `network` is handed back.
    """

    def __init__(self, network: Any, recipe: R, data: D, runtime: Runtime) -> None:
        super().__init__()
        self.network, self.recipe, self.data, self.device = network, recipe, data, runtime.device

    def random(self, *place: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, *place])

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the device. Bytes are pictures, and come to lie between 0 and 1."""
        tensor = torch.tensor(array, device=self.device)
        return tensor / 255 if array.dtype == np.uint8 else tensor.float() if tensor.is_floating_point() else tensor

    def quickly(self) -> AbstractContextManager[object]:
        """Mixed precision on a CPU, where only convolutions gain by it. A GPU has it for the whole step."""
        return torch.autocast("cpu", torch.bfloat16) if self.device == "cpu" and has_bfloat16() else nullcontext()
