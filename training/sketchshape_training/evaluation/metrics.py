"""The Princeton Shape Benchmark's measures, and acc@K."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

ACCURACY_RANKS = (1, 5, 10)
RECALL_LEVELS = np.arange(1, 21) / 20
E_DEPTH = 32
RESAMPLES = 5000


def measure(ranks: Sequence[int], relevant: int) -> dict[str, float]:
    """One query's measures, from the ranks (from 1, ascending) at which its relevant shapes were found."""
    found = np.array(ranks)

    def within(depth: int) -> int:
        return int((found <= depth).sum())

    def gain(at: NDArray[np.integer]) -> float:
        return float((1 / np.log2(np.maximum(at, 2))).sum())

    return {
        "NN": float(within(1)),
        "FT": within(relevant) / relevant,
        "ST": within(2 * relevant) / relevant,
        "E": 2 * within(E_DEPTH) / (E_DEPTH + relevant),
        "DCG": gain(found) / gain(np.arange(1, relevant + 1)),
        "mAP": float(_precisions(found).sum()) / relevant,
        **{f"acc@{depth}": float(within(depth) > 0) for depth in ACCURACY_RANKS},
    }


def precision_at_recall(ranks: Sequence[int], relevant: int) -> NDArray[np.floating]:
    """The best precision at or beyond each of `RECALL_LEVELS`."""
    precisions = np.pad(_precisions(np.array(ranks)), (0, relevant - len(ranks)))
    best_from = np.maximum.accumulate(precisions[::-1])[::-1]
    return best_from[np.ceil(RECALL_LEVELS * relevant - 1e-9).astype(int) - 1]


def paired_interval(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean of second − first, where both are per query."""
    differences, random = np.subtract(second, first), np.random.default_rng(0)
    means = [random.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def _precisions(ranks: NDArray[np.integer]) -> NDArray[np.floating]:
    return np.arange(1, len(ranks) + 1) / ranks
