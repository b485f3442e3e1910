"""Which way up the stages see a mesh best."""

from collections.abc import Sequence

import numpy as np

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.mesh import encode_mesh
from sketchshape.stages.interfaces import Floats, Pipeline


def find_up(pipeline: Pipeline, mesh: Mesh) -> Axis:
    """Of a normalised mesh."""
    from sketchshape.upright.choosing import weigh_geometry  # SciPy's import would slow every search's start

    return settle_up(pipeline, [(mesh, weigh_geometry(mesh))])[0]


def settle_up(pipeline: Pipeline, shapes: Sequence[tuple[Mesh, dict[Axis, float]]]) -> list[Axis]:
    """A model with no vocabulary goes by the odds alone."""
    from sketchshape.upright.choosing import CAMERA, settle

    def recognise(standing: Sequence[Mesh]) -> Floats:
        angles, size = np.stack([CAMERA] * len(standing)), pipeline.model.config.backbone.size
        views = pipeline.renderer.render([encode_mesh(mesh.bare) for mesh in standing], angles, "shaded", size)
        return pipeline.embedder.recognise(views[:, 0])

    return settle(shapes, recognise if pipeline.model.config.has_vocabulary else None)
