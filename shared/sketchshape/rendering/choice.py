"""Choosing what draws pictures: the torch styles over a back end, or on a CPU one compiled pass."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import SetupError
from sketchshape.api.options import REHEARSAL, Backend, Style
from sketchshape.api.shapes import Mesh
from sketchshape.rendering.appearance import Appearance

if TYPE_CHECKING:
    from sketchshape.rendering.renderer import MeshRenderer, Rasterizer

LARGE_MESH = 5000  # vertices. PyTorch3D tests every face at every pixel, and Numba only those that a face covers.


class PictureRenderer(Protocol):
    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """(views, size, size) for azimuths, elevations and any rolls (views, 2 or 3)."""

    def visible_faces(self, mesh: Mesh, angles: NDArray[np.floating], size: int) -> NDArray[np.int64]:
        """(views, size, size): the face that each pixel sees, or -1."""


def _uses_pytorch3d(backend: Backend, device: str) -> bool:
    """By default PyTorch3D rasterises on a GPU, and Numba on a CPU."""
    installed = find_spec("pytorch3d") is not None
    if backend == "pytorch3d" and not installed:
        raise SetupError("PyTorch3D is not installed; install it, or choose the numba renderer")
    return backend == "pytorch3d" or (backend == "auto" and installed and device != "cpu")


def by_size(small: "Rasterizer", large: "Rasterizer") -> "Rasterizer":
    """It goes by a batch's largest mesh, which the host knows without waiting for the device."""
    return lambda screen, *rest: (large if screen.shape[2] > LARGE_MESH else small)(screen, *rest)


def mesh_renderer(appearance: Appearance, backend: Backend = "auto", device: str = "cpu") -> "MeshRenderer":
    from sketchshape.rendering import numba_backend
    from sketchshape.rendering.renderer import MeshRenderer

    if _uses_pytorch3d(backend, device):
        from sketchshape.rendering import pytorch3d_backend

        rasterize = pytorch3d_backend.rasterize
        return MeshRenderer(
            by_size(rasterize, numba_backend.rasterize) if backend == "auto" else rasterize, appearance, device
        )
    return MeshRenderer(numba_backend.rasterize, appearance)


def picture_renderer(appearance: Appearance, backend: Backend = "auto", device: str = "cpu") -> PictureRenderer:
    """For views that need no gradient."""
    if _uses_pytorch3d(backend, device) or device == REHEARSAL:
        return mesh_renderer(appearance, backend, device)
    from sketchshape.rendering.fused import FusedRenderer

    return FusedRenderer(appearance)
