"""Visibility on the CPU: a z-buffer that visits only the pixels under each triangle."""

import numba
import numpy as np
from numpy.typing import NDArray

WIDE = 8  # pixels, from which it pays to work out where each of a triangle's rows begins


@numba.njit(cache=True, nogil=True, error_model="numpy")
def z_buffer(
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
            entered, first = False, float(left)
            if right - left > WIDE:
                for px, py, qx, qy in ((ax, ay, bx, by), (bx, by, cx, cy), (cx, cy, ax, ay)):
                    if (py - qy) * area > 0:  # the triangle lies to the right of this edge
                        first = max(first, px + (y - py) * (qx - px) / (qy - py))
            for x in range(int(min(first, right)), right + 1):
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


@numba.njit(cache=True, nogil=True)
def z_buffers(
    screen: NDArray[np.float32], faces: NDArray[np.int64], starts: NDArray[np.int64], size: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    shapes, views = screen.shape[:2]
    nearest, depth = np.empty((shapes, views, size, size), np.int64), np.empty((shapes, views, size, size), np.float32)
    for shape in range(shapes):
        for view in range(views):
            own, depth[shape, view] = z_buffer(screen[shape, view], faces[starts[shape] : starts[shape + 1]], size)
            nearest[shape, view] = np.where(own < 0, own, own + starts[shape])
    return nearest, depth
