"""Stray triangles far from the model, which would make it a dot in every view."""

import numpy as np

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.scene import Faces, Geometry
from sketchshape.geometry.mesh import sample_faces
from sketchshape.geometry.pieces import bounds_of_each, separate_pieces

FAR = 0.5  # of the model's longest side
SMALL, SMALL_FOR_ITS_GAP = 0.05, 0.02  # of that side, and of its distance. A screw beside its machine is no speck.
POINTS, OUTLIERS, MOST_FACES = 400, 2, 50_000  # by which the bulk of the surface is found


def specks(geometry: Geometry) -> Faces | None:
    mesh = geometry.mesh
    some = Mesh(mesh.vertices, mesh.faces[:: len(mesh.faces) // MOST_FACES + 1])
    corners = mesh.vertices[some.faces[sample_faces(some, POINTS)[0]]]
    least = np.sort(corners.min(axis=1), axis=0)[OUTLIERS]
    most = np.sort(corners.max(axis=1), axis=0)[-1 - OUTLIERS]
    side = (most - least).max()
    if (
        np.linalg.norm(
            [max(a - axis.min(), axis.max() - b) for axis, a, b in zip(mesh.vertices.T, least, most, strict=True)]
        )
        < FAR * side
    ):
        return None

    low, high = bounds_of_each(mesh, pieces := separate_pieces(mesh))
    sizes = (high - low).max(axis=1)
    if (is_large := sizes >= SMALL * side).any():
        least, most = np.minimum(least, low[is_large].min(axis=0)), np.maximum(most, high[is_large].max(axis=0))
    gaps = np.linalg.norm(np.maximum(low - most, least - high).clip(min=0), axis=1)
    return ((gaps > FAR * (most - least).max()) & (sizes < SMALL_FOR_ITS_GAP * gaps))[pieces]
