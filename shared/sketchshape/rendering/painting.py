"""The painted style, written once over whichever back end says what each pixel sees."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.paint import colours_at, levels
from sketchshape.geometry.palettes import palette
from sketchshape.rendering.angles import camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import PictureRenderer
from sketchshape.sketches.normal import FILL

GAMMA = 2.2  # the shading is of light, and paint is in sRGB
ALL_ROUND, GLIMPSE = np.array([(35 + turn, 25) for turn in range(0, 360, 90)]), 48  # cameras, and pixels
LARGE = 256  # pixels, above which a picture's colours are looked up once a pixel


def painted(
    renderer: PictureRenderer, mesh: Mesh, angles: NDArray[np.floating], size: int, appearance: Appearance
) -> NDArray[np.uint8]:
    """(views, size, size, 3): the shaded style in the mesh's colours, or in grey if it has none."""
    shaded = renderer.pictures(mesh, angles, "shaded", size)
    if not mesh.paint:
        return shaded[..., None].repeat(3, axis=3)
    step = appearance.supersampling if size <= LARGE else 1
    each = zip(renderer.visible_faces(mesh, angles, size * step), camera_axes(angles), strict=True)
    colours = np.stack([_colours(mesh, face, axes) for face, axes in each])
    blurred = sum(colours[:, row::step, column::step] for row, column in np.ndindex(step, step)) / np.float32(step**2)
    return levels(blurred * (np.linspace(0, 1, 256, dtype=np.float32) ** (1 / GAMMA))[shaded, None])


def visible_palette(mesh: Mesh) -> NDArray[np.floating]:
    """Of a painted mesh that stands, as it is seen from all round. Its inside and its base say little to anyone."""
    from sketchshape.rendering.fused import FusedRenderer

    faces = FusedRenderer(Appearance()).visible_faces(mesh, ALL_ROUND, GLIMPSE)
    seen = [_colours(mesh, face, axes)[face >= 0] for face, axes in zip(faces, camera_axes(ALL_ROUND), strict=True)]
    return palette(np.concatenate(seen))


def _colours(mesh: Mesh, face: NDArray[np.int64], axes: NDArray[np.floating]) -> NDArray[np.float32]:
    """Of each pixel, with no light or shade. The view is orthographic, so weights on the screen are the true ones."""
    assert mesh.paint
    side, flat = len(face), mesh.vertices @ (axes[:2] * [[1], [-1]]).T
    low, high = flat.min(axis=0), flat.max(axis=0)
    screen = ((flat - (low + high) / 2) * FILL * side / max((high - low).max(), 1e-4) + side / 2) @ [1, 1j]
    rows, columns = np.nonzero(face >= 0)
    corners = (screen[mesh.faces[face[rows, columns]]] - (columns + 0.5 + 1j * (rows + 0.5))[:, None]).T
    areas = np.abs([(corners[n - 2].conj() * corners[n - 1]).imag for n in range(3)]) + 1e-9
    colours = np.ones((side, side, 3), np.float32)
    colours[rows, columns] = colours_at(mesh.paint, face[rows, columns], (areas / areas.sum(axis=0)).T)
    return colours
