"""What the stages together make of a shape: a mesh's up axis, and a mesh's or a photo's features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.api.options import Style
from sketchshape.api.queries import NormalPhoto
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.catalog.layout import Features
from sketchshape.geometry.mesh import encode_mesh
from sketchshape.models.config import ModelConfig
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.models.runtime.runners import Views
from sketchshape.stages.interfaces import Floats, MeshSource, Pipeline

if TYPE_CHECKING:
    from sketchshape.upright.choosing import UpCandidates

SUGGESTED_WORDS = 3


def recognition_side(config: ModelConfig) -> int:
    """Of the pictures from which up is chosen. Beside a look backbone, the winner serves again as a shaded view."""
    return config.side("shaded") if config.look else config.backbone.size


def find_up(pipeline: Pipeline, mesh: Mesh) -> Axis:
    """Of a normalised mesh. A model with no vocabulary judges by geometry alone."""
    from sketchshape.upright.choosing import weigh_geometry  # SciPy's import would slow every search's start

    return settle_up(pipeline, [weigh_geometry(mesh, pipeline.model.config.has_vocabulary)])[0]


def settle_up(pipeline: Pipeline, candidates: Sequence["UpCandidates"]) -> list[Axis]:
    from sketchshape.upright.choosing import CAMERA, settle

    def recognise(standing: Sequence[Mesh]) -> Floats:
        angles, size = np.stack([CAMERA] * len(standing)), recognition_side(pipeline.model.config)
        views = pipeline.renderer.render(list(map(encode_mesh, standing)), angles, "shaded", size)
        return pipeline.embedder.recognise(views[:, 0])

    return settle(candidates, recognise)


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

    def views(style: Style) -> Views:
        angles, cuts = np.stack([config.angles(style)] * len(meshes)), np.stack([config.cuts(style)] * len(meshes))
        return pipeline.renderer.render(meshes, angles, style, config.side(style), cuts)

    shaded = views("shaded") if len(config.angles("shaded")) else None
    embeddings = pipeline.embedder.embed(views("lines"), shaded)
    surfaces = [pipeline.predictor.describe(mesh) if config.viewer else np.zeros(0) for mesh in meshes]
    return list(map(Features, embeddings.semantic, embeddings.view_specific, surfaces))
