"""From what each pixel sees to a picture, from 0 (black) to 1 (white), on a white ground."""

import math

import torch
from torch import Tensor

from sketchshape.rendering.appearance import Appearance


def shaded(face: Tensor, normals: Tensor, appearance: Appearance) -> Tensor:
    """Matte grey. `face` is (H, W), -1 on the ground; `normals` (F, 3) are in camera axes, facing us."""
    key = (normals @ normals.new_tensor(appearance.key_direction) + 0.4).clamp(min=0) / 1.4
    brightness = appearance.ambient_light + appearance.key_light * key + appearance.headlight * normals[:, 2]
    return torch.cat([brightness.new_ones(1), brightness.clamp(max=1)]).take(face + 1)


def lines(face: Tensor, depth: Tensor, normals: Tensor, width: int, appearance: Appearance) -> Tensor:
    """Silhouettes, occlusions and creases, in black strokes `width` pixels wide."""
    size = len(face)
    normals = torch.cat([normals.new_zeros(1, 3), normals.detach()])
    faces, depths = face.flatten() + 1, depth.flatten()
    edge = torch.zeros_like(faces, dtype=torch.bool)
    for axis, step, sign in ((0, 1, 1), (1, size, -1)):
        # Only where the face changes can there be a line, which spares most pixels the test.
        here = (faces[:-step] != faces[step:]).nonzero()[:, 0]
        a, b = normals[faces[here]], normals[faces[here + step]]
        rise = depths[here + step] - depths[here]
        slope_a, slope_b = (sign * n[:, axis] / n[:, 2].clamp(min=0.05) for n in (a, b))
        unexplained = (rise - rise.clamp(slope_a.minimum(slope_b), slope_a.maximum(slope_b))).abs()
        is_crease = (a * b).sum(dim=1) < math.cos(math.radians(appearance.crease_degrees))
        edge[here[is_crease | (unexplained > appearance.depth_step)]] = True
    ink = edge.view(size, size)
    for dimension in (0, 1):
        ink = torch.stack([ink.roll(shift - (width - 1) // 2, dimension) for shift in range(width)]).amax(0)
    return (~ink).to(normals.dtype)
