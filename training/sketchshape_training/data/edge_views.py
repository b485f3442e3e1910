"""What an edge backbone learns from: line views, and the edge maps of renders made to look photographed."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from sketchshape.api.options import Runtime
from sketchshape.api.shapes import Mesh
from sketchshape.models.backbones.interface import EdgeBackbone
from sketchshape.models.config import ModelConfig
from sketchshape.rendering.choice import mesh_renderer
from sketchshape.sketches.normal import CANVAS, Picture

GRAINS = (12, 40, 110)  # control points across the canvas, of each scale of texture
MOST_GRAIN, MOST_PATCH = 0.05, 0.3  # in brightness, where white is 1


class EdgeViews:
    """Pictures (1, size, size) from 0 to 1, of a mesh by its number."""

    def __init__(self, meshes: Sequence[Mesh], model: ModelConfig, runtime: Runtime, device: str) -> None:
        assert isinstance(model.backbone, EdgeBackbone)
        self.meshes, self.device, self.size = meshes, device, model.backbone.size
        self.edges = model.backbone.edge_map(model.rendering.stroke_width)
        self.renderer = mesh_renderer(model.rendering, runtime.renderer, device)

    def lines(self, shape: int, camera: NDArray[np.floating]) -> Tensor:
        view = self.renderer.pictures(self.meshes[shape], camera[None], "lines", self.size)
        return torch.as_tensor(view, device=self.device) / 255

    def photo(self, shape: int, camera: NDArray[np.floating], random: np.random.Generator) -> Tensor:
        [shaded] = self.renderer.pictures(self.meshes[shape], camera[None], "shaded", CANVAS)
        with torch.autocast(torch.device(self.device).type, enabled=False):
            return self.edges(torch.as_tensor(photograph(shaded, random)[None], device=self.device))


def photograph(shaded: Picture, random: np.random.Generator) -> NDArray[np.float32]:
    """From 0 to 1: a (256, 256) render, darker or lighter, with patches of another material and with grain."""

    def noise(points: int) -> NDArray[np.float32]:
        coarse = Image.fromarray(random.standard_normal((points, points), np.float32))
        return np.asarray(coarse.resize((CANVAS, CANVAS), Image.Resampling.BICUBIC))

    surface = shaded / 255 * random.uniform(0.3, 1) + MOST_PATCH * random.uniform(-1, 1) ** 3 * (noise(6) > 0.7)
    surface += sum(MOST_GRAIN * random.random() ** 2 * noise(points) for points in GRAINS)
    return np.where(shaded == 255, 1, surface.clip(0, 0.9)).astype(np.float32)
