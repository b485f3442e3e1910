"""Comparing a drawing with line views patch by patch. Each takes its best match, less the cost of its distance."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.stages.interfaces import Floats, Pictures

DISTANCE_COST = 0.03  # times the square of a distance in patches
FULL = 0.06  # the share of a patch that must be ink, for it to count in full
SCALES, STEP = (1, 0.75, 0.5), 1.0  # at which a part is tried in a view, and how many patches apart


def inked(ink: Any, side: int) -> Any:
    """Each patch's weight (N, side²), from ink (N, size, size) between 0 and 1: in arrays or, to train, in tensors."""
    step = ink.shape[1] // side
    weights = ink.reshape(len(ink), side, step, side, step).mean((2, 4)).reshape(len(ink), -1).clip(1e-6, FULL)
    return weights / weights.sum(1)[:, None]


@cache
def squared_distances(side: int, scale: float = 1, shift: complex = 0) -> Floats:
    """(side², side²): from each patch of a drawing, shrunk about its middle and then moved, to each of a view."""
    places = np.array([complex(x, y) for y, x in product(np.arange(side) - (side - 1) / 2, repeat=2)])
    return (np.abs((scale * places + shift)[:, None] - places) ** 2).astype(np.float32)


def patch_scores(drawing: Pictures, views: Pictures, drawn: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """Each view's score if the drawing is whole, and if it shows only a part.

    From a drawing (size, size) and views (N, size, size), and their patches (side, side, E) and (N, side, side, E).
    A whole drawing is compared both ways. A part has been framed on its own, so it is tried at many places in the
    view, and what it lacks is not held against it.
    """
    side = len(drawn)
    alike = drawn.reshape(side**2, -1) @ seen.reshape(len(seen), side**2, -1).swapaxes(1, 2)
    [own], theirs = inked(1 - drawing[None] / 255, side), inked(1 - views / 255, side)
    placed = alike - DISTANCE_COST * squared_distances(side)
    whole = (placed.max(axis=2) @ own + (placed.max(axis=1) * theirs).sum(axis=1)) / 2
    has_ink = own > own.max() / 100
    alike, frames = alike[:, has_ink], _frames(side, has_ink.reshape(side, side))
    costs = (DISTANCE_COST * squared_distances(side, *frame)[has_ink] for frame in frames)
    return whole, np.max([(alike - cost).max(axis=2) @ own[has_ink] for cost in costs], axis=0)


def _frames(side: int, has_ink: NDArray[np.bool_]) -> list[tuple[float, complex]]:
    """Scales and shifts with which a drawing stays within a view."""
    frames = []
    for scale in SCALES:
        spare = [(side - scale * (np.ptp(axis) + 1)) / 2 for axis in np.nonzero(has_ink)]
        down, across = (STEP * np.arange(-round(room / STEP), round(room / STEP) + 1) for room in spare)
        frames += [(scale, complex(x, y)) for x, y in product(across, down)]
    return frames
