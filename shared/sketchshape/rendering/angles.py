"""Cameras as angles in degrees, and as the axes that those stand for.

Azimuth 0 looks from +Z and 90 from +X. Positive elevation looks down. Roll then turns the picture clockwise.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]

POLE = 1e-6  # a camera this near to looking along Y has no azimuth of its own


def camera_axes(angles: ArrayLike) -> Floats:
    """Rows that point right, up and towards the viewer (..., 3, 3), from azimuth, elevation and any roll."""
    azimuth, elevation, *rest = np.moveaxis(np.deg2rad(np.asarray(angles, np.float64)), -1, 0)[..., None]
    roll, flat = rest[0] if rest else 0, np.cos(elevation)
    right = np.concatenate([np.cos(azimuth), np.zeros_like(azimuth), -np.sin(azimuth)], axis=-1)
    towards = np.concatenate([flat * np.sin(azimuth), np.sin(elevation), flat * np.cos(azimuth)], axis=-1)
    up = np.cross(towards, right)
    rolled = right * np.cos(roll) + up * np.sin(roll), up * np.cos(roll) - right * np.sin(roll)
    return np.stack([*rolled, towards], axis=-2)


def camera_angles(axes: Floats) -> Floats:
    """Azimuth from 0 to 360, elevation, and roll from -180 to 180 (..., 3)."""
    right, (x, y, z) = axes[..., 0, :], np.moveaxis(axes[..., 2, :], -1, 0)
    flat = np.hypot(x, z)
    azimuth = np.where(flat > POLE, np.arctan2(x, z), np.arctan2(-right[..., 2], right[..., 0]))
    level = np.rad2deg(np.stack([azimuth, np.arctan2(y, flat)], axis=-1))
    along, across, _ = np.moveaxis((camera_axes(level) * right[..., None, :]).sum(axis=-1), -1, 0)
    angles = np.concatenate([level, np.rad2deg(np.arctan2(across, along))[..., None]], axis=-1).round(4) + 0
    angles[..., 0] %= 360
    return angles
