"""Queries for a library as it stands, embedded or served: drawings, each with the entry that it meant."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.queries import Drawing
from sketchshape.library import Library
from sketchshape.sketches.normal import CANVAS
from sketchshape_training.data.jitter import ELEVATIONS, jitter, seed_of
from sketchshape_training.evaluation.metrics import Judgement
from sketchshape_training.evaluation.ranking import Asked

MOST_IMITATED = 200  # entries

Meant = tuple[Drawing, str]


def kept_pairs(library: Library) -> list[Meant]:
    return [(library.pair_drawing(pair.id), pair.entry) for pair in library.pairs()]


def imitated_pairs(library: Library, count: int = 1) -> Iterator[Meant]:
    """Jittered line views of some of its meshes. They depend on the meshes alone, not on the model."""
    if not (entries := sorted((each for each in library.list() if each.size), key=lambda each: each.digest)):
        raise InputError("this library has no meshes to draw; add some")
    for entry in entries[:MOST_IMITATED]:
        random = np.random.default_rng(seed_of(entry.digest))
        for _ in range(count):
            view = library.view(
                entry.id, *random.uniform(*np.transpose([(0, 360), ELEVATIONS])), size=CANVAS, style="lines"
            )
            yield Drawing(jitter(np.asarray(view), random)), entry.id


def questions(library: Library, pairs: Iterable[Meant]) -> list[Asked]:
    """A copy of the entry that was meant is as right as it is."""

    @cache
    def right(entry_id: str) -> Judgement:
        copies = (group.ids for group in library.duplicates(of=entry_id) if group.kind != "variant")
        return Judgement(frozenset([entry_id]).union(*copies))

    return [Asked({"sketch": drawing}, None, right(entry_id)) for drawing, entry_id in pairs]
