"""Visibility on the CPU: a z-buffer that visits only the pixels under each triangle."""

import numba
import numpy as np
from numpy.typing import NDArray

MARGIN = 1e-4  # pixels, by which a row is widened, so that only the weights decide a pixel on an edge


@numba.njit(inline="always", error_model="numpy")
def _bounds(px: float, py: float, qx: float, qy: float, area: float) -> tuple[float, float, float]:
    """The first and last column that an edge leaves its triangle in row 0, and how far those move with each row."""
    if abs(qy - py) < MARGIN:
        return -np.inf, np.inf, 0.0
    slope = (qx - px) / (qy - py)
    column = px - py * slope
    return (column - MARGIN, np.inf, slope) if (py - qy) * area > 0 else (-np.inf, column + MARGIN, slope)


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
        edges = _bounds(ax, ay, bx, by, area), _bounds(bx, by, cx, cy, area), _bounds(cx, cy, ax, ay, area)
        for y in range(top, bottom + 1):
            first, last = float(left), float(right)
            for start, end, slope in edges:
                first, last = max(first, start + y * slope), min(last, end + y * slope)
            if first > last:
                continue
            # Unsigned, and with no early exit, so that it is vectorised.
            for column in range(np.uint64(np.ceil(first)), np.uint64(last) + np.uint64(1)):
                x, row = float(column), np.uint64(y)
                wa = ((bx - x) * (cy - y) - (by - y) * (cx - x)) * inverse
                wb = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) * inverse
                wc = ((ax - x) * (by - y) - (ay - y) * (bx - x)) * inverse
                z = np.float32(wa * az + wb * bz + wc * cz)
                if (wa >= 0) & (wb >= 0) & (wc >= 0) & (z < depth[row, column]):
                    depth[row, column] = z
                    nearest[row, column] = face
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
