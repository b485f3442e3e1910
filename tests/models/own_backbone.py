"""A backbone from outside the product. This file is all that it takes."""

from typing import Literal

import torch
from torch import nn

from sketchshape.models.backbones.interface import GRID_ROWS, GRID_SIDE, IncludedBackbone
from sketchshape.models.backbones.registry import register_backbone

CELL = 4


class InkGrid(nn.Module):
    """How much ink there is in each small square: for the whole picture, and within each cell of the grid."""

    def forward(self, pictures):
        ink = nn.functional.adaptive_avg_pool2d(1 - pictures[:, None], GRID_SIDE * CELL)
        whole = nn.functional.avg_pool2d(ink, GRID_SIDE).flatten(2)
        cells = ink[:, 0].unflatten(2, (GRID_SIDE, CELL)).unflatten(1, (GRID_SIDE, CELL)).transpose(2, 3)
        return torch.cat([whole, cells.flatten(3).flatten(1, 2)], dim=1) + 1e-3


@register_backbone
class InkConfig(IncludedBackbone):
    kind: Literal["ink"] = "ink"
    size: int = 64

    @property
    def descriptor_shape(self):
        return GRID_ROWS, CELL**2

    @property
    def summary(self):
        return "Ink in a grid"

    def build(self):
        return InkGrid()
