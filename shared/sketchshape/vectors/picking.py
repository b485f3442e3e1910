"""Picking entries by a score for each, or by two scores whose blend is not yet known."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.integer]
Scores = NDArray[Any]


def best(scores: Scores, count: int) -> Places:
    """Best first. Ties go to the lower place, so that a shorter list starts as a longer one does."""
    places = np.arange(len(scores))
    if len(scores) > count:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def best_blends(kinds: Scores, looks: Scores, shares: Iterable[float], count: int) -> Places:
    """In order of place: the best for each of these shares of look."""
    return np.unique(np.concatenate([best(kinds + share * (looks - kinds), count) for share in shares]))
