"""The renderer: a back end finds what each pixel sees, and a style turns that into a picture."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sketchshape.geometry.mesh import Mesh
from sketchshape.options import Backend, Style
from sketchshape.rendering import styles
from sketchshape.rendering.angles import camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.cameras import Cameras, projection
from sketchshape.rendering.choice import uses_pytorch3d
from sketchshape.rendering.motion import with_edge_gradients

# Takes vertices (N, 3) as column, row and depth, faces (F, 3) and the picture's side. Gives each
# pixel's nearest face (-1 for none) and its depth (infinite for none), both (side, side).
Rasterizer = Callable[[Tensor, Tensor, int], tuple[Tensor, Tensor]]


class MeshRenderer:
    """Grey views of a mesh, differentiable in azimuth and elevation."""

    def __init__(self, rasterize: Rasterizer, appearance: Appearance, device: str = "cpu") -> None:
        self.rasterize = rasterize
        self.appearance = appearance
        self.device = device

    @classmethod
    def create(cls, appearance: Appearance, backend: Backend = "auto", device: str = "cpu") -> "MeshRenderer":
        if uses_pytorch3d(backend, device):
            from sketchshape.rendering import pytorch3d_backend

            return cls(pytorch3d_backend.rasterize, appearance, device)
        from sketchshape.rendering import numba_backend

        return cls(numba_backend.rasterize, appearance)

    def __call__(self, mesh: Mesh, cameras: Cameras, style: Style, size: int) -> Tensor:
        """(views, size, size), from 0 (black) to 1 (white)."""
        return self._views(mesh, cameras.axes(), style, size)

    def _views(self, mesh: Mesh, cameras: Tensor, style: Style, size: int) -> Tensor:
        vertices = torch.tensor(mesh.vertices, dtype=torch.float32, device=self.device)
        faces = torch.tensor(mesh.faces, dtype=torch.int64, device=self.device)
        a, b, c = vertices[faces].unbind(dim=1)
        normals = functional.normalize(torch.linalg.cross(b - a, c - a), dim=1)
        # Mixed precision would move vertices by whole pixels.
        with torch.autocast(vertices.device.type, enabled=False):
            views = [
                self._view(vertices, faces, normals, axes, style, size * self.appearance.supersampling)
                for axes in cameras.to(vertices)
            ]
            return functional.avg_pool2d(torch.stack(views), self.appearance.supersampling)

    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """(views, size, size) for azimuths, elevations and any rolls (views, 2 or 3), without gradients."""
        with torch.inference_mode():
            views = self._views(mesh, torch.tensor(camera_axes(angles)), style, size)
            return (views * 255).round().to(torch.uint8).cpu().numpy()

    def visible_faces(self, mesh: Mesh, angles: NDArray[np.floating], size: int) -> NDArray[np.int64]:
        """(views, size, size): the face that each pixel sees, or -1."""
        vertices = torch.tensor(mesh.vertices, dtype=torch.float32, device=self.device)
        faces, seen = torch.tensor(mesh.faces, dtype=torch.int64, device=self.device), []
        with torch.autocast(vertices.device.type, enabled=False):
            for axes in Cameras(*torch.tensor(angles, dtype=torch.float32).T).axes().to(vertices):
                matrix, offset = projection(vertices, axes, size)
                seen.append(self.rasterize(torch.addmm(offset, vertices, matrix.T), faces, size)[0])
        return torch.stack(seen).cpu().numpy()

    def _view(self, vertices: Tensor, faces: Tensor, normals: Tensor, axes: Tensor, style: Style, size: int) -> Tensor:
        matrix, offset = projection(vertices, axes, size)
        face, depth = self.rasterize(torch.addmm(offset, vertices, matrix.T).detach(), faces, size)
        normals = normals @ axes.T
        normals = normals * torch.where(normals[:, 2:] < 0, -1, 1)  # real meshes have any winding
        if style == "shaded":
            picture, reach = styles.shaded(face, normals, self.appearance), 0
        else:
            width = self.appearance.pen_width(size)
            picture, reach = styles.lines(face, depth, normals, width, self.appearance), width // 2 + 1
        return with_edge_gradients(picture, depth, matrix, offset, reach) if axes.requires_grad else picture
