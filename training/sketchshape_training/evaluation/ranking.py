"""Ranking a labelled gallery for labelled queries, through the library's own search."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchshape.errors import InputError
from sketchshape.limits import MAX_TOP_K
from sketchshape.options import Match, Mode
from sketchshape.sketches.reading import Drawing
from sketchshape_training.data.folders import read_drawings
from sketchshape_training.data.ground_truth import Truth
from sketchshape_training.evaluation.gallery import Gallery
from sketchshape_training.evaluation.metrics import measure, precision_at_recall
from sketchshape_training.evaluation.revisited import Judgement, score_protocols


@dataclass(frozen=True)
class Asked:
    """A query, with a label that some shape has, or a judgement of entry ids, or both."""

    arguments: dict[str, Any]  # of a search
    label: str | None
    judgement: Judgement | None = None


@dataclass(frozen=True)
class Scores:
    per_query: dict[str, list[float]] = field(default_factory=dict)
    precision: list[float] = field(default_factory=list)  # the mean at each recall level
    protocols: dict[str, dict[str, float]] = field(default_factory=dict)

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
        asked += [Asked({"sketch": Drawing(picture)}, None, judgement) for picture in read_drawings(truth.query, None)]
    return asked


def score(gallery: Gallery, queries: Iterable[Asked], match: Match, mode: Mode) -> Scores:
    sizes, depth = Counter(gallery.labels.values()), min(len(gallery.ids), MAX_TOP_K)
    measures, curves, rankings, judgements = [], [], [], []
    for asked in queries:
        ranking = [hit.id for hit in gallery.library.search(**asked.arguments, top_k=depth, match=match, mode=mode)]
        if asked.label is not None:
            relevant = sizes[asked.label] - ("like" in asked.arguments)  # a shape is left out of its own hits
            ranks = [rank for rank, hit in enumerate(ranking, start=1) if gallery.labels.get(hit) == asked.label]
            measures.append(measure(ranks, relevant))
            curves.append(precision_at_recall(ranks, relevant))
        if asked.judgement:
            rankings.append(ranking)
            judgements.append(asked.judgement)
    protocols = score_protocols(rankings, judgements)
    if not measures:
        return Scores(protocols=protocols)
    per_query = {name: [values[name] for values in measures] for name in measures[0]}
    return Scores(per_query, np.mean(curves, axis=0).tolist(), protocols)
