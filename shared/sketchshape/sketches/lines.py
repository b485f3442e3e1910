"""Straight lines that cross a whole picture, as a page's ruling and its frame do."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.sketches.normal import Mask

STEEPEST = 0.27  # 15°
COVERAGE = 0.8  # of the picture's width, along which a line must have ink
SLACK = 2  # pixels by which a line may stray
_COLUMNS = 60


@dataclass(frozen=True)
class Lines:
    """Nearly level ones, from the top down. Transpose a picture for its upright ones."""

    rows: NDArray[np.integer]  # (lines, width): where each is in each column, which may be off the picture
    runs_off: Mask  # (lines,): whether it reaches a side

    def __len__(self) -> int:
        return len(self.rows)


def find_lines(ink: Mask) -> Lines:
    """Each has a slope of its own, so that a page may be turned a little or seen in perspective."""
    height, width = ink.shape
    columns = np.linspace(0, width - 1, _COLUMNS).round().astype(int)
    exact = ink[:, columns].T
    if exact.any(axis=1).mean() < COVERAGE:
        return Lines(np.zeros((0, width), int), np.zeros(0, bool))
    slopes = np.arange(-STEEPEST, STEEPEST, SLACK / width)
    shifts = np.rint(slopes[:, None] * (columns - width / 2)).astype(int)
    margin = int(np.abs(shifts).max()) + SLACK
    near = np.logical_or.reduce(
        [np.roll(np.pad(exact, [(0, 0), (margin, margin)]), n, 1) for n in range(-SLACK, SLACK + 1)]
    )

    def count(marks: NDArray[np.bool_]) -> NDArray[np.integer]:
        """(slopes, height): in how many of the columns each line meets a mark."""
        windows = np.lib.stride_tricks.sliding_window_view(marks, height, axis=1)
        return windows[np.arange(_COLUMNS), margin + shifts].sum(axis=1, dtype=np.int16)

    met, inside = count(near), count(np.pad(np.ones_like(exact), [(0, 0), (margin, margin)]))
    # A tilted line leaves by the top or the bottom, and is judged by the part that is there.
    fit = np.where((met >= COVERAGE * inside) & (inside >= _COLUMNS / 8), met, 0)
    fit = (fit + (fit > 0) * count(np.pad(exact, [(0, 0), (margin, margin)]))) / (2 * _COLUMNS)
    slope_of, best, found = fit.argmax(axis=0), fit.max(axis=0), []
    for row in np.argsort(-best, kind="stable")[: np.count_nonzero(best)]:
        if best[row] and inside[slope_of[row], row] >= _COLUMNS / 2:
            found.append(row)
            best[max(0, row - 3 * SLACK) : row + 3 * SLACK + 1] = 0
    middles = np.array(sorted(found), int)
    rows = np.rint(middles[:, None] + slopes[slope_of[middles], None] * (np.arange(width) - width / 2)).astype(int)
    ends = margin + middles[:, None] + shifts[slope_of[middles]][:, [0, -1]]
    return Lines(rows, near[[0, _COLUMNS - 1], ends].any(axis=1))
