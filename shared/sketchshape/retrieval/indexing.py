"""Indexing: a mesh → its up axis → fixed views → features. A photo is one view."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sketchshape.geometry.mesh import Axis, Mesh, encode_mesh
from sketchshape.options import Style
from sketchshape.retrieval.stages import Floats, MeshSource, Pictures, Pipeline
from sketchshape.sketches.normal import CANVAS, Picture, shrink
from sketchshape.storage.layout import Features, names_photo


def find_up(pipeline: Pipeline, mesh: Mesh) -> Axis:
    """Of a normalised mesh. A model with no vocabulary judges by geometry alone."""
    from sketchshape.upright import choosing  # SciPy's import would slow every search's start

    config = pipeline.model.config

    def recognise(standing: Sequence[Mesh]) -> Floats:
        render = partial(pipeline.renderer.render, angles=choosing.CAMERA, style="shaded", size=config.backbone.size)
        return pipeline.embedder.recognise(np.concatenate([render(encode_mesh(mesh)) for mesh in standing]))

    return choosing.choose_up(mesh, recognise if config.heads.kind == "aligned" else None)


def embed_stored(pipeline: Pipeline, shape: str, key: str) -> Features:
    if names_photo(shape):
        return embed_photo(pipeline, pipeline.renderer.render(key, np.zeros((1, 2)), "shaded", CANVAS)[0])
    return embed_shapes(pipeline, [key])[0]


def embed_photo(pipeline: Pipeline, picture: Picture) -> Features:
    config = pipeline.model.config
    photo = pipeline.embedder.embed(None, shrink(picture, config.backbone.side("shaded"))[None, None])
    return Features(photo.semantic[0], photo.view_specific[0], np.zeros(config.surface_size))


def embed_shapes(pipeline: Pipeline, meshes: Sequence[MeshSource]) -> list[Features]:
    config = pipeline.model.config

    def views(style: Style) -> Pictures:
        angles, size = config.angles(style), config.backbone.side(style)
        return np.stack([pipeline.renderer.render(mesh, angles, style, size) for mesh in meshes])

    embeddings = pipeline.embedder.embed(views("lines"), views("shaded") if len(config.angles("shaded")) else None)
    surfaces = [pipeline.predictor.describe(mesh) if config.viewer else np.zeros(0) for mesh in meshes]
    return list(map(Features, embeddings.semantic, embeddings.view_specific, surfaces))
