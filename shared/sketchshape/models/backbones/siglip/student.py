"""SigLIP for sketches alone, on fewer patches: small corrections to every layer make up for the smaller picture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.backbones.interface import GRID_ROWS
from sketchshape.models.backbones.siglip.towers import PATCH, WIDTH, Siglip


class Corrections(nn.Module):
    """A student's own weights: a low-rank term for each linear layer, and a shift of each position."""

    def __init__(self, size: int, rank: int) -> None:
        super().__init__()
        with torch.device("meta"):
            layers = _linear_layers(Siglip(size, 1))
        self.down = nn.ParameterList(torch.randn(rank, each.in_features) / each.in_features**0.5 for each in layers)
        self.up = nn.ParameterList(torch.zeros(each.out_features, rank) for each in layers)
        self.positions = nn.Parameter(torch.zeros((size // PATCH) ** 2, WIDTH))


class Student(nn.Module):
    """The teacher's pictures (N, size, size) → its descriptors (N, 17, 768), but with the grid's mean in every cell."""

    shrinking: Tensor

    def __init__(self, tower: Siglip, corrections: Corrections, teachers_size: int) -> None:
        super().__init__()
        self.tower, self.corrections = tower, corrections
        small = tower.side * PATCH, teachers_size
        rows = functional.interpolate(torch.eye(teachers_size)[None, None], small, mode="bilinear", antialias=True)
        self.register_buffer("shrinking", rows[0, 0])
        terms = zip(_linear_layers(tower), corrections.down, corrections.up, strict=True)
        self._hooks = [
            layer.register_forward_hook(lambda _, given, out, down=down, up=up: out + given[0] @ down.T @ up.T)
            for layer, down, up in terms
        ]

    def merge(self) -> None:
        """Fold the corrections into the tower, which then costs no more than it did, and cannot be trained."""
        terms = zip(_linear_layers(self.tower), self.corrections.down, self.corrections.up, self._hooks, strict=True)
        for layer, down, up, hook in terms:
            layer.weight.data = layer.weight + (up @ down).detach()
            hook.remove()
        self.corrections.requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        tokens, grid = self.tower.tokens(self.shrinking @ pictures @ self.shrinking.T, self.corrections.positions)
        cells = grid.mean(dim=1, keepdim=True).expand(-1, GRID_ROWS - 1, -1)
        return torch.cat([self.tower.pool(tokens)[:, None], cells], dim=1)


def _linear_layers(tower: Siglip) -> list[nn.Linear]:
    return [layer for layer in tower.modules() if isinstance(layer, nn.Linear)]
