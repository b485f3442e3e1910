"""Rendering as many meshes at once as a device's memory holds."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from sketchshape.api.options import Style
from sketchshape.api.shapes import Mesh
from sketchshape.models.runtime.memory import Batcher
from sketchshape.rendering.choice import LARGE_MESH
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

        def draw(some: NDArray[np.integer], part: slice) -> torch.Tensor:
            return self.renderer.levels([meshes[n] for n in some[part]], angles[some[part]], style, size)

        small = sum(len(mesh.vertices) <= LARGE_MESH for mesh in meshes)  # the others may have another back end
        groups = zip(np.split(order, [small]), np.split(angles.shape[1] * np.array(costs), [small]), strict=True)
        drawn = [each for some, its in groups for each in self.batcher.run(partial(draw, some), its.tolist())]
        return torch.cat(drawn)[order.argsort().tolist()]
