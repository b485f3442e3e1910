"""From a picture's edges to the strokes of a pen that follows them."""

import numba
import numpy as np
from numpy.typing import NDArray

STRIDE = 3  # pixels between a stroke's points
SHARPEST_TURN = 0.55  # a cosine; at a sharper corner the pen is lifted


@numba.njit(cache=True, nogil=True)
def trace(
    edges: NDArray[np.bool_], starts: NDArray[np.int64], nib: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Points (N, 2) as x and y, and the number of each one's stroke. `edges` has a blank margin.

    Strokes begin at `starts` (rows and columns), in that order. Each uses up the edges within `nib` pixels of it,
    so lines that run close together are drawn once, as a person would draw them.
    """
    left, room = edges.copy(), 2 * len(starts) + 2
    points, strokes, count, stroke = np.empty((room, 2)), np.empty(room, np.int64), 0, 0
    for row, column in starts:
        if not left[row, column]:
            continue
        first = count
        points[count], count = (column, row), count + 1
        for _ in range(2):
            count = _follow(edges, left, points, first, count)
            points[first:count] = points[first:count][::-1].copy()
        for x, y in points[first:count].astype(np.int64):
            left[max(y - nib, 0) : y + nib + 1, max(x - nib, 0) : x + nib + 1] = False
        strokes[first:count], stroke = stroke, stroke + 1
        if count == room:
            break
    return points[:count], strokes[:count]


@numba.njit(cache=True, nogil=True)
def _follow(
    edges: NDArray[np.bool_], left: NDArray[np.bool_], points: NDArray[np.float64], first: int, count: int
) -> int:
    """Lengthen the stroke `points[first:count]` at its end. It may cross used edges, but not run along them."""
    used = 0
    while count < len(points) and used < 3:
        x, y = int(points[count - 1, 0]), int(points[count - 1, 1])
        back = max(first, count - 3)
        across, down = x - points[back, 0], y - points[back, 1]
        length, best, to_x, to_y = np.hypot(across, down), SHARPEST_TURN, -1, -1
        for row in range(max(y - STRIDE, 0), min(y + STRIDE + 1, len(edges))):
            for column in range(max(x - STRIDE, 0), min(x + STRIDE + 1, len(edges))):
                if edges[row, column] and max(abs(row - y), abs(column - x)) == STRIDE:
                    step = np.hypot(row - y, column - x)
                    straight = ((column - x) * across + (row - y) * down) / (length * step) if length else 1.0
                    if straight > SHARPEST_TURN and straight + 0.2 * left[row, column] > best:
                        best, to_x, to_y = straight + 0.2 * left[row, column], column, row
        if to_x < 0:
            break
        used = 0 if left[to_y, to_x] else used + 1
        left[max(to_y - 1, 0) : to_y + 2, max(to_x - 1, 0) : to_x + 2] = False
        points[count], count = (to_x, to_y), count + 1
    return count
