"""The renderer: a back end finds what each pixel sees, and a style turns that into a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sketchshape.api.options import Style
from sketchshape.api.shapes import Mesh
from sketchshape.rendering import styles
from sketchshape.rendering.angles import camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.cameras import Cameras, projection
from sketchshape.rendering.motion import with_edge_gradients

# Takes vertices (shapes, views, N, 3) as column, row and depth, a batch's faces and starts, and the picture's side.
# Gives each pixel's nearest face (-1 for none) and its depth (infinite for none), both (shapes, views, side, side).
Rasterizer = Callable[[Tensor, Tensor, Tensor, int], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class MeshBatch:
    """Meshes of any sizes as one set of tensors."""

    vertices: Tensor  # (shapes, N, 3). A smaller mesh is filled up with its mean, which widens no view of it.
    faces: Tensor  # (F, 3): all meshes' in a row, each numbering its own mesh's vertices
    starts: Tensor  # (shapes + 1,): where each mesh's faces begin, and where the last end
    normals: Tensor  # (3, 1 + F), after one of zeros for the ground

    @classmethod
    def of(cls, meshes: Sequence[Mesh], device: str) -> Self:
        padded = np.empty((len(meshes), max(len(mesh.vertices) for mesh in meshes), 3), np.float32)
        for own, mesh in zip(padded, meshes, strict=True):
            own[: len(mesh.vertices)], own[len(mesh.vertices) :] = mesh.vertices, mesh.vertices.mean(axis=0)
        counts = [len(mesh.faces) for mesh in meshes]
        joined = np.concatenate([mesh.faces for mesh in meshes], dtype=np.int64)
        arrays = padded, joined, np.cumsum([0, *counts]), np.repeat(np.arange(len(meshes)), counts)
        vertices, faces, starts, owners = (torch.as_tensor(array, device=device) for array in arrays)
        a, b, c = vertices[owners[:, None], faces].unbind(dim=1)
        normals = functional.normalize(torch.linalg.cross(b - a, c - a), dim=1)
        return cls(vertices, faces, starts, functional.pad(normals.T, (1, 0)))


class MeshRenderer:
    """Grey views of many meshes from many cameras at once, differentiable in azimuth and elevation.

    Once the batch is on the device, no step waits for the host, or is repeated for each view.
    """

    def __init__(self, rasterize: Rasterizer, appearance: Appearance, device: str = "cpu") -> None:
        self.rasterize = rasterize
        self.appearance = appearance
        self.device = device

    def __call__(self, meshes: Sequence[Mesh], cameras: Cameras, style: Style, size: int) -> Tensor:
        """(shapes, views, size, size), from 0 (black) to 1 (white)."""
        return self.draw(MeshBatch.of(meshes, self.device), cameras.axes().to(self.device, torch.float32), style, size)

    def levels(self, meshes: Sequence[Mesh], angles: NDArray[np.floating], style: Style, size: int) -> Tensor:
        """As bytes on the device, without gradients, for azimuths, elevations and any rolls (shapes, views, 2 or 3)."""
        with torch.inference_mode():
            views = self.draw(MeshBatch.of(meshes, self.device), self._axes(angles), style, size)
            return (views * 255).round().to(torch.uint8)

    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """See `sketchshape.rendering.choice.PictureRenderer`."""
        return self.levels([mesh], angles[None], style, size)[0].cpu().numpy()

    def visible_faces(self, mesh: Mesh, angles: NDArray[np.floating], size: int) -> NDArray[np.int64]:
        """See `sketchshape.rendering.choice.PictureRenderer`."""
        with torch.autocast(torch.device(self.device).type, enabled=False):
            return self._look(MeshBatch.of([mesh], self.device), self._axes(angles[None]), size)[0].cpu().numpy()

    def draw(self, batch: MeshBatch, axes: Tensor, style: Style, size: int) -> Tensor:
        """From cameras' axes (shapes, views, 3, 3) on the batch's device."""
        appearance, side = self.appearance, size * self.appearance.supersampling
        # Mixed precision would move vertices by whole pixels.
        with torch.autocast("cuda" if axes.is_cuda else "cpu", enabled=False):
            face, depth, matrix, offset = self._look(batch, axes, side)
            seen = batch.normals.index_select(1, face.flatten() + 1).view(3, len(face), -1).transpose(0, 1)
            normals = ((axes if style == "shaded" else axes.detach()).flatten(0, 1) @ seen).unflatten(2, (side, side))
            normals = normals * (1 - 2.0 * (normals[:, 2:] < 0))  # real meshes have any winding
            if style == "shaded":
                pictures, reach = styles.shaded(face, normals, appearance), 0
            else:
                width = appearance.pen_width(side)
                pictures, reach = styles.lines(face, depth, normals, width, appearance), width // 2 + 1
            if axes.requires_grad:
                pictures = with_edge_gradients(pictures, depth, matrix, offset, reach)
            return functional.avg_pool2d(pictures, appearance.supersampling).unflatten(0, axes.shape[:2])

    def _look(self, batch: MeshBatch, axes: Tensor, side: int) -> list[Tensor]:
        """Each view's faces, depths, matrix and offset, with all shapes' views in a row."""
        matrix, offset = projection(batch.vertices, axes, side)
        screen = batch.vertices[:, None] @ matrix.detach().mT + offset.detach()[:, :, None]
        return [
            each.flatten(0, 1) for each in (*self.rasterize(screen, batch.faces, batch.starts, side), matrix, offset)
        ]

    def _axes(self, angles: NDArray[np.floating]) -> Tensor:
        return torch.tensor(camera_axes(angles), dtype=torch.float32, device=self.device)
