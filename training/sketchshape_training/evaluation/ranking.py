"""Ranking a labelled gallery for labelled queries, through the library's own search."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sketchshape.embedded import EmbeddedLibrary
from sketchshape.errors import InputError
from sketchshape.geometry.mesh import Axis
from sketchshape.limits import MAX_TOP_K
from sketchshape.models.folder import find_model
from sketchshape.options import Match, Mode, Runtime
from sketchshape.results import Progress
from sketchshape.storage.layout import hashed
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import Labelled
from sketchshape_training.evaluation.metrics import measure, precision_at_recall

LabelledQuery = tuple[dict[str, Any], str]  # the arguments of a search, and a label that some shape has


@dataclass(frozen=True)
class Gallery:
    library: EmbeddedLibrary
    labels: dict[str, str]  # by entry id; the library itself never sees them


@dataclass(frozen=True)
class Scores:
    per_query: dict[str, list[float]]
    precision: list[float]  # the mean at each recall level

    @property
    def means(self) -> dict[str, float]:
        return {name: float(np.mean(values)) for name, values in self.per_query.items()}


@contextmanager
def open_gallery(
    shapes: Sequence[Labelled],
    model: str,
    runtime: Runtime,
    up: Axis | Literal["auto"],
    progress: Progress | None = None,
) -> Iterator[Gallery]:
    """Index the shapes in a library in the cache folder, where a later run finds them."""
    chosen = find_model(model)
    paths = [str(shape.path.resolve()) for shape in shapes]
    key = [chosen.fingerprint, chosen.config.search, runtime.device, runtime.precision, up, paths]
    folder = runtime.cache / "galleries" / hashed(repr(key))
    with EmbeddedLibrary(folder, model, runtime, wait=3600, load_backbone=CachedBackbone) as library:
        results = library.add([shape.path for shape in shapes], up=up, link=True, progress=progress)
        if errors := [result.error for result in results if result.error]:
            raise InputError(f"{errors[0]}. A score needs the whole gallery")
        by_path = {str(shape.path): shape.label for shape in shapes}
        yield Gallery(library, {str(result.id): by_path[result.path] for result in results})


def class_names(gallery: Gallery) -> list[LabelledQuery]:
    return [({"text": label}, label) for label in sorted(set(gallery.labels.values()))]


def own_shapes(gallery: Gallery) -> list[LabelledQuery]:
    """Those that have another of their class to find."""
    sizes = Counter(gallery.labels.values())
    if max(sizes.values()) < 2:
        raise InputError("no two meshes have one label, so none has another to find; give each class a folder")
    return [({"like": entry_id}, label) for entry_id, label in gallery.labels.items() if sizes[label] > 1]


def score(gallery: Gallery, queries: Iterable[LabelledQuery], match: Match, mode: Mode) -> Scores:
    sizes = Counter(gallery.labels.values())
    measures, curves = [], []
    for asked, label in queries:
        hits = gallery.library.search(**asked, top_k=min(len(gallery.labels), MAX_TOP_K), match=match, mode=mode)
        relevant = sizes[label] - ("like" in asked)  # a shape is left out of its own hits
        ranks = [rank for rank, hit in enumerate(hits, start=1) if gallery.labels[hit.id] == label]
        measures.append(measure(ranks, relevant))
        curves.append(precision_at_recall(ranks, relevant))
    per_query = {name: [values[name] for values in measures] for name in measures[0]}
    return Scores(per_query, np.mean(curves, axis=0).tolist())
