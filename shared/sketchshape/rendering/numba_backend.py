"""Visibility on the CPU: a z-buffer that visits only the pixels under each triangle."""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def rasterize(screen: Tensor, faces: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """See `sketchshape.rendering.renderer.Rasterizer`."""
    face, depth = _z_buffer(screen.cpu().contiguous().numpy(), faces.cpu().numpy(), size)
    return torch.from_numpy(face).to(screen.device), torch.from_numpy(depth).to(screen.device)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _z_buffer(
    screen: NDArray[np.float32], faces: NDArray[np.int64], size: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    nearest = np.full((size, size), -1, np.int64)
    depth = np.full((size, size), np.inf, np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = screen[a, 0] - 0.5, screen[b, 0] - 0.5, screen[c, 0] - 0.5
        ay, by, cy = screen[a, 1] - 0.5, screen[b, 1] - 0.5, screen[c, 1] - 0.5
        left, right = max(0, int(np.ceil(min(ax, bx, cx)))), min(size - 1, int(np.floor(max(ax, bx, cx))))
        top, bottom = max(0, int(np.ceil(min(ay, by, cy)))), min(size - 1, int(np.floor(max(ay, by, cy))))
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if left > right or top > bottom or area == 0:
            continue
        inverse = 1 / area
        az, bz, cz = screen[a, 2], screen[b, 2], screen[c, 2]
        for y in range(top, bottom + 1):
            entered = False
            for x in range(left, right + 1):
                wa = ((bx - x) * (cy - y) - (by - y) * (cx - x)) * inverse
                wb = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) * inverse
                wc = ((ax - x) * (by - y) - (ay - y) * (bx - x)) * inverse
                if wa >= 0 and wb >= 0 and wc >= 0:
                    entered = True
                    z = np.float32(wa * az + wb * bz + wc * cz)
                    if z < depth[y, x]:
                        depth[y, x] = z
                        nearest[y, x] = face
                elif entered:
                    break
    return nearest, depth
