"""A mesh's connected pieces."""

import numpy as np
from numpy.typing import NDArray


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
