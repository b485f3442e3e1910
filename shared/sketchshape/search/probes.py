"""From any kind of query to the vectors that shapes are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.queries import Drawing, GivenShape, NormalPhoto, Query, StoredShape
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Features
from sketchshape.geometry.mesh import UPRIGHT, encode_mesh, turn
from sketchshape.search.reranking import unit
from sketchshape.sketches.pages import of_one_query
from sketchshape.stages.features import embed_meshes, embed_photos, find_up
from sketchshape.stages.interfaces import Floats, Pipeline
from sketchshape.stages.pages import views_of
from sketchshape.vectors.rows import Row


@dataclass(frozen=True)
class Probe:
    source: Literal["sketch", "photo", "shape", "words"]
    semantic: Floats  # (D,)
    views: Floats | None = None  # (pictures, turns, E): of each sketch, of a photo, or of a shape's line views
    descriptors: Floats | None = None  # (sketches, d), for the viewpoint predictor
    words: Floats | None = None  # (D,), where words go with views
    drawings: tuple[Drawing, ...] = ()  # that the views are of
    more_like: tuple[Row, ...] = ()
    not_like: tuple[Row, ...] = ()

    @property
    def is_of_a_page(self) -> bool:
        return any(drawing.kind != "sketch" for drawing in self.drawings)


def make_probe(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
    def example(entry_id: str) -> Row:
        record, model = catalog.find(entry_id), pipeline.model
        return Row.of(record, catalog.features(model.fingerprint, record.shape), len(model.config.angles("lines")))

    more_like, not_like = (tuple(map(example, ids)) for ids in (query.more_like, query.not_like))
    return replace(_unsteered(query, pipeline, catalog), more_like=more_like, not_like=not_like)


def _unsteered(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
    if query.text is None:
        return _of_subject(query, pipeline, catalog)
    if not (config := pipeline.model.config).reads_words:
        raise InputError(
            f"this library's model ({config.name}) cannot read words; leave them out, or reindex with the default model"
        )
    words = pipeline.encoder.read(query.text)
    if query.subject is None:
        return Probe("words", words)
    probe = _of_subject(query, pipeline, catalog)
    return replace(probe, semantic=unit(probe.semantic + words), words=words)


def sketch_probe(drawings: Sequence[Drawing], pipeline: Pipeline) -> Probe:
    """Of one thing, from one side or several."""
    sketches = pipeline.encoder.encode(np.stack([drawing.picture for drawing in drawings]))
    semantic = unit(sketches.semantic.sum(axis=0))
    return Probe("sketch", semantic, sketches.view_specific, sketches.descriptor, drawings=tuple(drawings))


def _of_subject(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
    def stored(record: Record) -> Features:
        return catalog.features(pipeline.model.fingerprint, record.shape)

    is_photo = False
    match query.subject:
        case Drawing() as first:
            read = [views_of(each, pipeline) or [each] for each in (first, *query.other_sides)]
            return sketch_probe(of_one_query(read), pipeline)
        case NormalPhoto() as photo:
            [features], is_photo = embed_photos(pipeline, [photo]), True
        case StoredShape(entry_id):
            record = catalog.find(entry_id)
            features, is_photo = stored(record), record.is_photo
        case GivenShape(mesh, digest, up):
            copies = (record for record in catalog.holders(digest) if record.entry.plate is None)
            if same := next(copies, None):  # which also knows an up axis that the user gave
                features = stored(same)
            else:
                upright = turn(mesh, UPRIGHT[up or find_up(pipeline, mesh)])
                [features] = embed_meshes(pipeline, [encode_mesh(upright)])
    return Probe("photo" if is_photo else "shape", features.semantic, features.view_specific[:, None])
