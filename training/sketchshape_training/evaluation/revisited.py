"""The measures of Revisiting Oxford and Paris: Easy, Medium and Hard, each with items that are ignored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

DEPTHS = (1, 5, 10)


@dataclass(frozen=True)
class Judgement:
    """One query's items. Any other is a negative."""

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
