"""The Princeton Shape Benchmark's measures, acc@K, and those of Revisiting Oxford and Paris."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DEPTHS = (1, 5, 10)  # the K of acc@K and mP@K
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
        **{f"acc@{depth}": float(within(depth) > 0) for depth in DEPTHS},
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


@dataclass(frozen=True)
class Judgement:
    """One query's items, for the Easy, Medium and Hard protocols. Any other is a negative."""

    easy: frozenset[str] = frozenset()
    hard: frozenset[str] = frozenset()
    junk: frozenset[str] = frozenset()

    def protocols(self) -> dict[str, tuple[frozenset[str], frozenset[str]]]:
        """The positives, and the items that are left out of the ranking."""
        return {
            "Easy": (self.easy, self.junk | self.hard),
            "Medium": (self.easy | self.hard, self.junk),
            "Hard": (self.hard, self.junk | self.easy),
        }


def average_precision(ranks: Sequence[int], positives: int) -> float:
    """The area of trapezoids under precision and recall. `ranks` count from 1, and ascend."""
    found, at = np.arange(1, len(ranks) + 1), np.array(ranks)
    before = np.where(at == 1, 1, (found - 1) / np.maximum(at - 1, 1))
    return float((before + found / at).sum() / (2 * positives))


def precision_at(ranks: Sequence[int], positives: int, depth: int) -> float:
    """The ranking ends at the last positive, so that a query with few of them can still score 1."""
    if len(ranks) == positives:
        depth = min(depth, ranks[-1])
    return sum(rank <= depth for rank in ranks) / depth


def score_protocols(rankings: Sequence[Sequence[str]], judgements: Sequence[Judgement]) -> dict[str, dict[str, float]]:
    """Each protocol's means over the queries that have a positive in it, and their number."""
    rows: dict[str, list[dict[str, float]]] = {name: [] for name in Judgement().protocols()}
    for ranking, judgement in zip(rankings, judgements, strict=True):
        for name, (positives, ignored) in judgement.protocols().items():
            if positives:
                kept = (item for item in ranking if item in positives or item not in ignored)
                ranks = [rank for rank, item in enumerate(kept, start=1) if item in positives]
                precisions = {f"mP@{depth}": precision_at(ranks, len(positives), depth) for depth in DEPTHS}
                rows[name].append({"mAP": average_precision(ranks, len(positives))} | precisions)
    return {
        name: {"queries": len(scored)} | {key: float(np.mean([row[key] for row in scored])) for key in scored[0]}
        for name, scored in rows.items()
        if scored
    }
