"""Orthographic cameras that look at a normalised shape, with Y up."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sketchshape.sketches.normal import FILL


@dataclass(frozen=True)
class Cameras:
    """Viewpoints in degrees. Azimuth 0 looks from +Z and 90 from +X; positive elevation looks down."""

    azimuth: Tensor  # (shapes, views), or any other shape
    elevation: Tensor

    def axes(self) -> Tensor:
        """(..., 3, 3), whose rows point right, up and towards the viewer."""
        azimuth, elevation = torch.deg2rad(self.azimuth), torch.deg2rad(self.elevation)
        right = torch.stack([azimuth.cos(), torch.zeros_like(azimuth), -azimuth.sin()], dim=-1)
        flat = elevation.cos()
        towards = torch.stack([flat * azimuth.sin(), elevation.sin(), flat * azimuth.cos()], dim=-1)
        return torch.stack([right, torch.linalg.cross(towards, right), towards], dim=-2)


def projection(vertices: Tensor, axes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The matrices (shapes, views, 3, 3) and offsets (shapes, views, 3) that take points to column, row and depth.

    `vertices` are (shapes, N, 3). Each view is cropped and centred as a sketch is. The results are in pixels, whose
    centres lie at halves, and depth grows away from the viewer.
    """
    directions = torch.cat([axes[..., :1, :], -axes[..., 1:, :]], dim=-2)
    rows = directions.flatten(1, 2)
    # Only the outermost vertices count, so gradients need not pass through the others.
    along = rows.detach() @ vertices.mT
    ends = (vertices.take_along_dim(numbers[..., None], dim=1) for numbers in (along.argmin(2), along.argmax(2)))
    low, high = ((rows * points).sum(dim=2).unflatten(1, (-1, 3)) for points in ends)
    scale = FILL * size / (high - low)[..., :2].amax(dim=2, keepdim=True).clamp(min=1e-4)
    return directions * scale[..., None], size / 2 - (low + high) / 2 * scale
