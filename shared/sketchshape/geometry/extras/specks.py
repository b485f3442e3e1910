"""Stray triangles far from the model, which would make it a dot in every view."""

import numpy as np

from sketchshape.geometry.formats.scene import Faces, Geometry
from sketchshape.geometry.mesh import bounds, some_faces
from sketchshape.geometry.pieces import bounds_of_each, separate_pieces

FAR = 0.5  # of the model's longest side
SMALL, SMALL_FOR_ITS_GAP = 0.05, 0.02  # of that side, and of its distance. A screw beside its machine is no speck.
POINTS, OUTLIERS, MOST_FACES = 200, 3, 1000  # by which the bulk of the surface is found


def specks(geometry: Geometry) -> Faces | None:
    mesh = geometry.mesh
    corners, normals = some_faces(mesh, MOST_FACES)
    areas = np.linalg.norm(normals, axis=1).cumsum()
    bulk = corners[np.searchsorted(areas, (np.arange(POINTS) + 0.5) / POINTS * areas[-1]).clip(max=len(areas) - 1)]
    least, most = np.sort(bulk.reshape(-1, 3), axis=0)[[OUTLIERS, -1 - OUTLIERS]]
    side, whole = (most - least).max(), bounds(mesh.vertices)
    if np.linalg.norm(np.maximum(least - whole[0], whole[1] - most)) < FAR * side:
        return None

    low, high = bounds_of_each(mesh, pieces := separate_pieces(mesh))
    sizes = (high - low).max(axis=1)
    if (is_large := sizes >= SMALL * side).any():
        least, most = np.minimum(least, low[is_large].min(axis=0)), np.maximum(most, high[is_large].max(axis=0))
    gaps = np.linalg.norm(np.maximum(low - most, least - high).clip(min=0), axis=1)
    return ((gaps > FAR * (most - least).max()) & (sizes < SMALL_FOR_ITS_GAP * gaps))[pieces]
