"""From what each pixel sees to a picture, from 0 (black) to 1 (white), on a white ground."""

import math

import torch
from torch import Tensor

AMBIENT, KEY, HEADLIGHT = 0.15, 0.45, 0.3
KEY_DIRECTION = (-0.4, 0.7, 0.59)  # in camera axes: above the viewer's left shoulder
CREASE = math.cos(math.radians(35))
STEP = 2.5  # pixels of depth that the surface's own slope does not explain


def shaded(face: Tensor, normals: Tensor) -> Tensor:
    """Matte grey. `face` is (H, W), -1 on the ground; `normals` (F, 3) are in camera axes, facing us."""
    key = (normals @ normals.new_tensor(KEY_DIRECTION) + 0.4).clamp(min=0) / 1.4
    brightness = AMBIENT + KEY * key + HEADLIGHT * normals[:, 2]
    return torch.cat([brightness.new_ones(1), brightness]).take(face + 1)


def lines(face: Tensor, depth: Tensor, normals: Tensor, width: int) -> Tensor:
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
        edge[here[((a * b).sum(dim=1) < CREASE) | (unexplained > STEP)]] = True
    ink = edge.view(size, size)
    for dimension in (0, 1):
        ink = torch.stack([ink.roll(shift - (width - 1) // 2, dimension) for shift in range(width)]).amax(0)
    return (~ink).to(normals.dtype)
