"""From any kind of query to the vectors that shapes are compared with."""

from dataclasses import dataclass, replace

from sketchshape.errors import InputError, LibraryError
from sketchshape.geometry.mesh import UPRIGHT, encode_mesh, turn
from sketchshape.queries import GivenShape, Query, StoredShape, Subject
from sketchshape.retrieval.reranking import unit
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.photos import NormalPhoto
from sketchshape.sketches.reading import Drawing
from sketchshape.stages.features import embed_meshes, embed_photos, find_up
from sketchshape.stages.interfaces import Floats, Pipeline
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Features, Record


@dataclass(frozen=True)
class Probe:
    semantic: Floats  # (D,)
    views: Floats | None = None  # (views, E): a picture's one, or a shape's line views
    descriptor: Floats | None = None  # a sketch's, for the viewpoint predictor
    words: Floats | None = None  # (D,), where words go with views
    is_shape: bool = False


def make_probe(query: Query, pipeline: Pipeline, catalog: Catalog) -> Probe:
    if query.text is None:
        assert query.subject
        return _of_subject(query.subject, pipeline, catalog)
    if not (config := pipeline.model.config).reads_words:
        raise InputError(
            f"this library's model ({config.name}) cannot read words; leave them out, or reindex with the default model"
        )
    words = pipeline.encoder.read(query.text)
    if query.subject is None:
        return Probe(words)
    probe = _of_subject(query.subject, pipeline, catalog)
    return replace(probe, semantic=unit(probe.semantic + words), words=words)


def sketch_probe(picture: Picture, pipeline: Pipeline) -> Probe:
    sketch = pipeline.encoder.encode(picture[None])
    return Probe(sketch.semantic[0], sketch.view_specific, sketch.descriptor[0])


def _of_subject(subject: Subject, pipeline: Pipeline, catalog: Catalog) -> Probe:
    def stored(record: Record) -> Features:
        if features := catalog.features(pipeline.model.fingerprint, record.shape):
            return features
        raise LibraryError(f"{record.entry.name} has no features in {catalog.place}; run reindex")

    is_shape = True
    match subject:
        case Drawing(picture):
            return sketch_probe(picture, pipeline)
        case NormalPhoto():
            [features], is_shape = embed_photos(pipeline, [subject]), False
        case StoredShape(entry_id):
            record = catalog.find(entry_id)
            features, is_shape = stored(record), not record.is_photo
        case GivenShape(mesh, digest, up):
            if same := next(catalog.holders(digest), None):  # which also knows an up axis that the user gave
                features = stored(same)
            else:
                upright = turn(mesh, UPRIGHT[up or find_up(pipeline, mesh)])
                [features] = embed_meshes(pipeline, [encode_mesh(upright)])
    return Probe(features.semantic, features.view_specific, is_shape=is_shape)
