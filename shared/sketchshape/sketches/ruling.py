"""Taking the printed lines of ruled or squared paper out of a picture of a drawing."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.sketches.lines import COVERAGE, Lines, find_lines

FEWEST_LINES, FEWEST_DARK_LINES = 6, 10  # with fewer, they are a drawing of a ladder or a bookcase
LEAST_SPREAD = 0.6  # of the picture, over which they lie
FAINT = 0.75  # of the pen's darkness
BAND, RUN = 5, 40  # pixels to each side of a line, and along it, in which its darkness is measured
SPARE = 1.25  # times a line's darkness is taken away, for grain and for its own unevenness

Darkness = NDArray[np.floating]


def may_be_ruled(marked: NDArray[np.bool_]) -> bool:
    """A quick look, which spares most drawings the search for lines."""
    samples = (each[:, :: max(1, each.shape[1] // 20)] for each in (marked, marked.T))
    return any(np.mean((each[1:] > each[:-1]).sum(axis=0) >= FEWEST_LINES) >= 0.9 * COVERAGE for each in samples)


def without_ruling(darkness: Darkness, marked: NDArray[np.bool_]) -> Darkness | None:
    """How much darker than the paper and its ruling each pixel is. None if the paper is plain.

    `marked` is all that stands out from the paper. A stroke along a printed line remains as far as it is darker.
    """
    level, upright = find_lines(marked), find_lines(marked.T)
    families = [(level, darkness), (upright, darkness.T)]
    ruled = [(lines, seen) for lines, seen in families if _is_a_family(lines, len(seen))]
    if not ruled:
        return None
    # Lines across a family are the page's margins, whatever their number.
    across, down = _printed(darkness, level), _printed(darkness.T, upright).T
    rest = (darkness - SPARE * (across + down)).clip(min=0)
    lines, seen = max(ruled, key=lambda family: len(family[0]))
    printed = np.median(_strips(seen, lines).max(axis=1))
    drawn = darkness[(rest > printed / 2) & marked]
    pen = np.quantile(drawn, 0.9) if len(drawn) else 0
    if printed >= FAINT * pen and not (len(lines) >= FEWEST_DARK_LINES and lines.runs_off.mean() > 0.5):
        return None
    if printed < FAINT * pen:  # so darkness tells them apart, and on stubs of lines that were not found as well
        between = max(SPARE * printed, (printed + pen) / 2)
        rest = np.where((darkness > between) & (rest > 0), darkness, rest * (darkness > SPARE * printed))
    return np.maximum(_bridged(rest, darkness, across > 0), _bridged(rest.T, darkness.T, down.T > 0).T)


def _is_a_family(lines: Lines, height: int) -> bool:
    return len(lines) >= FEWEST_LINES and np.ptp(lines.rows.mean(axis=1)) >= LEAST_SPREAD * height


def _band(lines: Lines, height: int) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """An index of the pixels (lines, 2 BAND + 1, width) beside each line."""
    rows = lines.rows[:, None] + np.arange(-BAND, BAND + 1)[:, None]
    return rows.clip(0, height - 1), np.arange(rows.shape[2])


def _strips(darkness: Darkness, lines: Lines) -> Darkness:
    return darkness[_band(lines, len(darkness))]


def _printed(darkness: Darkness, lines: Lines) -> Darkness:
    """A picture of the lines alone."""
    printed = np.zeros_like(darkness)
    if not len(lines):
        return printed
    strips, width = _strips(darkness, lines), darkness.shape[1]
    runs = np.pad(strips, [(0, 0), (0, 0), (0, -width % RUN)], "reflect").reshape(*strips.shape[:2], -1, RUN)
    profiles = np.median(runs, axis=3)
    # A run in which a stroke follows the line must not count as printed.
    profiles = np.minimum(profiles, 1.1 * np.quantile(profiles.max(axis=1), 0.35, axis=1)[:, None, None])
    padded = np.pad(profiles, [(0, 0), (1, 1), (0, 0)])
    profiles = np.maximum.reduce([padded[:, :-2], profiles, padded[:, 2:]])  # a tilted line steps from row to row
    profiles[profiles < 0.1 * profiles.max(axis=1, keepdims=True)] = 0
    np.maximum.at(printed, _band(lines, len(darkness)), profiles.repeat(RUN, axis=2)[..., :width])
    return printed


def _bridged(rest: Darkness, darkness: Darkness, printed: NDArray[np.bool_]) -> Darkness:
    """Give a stroke back what it lost where it crossed a level line."""
    padded = np.pad(rest, [(BAND, BAND), (0, 0)])
    shifted = [padded[n : n + len(rest)] for n in range(2 * BAND + 1)]
    between = np.minimum(np.maximum.reduce(shifted[: BAND + 1]), np.maximum.reduce(shifted[BAND:]))
    return np.where(printed, np.maximum(rest, np.minimum(between, darkness)), rest)
