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
from sketchshape.sketches.normal import Picture
from sketchshape.stages.features import embed_meshes, embed_photos, find_up
from sketchshape.stages.interfaces import Floats, Pipeline


@dataclass(frozen=True)
class Probe:
    source: Literal["sketch", "photo", "shape", "words"]
    semantic: Floats  # (D,)
    views: Floats | None = None  # (pictures, turns, E): of each sketch, of a photo, or of a shape's line views
    descriptors: Floats | None = None  # (sketches, d), for the viewpoint predictor
    words: Floats | None = None  # (D,), where words go with views


def make_probe(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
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


def sketch_probe(pictures: Sequence[Picture], pipeline: Pipeline) -> Probe:
    """Of one thing, from one side or several."""
    sketches = pipeline.encoder.encode(np.stack(pictures))
    return Probe("sketch", unit(sketches.semantic.sum(axis=0)), sketches.view_specific, sketches.descriptor)


def _of_subject(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
    def stored(record: Record) -> Features:
        return catalog.features(pipeline.model.fingerprint, record.shape)

    is_photo = False
    match query.subject:
        case Drawing(picture):
            return sketch_probe([picture, *(side.picture for side in query.other_sides)], pipeline)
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
