"""Orthographic cameras that look at a normalised shape, with Y up."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sketchshape.sketches.normal import FILL


@dataclass(frozen=True)
class Cameras:
    """Viewpoints in degrees. Azimuth 0 looks from +Z and 90 from +X; positive elevation looks down."""

    azimuth: Tensor  # (views,)
    elevation: Tensor  # (views,)

    def axes(self) -> Tensor:
        """(views, 3, 3), whose rows point right, up and towards the viewer."""
        azimuth, elevation = torch.deg2rad(self.azimuth), torch.deg2rad(self.elevation)
        right = torch.stack([azimuth.cos(), torch.zeros_like(azimuth), -azimuth.sin()], dim=-1)
        flat = elevation.cos()
        towards = torch.stack([flat * azimuth.sin(), elevation.sin(), flat * azimuth.cos()], dim=-1)
        return torch.stack([right, torch.linalg.cross(towards, right), towards], dim=1)


def projection(vertices: Tensor, axes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The matrix (3, 3) and offset (3,) that take a point to its column, row and depth, in pixels.

    The view is cropped and centred as a sketch is. Pixel centres lie at halves, and depth grows
    away from the viewer.
    """
    directions = axes * axes.new_tensor([1, -1, -1])[:, None]
    along = directions @ vertices.T
    low, high = along.amin(dim=1), along.amax(dim=1)
    scale = FILL * size / (high - low)[:2].max().clamp(min=1e-4)
    return directions * scale, size / 2 - (low + high) / 2 * scale
