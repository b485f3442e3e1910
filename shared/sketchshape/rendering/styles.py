"""From what each pixel sees to a picture, from 0 (black) to 1 (white), on a white ground."""

import math
from functools import reduce

import torch
from torch import Tensor

from sketchshape.rendering.appearance import Appearance


def shaded(face: Tensor, normals: Tensor, appearance: Appearance) -> Tensor:
    """Matte. `face` is (views, H, W), -1 on the ground; `normals` (views, 3, H, W) face the camera, in its axes."""
    x, y, z = appearance.key_direction
    key = (x * normals[:, 0] + y * normals[:, 1] + z * normals[:, 2] + 0.4).clamp(min=0) / 1.4
    brightness = appearance.ambient_light + appearance.key_light * key + appearance.headlight * normals[:, 2]
    return brightness.clamp(max=1).masked_fill(face < 0, 1)


def lines(face: Tensor, depth: Tensor, normals: Tensor, width: int, appearance: Appearance) -> Tensor:
    """Silhouettes, occlusions and creases, in black strokes `width` pixels wide."""
    size = face.shape[-1]
    faces, depths, normals = face.flatten(1), depth.flatten(1), normals.detach().flatten(2)
    ink = torch.zeros_like(faces, dtype=torch.bool)
    for axis, step, sign in ((0, 1, 1), (1, size, -1)):
        here, there = slice(None, -step), slice(step, None)
        slope = sign * normals[:, axis] / normals[:, 2].clamp(min=0.05)
        a, b, rise = slope[:, here], slope[:, there], depths[:, there] - depths[:, here]
        unexplained = (rise - rise.clamp(a.minimum(b), a.maximum(b))).abs()
        cosine = (normals[..., here] * normals[..., there]).sum(dim=1)
        is_line = (cosine < math.cos(math.radians(appearance.crease_degrees))) | (unexplained > appearance.depth_step)
        ink[:, here] |= is_line & (faces[:, here] != faces[:, there])
    ink = ink.view_as(face)
    for dimension in (1, 2):
        ink = reduce(torch.logical_or, (ink.roll(shift - (width - 1) // 2, dimension) for shift in range(width)))
    return (~ink).to(normals.dtype)
