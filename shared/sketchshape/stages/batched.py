"""Rendering as many meshes at once as a device's memory holds."""

from collections.abc import Sequence

import numpy as np
import torch

from sketchshape.api.options import Style
from sketchshape.api.shapes import Mesh
from sketchshape.models.runtime.memory import Batcher
from sketchshape.rendering.renderer import MeshRenderer
from sketchshape.stages.interfaces import Floats

BYTES_A_PIXEL, BYTES_A_FACE, BYTES_A_VERTEX = 100, 80, 48  # in each view, roughly


class BatchedRenderer:
    def __init__(self, renderer: MeshRenderer) -> None:
        self.renderer, self.batcher = renderer, Batcher(renderer.device)

    def render(self, meshes: Sequence[Mesh], angles: Floats, style: Style, size: int) -> torch.Tensor:
        """Meshes of like size go together, as a batch's are all padded to its largest."""
        order = np.argsort([len(mesh.vertices) for mesh in meshes])
        fixed = BYTES_A_PIXEL * (size * self.renderer.appearance.supersampling) ** 2
        costs = [fixed + BYTES_A_FACE * len(meshes[n].faces) + BYTES_A_VERTEX * len(meshes[n].vertices) for n in order]

        def draw(part: slice) -> torch.Tensor:
            return self.renderer.levels([meshes[n] for n in order[part]], angles[order[part]], style, size)

        return torch.cat(self.batcher.run(draw, [angles.shape[1] * cost for cost in costs]))[order.argsort().tolist()]
