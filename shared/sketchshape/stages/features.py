"""What the stages together make of a shape: a mesh's up axis, and a mesh's or a photo's features."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sketchshape.geometry.mesh import Axis, Mesh, encode_mesh
from sketchshape.models.config import ModelConfig
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.options import Style
from sketchshape.sketches.photos import NormalPhoto
from sketchshape.stages.interfaces import Floats, MeshSource, Pictures, Pipeline
from sketchshape.storage.layout import Features

SUGGESTED_WORDS = 3


def recognition_side(config: ModelConfig) -> int:
    """Of the pictures from which up is chosen. Beside a look backbone, the winner serves again as a shaded view."""
    return config.side("shaded") if config.look else config.backbone.size


def find_up(pipeline: Pipeline, mesh: Mesh) -> Axis:
    """Of a normalised mesh. A model with no vocabulary judges by geometry alone."""
    from sketchshape.upright import choosing  # SciPy's import would slow every search's start

    config = pipeline.model.config

    def recognise(standing: Sequence[Mesh]) -> Floats:
        render = partial(
            pipeline.renderer.render, angles=choosing.CAMERA, style="shaded", size=recognition_side(config)
        )
        return pipeline.embedder.recognise(np.concatenate([render(encode_mesh(mesh)) for mesh in standing]))

    return choosing.choose_up(mesh, recognise if config.has_vocabulary else None)


def suggested_words(config: ModelConfig, features: Features) -> tuple[str, ...]:
    """The end of a semantic vector is a distribution over the vocabulary, unless that was whitened away."""
    if not isinstance(config.heads, AlignedConfig) or config.whitening:
        return ()
    likeliest = np.argsort(-features.semantic[-len(config.heads.words) :], kind="stable")[:SUGGESTED_WORDS]
    return tuple(config.heads.words[place] for place in likeliest)


def embed_photos(pipeline: Pipeline, photos: Sequence[NormalPhoto]) -> list[Features]:
    embeddings = pipeline.embedder.embed_photos(np.stack([photo.picture for photo in photos]))
    no_surfaces = np.zeros((len(photos), pipeline.model.config.surface_size))
    return list(map(Features, embeddings.semantic, embeddings.view_specific, no_surfaces))


def embed_meshes(pipeline: Pipeline, meshes: Sequence[MeshSource]) -> list[Features]:
    config = pipeline.model.config

    def views(style: Style) -> Pictures:
        angles, size = config.angles(style), config.side(style)
        return np.stack([pipeline.renderer.render(mesh, angles, style, size) for mesh in meshes])

    shaded = views("shaded") if len(config.angles("shaded")) else None
    embeddings = pipeline.embedder.embed(views("lines"), shaded)
    surfaces = [pipeline.predictor.describe(mesh) if config.viewer else np.zeros(0) for mesh in meshes]
    return list(map(Features, embeddings.semantic, embeddings.view_specific, surfaces))
