"""Indexing: stored meshes → fixed views → features."""

from collections.abc import Sequence

import numpy as np

from sketchshape.options import Style
from sketchshape.retrieval.stages import Pictures, Pipeline
from sketchshape.storage.layout import Features


def embed_shapes(pipeline: Pipeline, keys: Sequence[str]) -> list[Features]:
    config = pipeline.model.config

    def views(style: Style) -> Pictures:
        angles, size = config.angles(style), config.backbone.side(style)
        return np.stack([pipeline.renderer.render(key, angles, style, size) for key in keys])

    embeddings = pipeline.embedder.embed(views("lines"), views("shaded") if len(config.angles("shaded")) else None)
    surfaces = [pipeline.predictor.describe(key) if config.viewer else np.zeros(0) for key in keys]
    return list(map(Features, embeddings.semantic, embeddings.view_specific, surfaces))
