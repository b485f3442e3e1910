"""A mesh cut in half, as a section shows it."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.pieces import piece_of_each_face

STRIPS = 400  # that make up the cut face; each is narrower than a view's pixel
ASIDE = 1e-4  # of the plane from the very middle, where a symmetric mesh has its vertices

Floats = NDArray[np.floating]


def cut_in_half(mesh: Mesh, axes: Floats) -> tuple[Mesh, int]:
    """Without the half that is nearer to a camera with these axes (3, 3); and how many faces precede the cut's own.

    The cut is closed wherever it goes through material. The mesh is normalised, and its faces may have any winding.
    """
    seen = mesh.vertices @ axes.T
    middle = (seen[:, 2].min() + seen[:, 2].max()) / 2 + ASIDE
    is_near = (seen[:, 2] > middle)[mesh.faces]
    nearer = is_near.sum(axis=1)
    is_crossed = nearer % 3 > 0
    # Of a face that the plane crosses, one corner is alone on its side. That one comes first.
    alone = (is_near == (nearer == 1)[:, None])[is_crossed].argmax(axis=1)
    crossed = np.take_along_axis(mesh.faces[is_crossed], (alone[:, None] + np.arange(3)) % 3, axis=1)
    a, b, c = seen[crossed].transpose(1, 0, 2)
    ab, ac = (a + (end - a) * (middle - a[:, 2:]) / (end[:, 2:] - a[:, 2:]) for end in (b, c))
    is_tip = nearer[is_crossed] == 2
    stubs = [np.stack(each, axis=1)[kept] for each, kept in (((a, ab, ac), is_tip), ((ab, b, c), ~is_tip))]
    stubs.append(np.stack((ab, c, ac), axis=1)[~is_tip])
    face = _cut_face(ab[:, :2], ac[:, :2], piece_of_each_face(mesh.faces)[is_crossed])
    face = np.concatenate([face, np.full((len(face), 3, 1), middle + 10 * ASIDE)], axis=2)
    used, whole = np.unique(mesh.faces[nearer == 0], return_inverse=True)
    loose = np.concatenate([*stubs, face]).reshape(-1, 3)
    faces = np.concatenate([whole.ravel(), len(used) + np.arange(len(loose))]).reshape(-1, 3).astype(np.int32)
    return Mesh((np.concatenate([seen[used], loose]) @ axes).astype(np.float32), faces), len(faces) - len(face)


def _cut_face(starts: Floats, ends: Floats, piece: NDArray[np.integer]) -> Floats:
    """Triangles (N, 3, 2) that fill the outlines made of these lines, each (lines, 2), in level strips.

    Along a strip, material lies between every other crossing of one piece. So pieces may overlap, and an open one
    loses only the strips that pass through its gap.
    """
    heights = np.sort(np.stack([starts[:, 1], ends[:, 1]]), axis=0)
    if not len(piece) or not (width := np.ptp(heights) / STRIPS):
        return np.zeros((0, 3, 2))
    first, last = np.ceil((heights - heights.min()) / width - 0.5).astype(np.int64)
    line = np.repeat(np.arange(len(piece)), last - first)
    strip = np.arange(len(line)) - (np.cumsum(last - first) - last)[line]
    y, along = heights.min() + (strip + 0.5) * width, (ends - starts)[line]
    x = starts[line, 0] + (y - starts[line, 1]) * along[:, 0] / along[:, 1]
    _, run, crossings = np.unique(piece[line] * np.int64(STRIPS + 1) + strip, return_inverse=True, return_counts=True)
    order = np.lexsort((x, run))
    left, right = order[crossings[run[order]] % 2 == 0].reshape(-1, 2).T
    low, high = y[left] - 0.55 * width, y[left] + 0.55 * width  # they overlap, so that no pixel falls between two
    corners = np.array([[x[left], low], [x[right], low], [x[right], high], [x[left], high]]).transpose(2, 0, 1)
    return corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 2)
