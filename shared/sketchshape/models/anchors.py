"""Anchors: the poses in which a shape is most like a sketch, and from which a look viewer's cameras start.

All here is relative to the anchor's own axes, so it is the same however the mesh lies.
"""

import numpy as np
from numpy.typing import NDArray

from sketchshape.models.views import Poses
from sketchshape.rendering.angles import Floats, camera_axes

REACH = np.radians(55)  # of the poses that count as an anchor's neighbours
SHARPNESSES = (4, 12, 36)
PROFILE_SIZE = 4 * len(SHARPNESSES) + 3


def find_anchors(likeness: Floats, poses: Poses, count: int) -> tuple[Floats, Floats]:
    """From (shapes, poses): the best poses' axes (shapes, count, 3, 3) and profiles (shapes, count, PROFILE_SIZE).

    A profile says towards which of its neighbours the likeness rises, and how the anchor looks at the mesh's axes.
    """
    likeness = np.where(poses.cut, -1, likeness)  # a section is seen squarely, or not at all
    axes, best = camera_axes(poses.angles), np.argsort(-likeness, axis=1, kind="stable")[:, :count]
    anchors = axes[best]
    towards, is_near = turns_between(anchors[:, :, None], axes)
    behind = likeness[:, None] - np.take_along_axis(likeness, best, axis=1)[..., None]
    parts = []
    for sharpness in SHARPNESSES:
        weights = np.exp(sharpness * behind.clip(max=0.1)) * is_near
        total = weights.sum(axis=2, keepdims=True)
        parts += [4 * (weights[..., None] * towards).sum(axis=2) / total, np.log(total)]
    # Quarter turns of the mesh permute these sums' terms, and flip their signs in pairs.
    slant = 4 * (anchors * anchors[:, :, 2:] ** 3).sum(axis=3) - [0, 0, 3]
    return anchors, np.concatenate([*parts, slant], axis=2).astype(np.float32)


def turns_between(anchors: Floats, cameras: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Rotation vectors (..., 3) that `turned` takes from anchors to cameras (..., 3, 3), and which are in reach."""
    turn = cameras @ np.swapaxes(anchors, -1, -2)
    angle = np.arccos(((np.trace(turn, axis1=-2, axis2=-1) - 1) / 2).clip(-1, 1))
    sines = (turn[..., [2, 0, 1], [1, 2, 0]] - turn[..., [1, 2, 0], [2, 0, 1]]) / 2
    return sines / np.sinc(angle.clip(max=REACH) / np.pi)[..., None], angle < REACH


def turned(anchors: Floats, turns: Floats) -> Floats:
    """Axes (..., 3, 3), by Rodrigues's formula."""
    angle, cross = np.linalg.norm(turns, axis=-1)[..., None, None], np.cross(np.eye(3), turns[..., None, :])
    return (np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / 2 / np.pi) ** 2 / 2 * cross @ cross) @ anchors
