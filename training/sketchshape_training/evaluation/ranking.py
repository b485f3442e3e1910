"""Ranking a labelled gallery for labelled queries, through the library's own search."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.limits import MAX_TOP_K
from sketchshape.api.options import Match, Mode
from sketchshape.api.queries import Drawing
from sketchshape_training.data.folders import read_queries
from sketchshape_training.data.ground_truth import Truth
from sketchshape_training.data.unfinished import one_side
from sketchshape_training.evaluation.gallery import Gallery
from sketchshape_training.evaluation.metrics import Judgement, measure, precision_at_recall, score_protocols


@dataclass(frozen=True)
class Asked:
    """A query, with a label that some shape has, or a judgement of entry ids, or both."""

    arguments: dict[str, Any]  # of a search
    label: str | None
    judgement: Judgement | None = None
    kind: str = ""


@dataclass(frozen=True)
class Scores:
    per_query: dict[str, list[float]] = field(default_factory=dict)
    precision: list[float] = field(default_factory=list)  # the mean at each recall level
    protocols: dict[str, dict[str, float]] = field(default_factory=dict)
    good: dict[str, float] = field(default_factory=dict)  # how far the model's verdicts on hits can be trusted
    by_kind: dict[str, list[int]] = field(default_factory=dict)  # queries, right first, and in the first five

    @property
    def means(self) -> dict[str, float]:
        return {name: float(np.mean(values)) for name, values in self.per_query.items()}


def class_names(gallery: Gallery) -> list[Asked]:
    return [Asked({"text": label}, label) for label in sorted(set(gallery.labels.values()))]


def own_shapes(gallery: Gallery) -> list[Asked]:
    """Those that have another of their class to find."""
    sizes = Counter(gallery.labels.values())
    if max(sizes.values()) < 2:
        raise InputError("no two meshes have one label, so none has another to find; give each class a folder")
    return [Asked({"like": entry_id}, label) for entry_id, label in gallery.labels.items() if sizes[label] > 1]


def judged_sketches(gallery: Gallery, truths: Sequence[Truth]) -> list[Asked]:
    asked = []
    for truth in truths:
        ids = (frozenset(gallery.ids[path] for path in paths) for paths in (truth.easy, truth.hard, truth.junk))
        judgement = Judgement(*ids)
        asked += [Asked({"sketch": each}, None, judgement, truth.kind) for each in read_queries(truth.query, None)]
    return asked


def unfinished(queries: Sequence[Asked], share: float) -> list[Asked]:
    """Each sketch with only that share of its ink, on one side of a line."""
    cut = (
        one_side(asked.arguments["sketch"].picture, share, np.random.default_rng(n)) for n, asked in enumerate(queries)
    )
    return [replace(asked, arguments={"sketch": Drawing(part)}) for asked, part in zip(queries, cut, strict=True)]


def score(gallery: Gallery, queries: Iterable[Asked], match: Match, mode: Mode) -> Scores:
    sizes, depth = Counter(gallery.labels.values()), min(gallery.library.count(), MAX_TOP_K)
    outcomes, rankings, judgements = [], [], []  # an outcome is the right hits' ranks, and how many there could be
    verdicts: defaultdict[str, list[bool]] = defaultdict(list)
    by_kind: defaultdict[str, list[list[int]]] = defaultdict(list)
    for asked in queries:
        hits = gallery.library.search(**asked.arguments, top_k=depth, match=match, mode=mode)
        ranking = [hit.id for hit in hits]
        if asked.label is not None:
            relevant = sizes[asked.label] - ("like" in asked.arguments)  # a shape is left out of its own hits
            ranks = [rank for rank, hit in enumerate(ranking, start=1) if gallery.labels.get(hit) == asked.label]
            outcomes.append((ranks, relevant))
            if hits[0].good is not None and mode == "fast":
                right = frozenset(entry_id for entry_id, label in gallery.labels.items() if label == asked.label)
                others = [hit for hit in hits if hit.id not in right]
                if sketch := asked.arguments.get("sketch"):  # whose verdicts depend on the runners-up too
                    others = gallery.best_without(sketch, match, right)
                verdicts["no hit good, without the class"].append(not any(hit.good for hit in others))
                verdicts["right first hits marked good"] += [hits[0].good] * (ranks[:1] == [1])
        elif asked.judgement and (right := asked.judgement.easy | asked.judgement.hard):
            kept = (hit for hit in ranking if hit in right or hit not in asked.judgement.junk)
            ranks = [rank for rank, hit in enumerate(kept, start=1) if hit in right]
            outcomes.append((ranks, len(right)))
            if asked.kind:
                by_kind[asked.kind].append([1, ranks[:1] == [1], min(ranks, default=6) <= 5])
        if asked.judgement:
            rankings.append(ranking)
            judgements.append(asked.judgement)
    protocols = score_protocols(rankings, judgements)
    if not outcomes:
        return Scores(protocols=protocols)
    measures = [measure(*outcome) for outcome in outcomes]
    curves = [precision_at_recall(*outcome) for outcome in outcomes]
    per_query = {name: [values[name] for values in measures] for name in measures[0]}
    good = {name: float(np.mean(values)) for name, values in verdicts.items() if values}
    counts = {kind: np.sum(rows, axis=0).tolist() for kind, rows in sorted(by_kind.items())}
    return Scores(per_query, np.mean(curves, axis=0).tolist(), protocols, good, counts)
