"""A mesh's connected pieces."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import bounds

WELD = 1 << 20  # cells along the longest side, within one of which vertices are one


def weld(vertices: NDArray[np.floating]) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """The first vertex in each place, and each vertex's place."""
    vertices = vertices / 2 - bounds(vertices)[0] / 2
    cells = np.rint(vertices / (vertices.max() or 1) * WELD).astype(np.int64) @ [1 << 42, 1 << 21, 1]
    return np.unique(cells, return_index=True, return_inverse=True)[1:]


def separate_pieces(mesh: Mesh) -> NDArray[np.integer]:
    """Each face's, in a mesh that may not be welded."""
    return piece_of_each_face(weld(mesh.vertices)[1][mesh.faces])


def bounds_of_each(mesh: Mesh, groups: NDArray[np.integer]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The lowest and highest corners (groups, 3) of groups of faces that are numbered from 0."""
    low, high = np.full((3, groups.max() + 1), np.inf), np.full((3, groups.max() + 1), -np.inf)
    for axis, values in enumerate(mesh.vertices.T):
        for corner in mesh.faces.T:
            np.minimum.at(low[axis], groups, values[corner])
            np.maximum.at(high[axis], groups, values[corner])
    return low.T, high.T


def piece_of_each_face(faces: NDArray[np.integer]) -> NDArray[np.integer]:
    """Numbers from 0. Faces that share a vertex are of one piece."""
    # SciPy's connected_components would cost a search's process a third of a second to import.
    roots = np.arange(faces.max() + 1)
    ends = np.concatenate([faces[:, :2], faces[:, 1:]]).T
    while (ends := ends[:, ends[0] != ends[1]]).size:
        np.minimum.at(roots, ends.max(axis=0), ends.min(axis=0))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        ends = roots[ends]
    return np.unique(roots[faces[:, 0]], return_inverse=True)[1]
