"""Choosing what draws: PyTorch3D on a GPU, and Numba on a CPU."""

from importlib.util import find_spec
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import SetupError
from sketchshape.geometry.mesh import Mesh
from sketchshape.options import REHEARSAL, Backend, Style
from sketchshape.rendering.appearance import Appearance


class PictureRenderer(Protocol):
    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """(views, size, size) for azimuths, elevations and any rolls (views, 2 or 3)."""


def uses_pytorch3d(backend: Backend, device: str) -> bool:
    installed = find_spec("pytorch3d") is not None
    if backend == "pytorch3d" and not installed:
        raise SetupError("PyTorch3D is not installed; install it, or choose the numba renderer")
    return backend == "pytorch3d" or (backend == "auto" and installed and device != "cpu")


def picture_renderer(appearance: Appearance, backend: Backend = "auto", device: str = "cpu") -> PictureRenderer:
    """For views that need no gradient."""
    if uses_pytorch3d(backend, device) or device == REHEARSAL:
        from sketchshape.rendering.renderer import MeshRenderer

        return MeshRenderer.create(appearance, backend, device)
    from sketchshape.rendering.fused import FusedRenderer

    return FusedRenderer(appearance)
