"""Choosing what draws pictures: the torch styles over a back end, or on a CPU one compiled pass."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import REHEARSAL, Backend, Style
from sketchshape.api.shapes import Mesh
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.backends import uses_pytorch3d


class PictureRenderer(Protocol):
    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """(views, size, size) for azimuths, elevations and any rolls (views, 2 or 3)."""


def picture_renderer(appearance: Appearance, backend: Backend = "auto", device: str = "cpu") -> PictureRenderer:
    """For views that need no gradient."""
    if uses_pytorch3d(backend, device) or device == REHEARSAL:
        from sketchshape.rendering.renderer import MeshRenderer

        return MeshRenderer.create(appearance, backend, device)
    from sketchshape.rendering.fused import FusedRenderer

    return FusedRenderer(appearance)
