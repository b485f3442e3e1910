"""Meshes as solids: welded, wound outwards, and cut by others."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.paint import by_face
from sketchshape.geometry.pieces import bounds_of_each, weld

HOLLOW = 64  # of the largest pieces, which may have cavities


def as_solid(mesh: Mesh) -> Mesh:
    """Welded, with each piece wound one way: outwards, unless it is a cavity."""
    firsts, welded = weld(mesh.vertices)
    mesh = Mesh(mesh.vertices[firsts], welded[mesh.faces], mesh.paint and by_face(mesh.paint))
    mesh = mesh.with_only((mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1))
    pieces, flips = _windings(mesh.faces)
    low, high = bounds_of_each(mesh, pieces)
    first, second, third = (mesh.vertices[corner] - (low + high)[pieces] / 2 for corner in mesh.faces.T)
    volumes = np.bincount(pieces, (first * np.cross(second, third)).sum(axis=1) * np.where(flips, -1, 1))
    inverts = volumes < 0
    for outer in np.argsort(-np.abs(volumes))[:HOLLOW]:
        if not ((low < low[outer]) & (high[outer] < high)).all(axis=1).any():
            inverts[((low[outer] < low) & (high < high[outer])).all(axis=1)] = inverts[outer]
    return replace(mesh, faces=np.where((flips ^ inverts[pieces])[:, None], mesh.faces[:, ::-1], mesh.faces))


def _windings(faces: NDArray[np.integer]) -> tuple[NDArray[np.integer], NDArray[np.bool_]]:
    """Each face's piece, and whether it is wound against most of that."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts, ends, count = faces.ravel(), np.roll(faces, -1, axis=1).ravel(), len(faces)
    keys = np.minimum(starts, ends) * (faces.max() + 1) + np.maximum(starts, ends)
    _, places, counts = np.unique(keys[order := np.argsort(keys)], return_index=True, return_counts=True)
    one, other = order[places[counts == 2]], order[places[counts == 2] + 1]
    # Each face is in the graph twice: as it is, and flipped.
    links = np.stack([one // 3, other // 3 + count * (starts[one] == starts[other])])
    links = np.hstack([links, (links + count) % (2 * count)])
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (2 * count, 2 * count))
    own, flipped = connected_components(graph, directed=False)[1].reshape(2, count)
    pieces, flips = np.unique(np.minimum(own, flipped), return_inverse=True)[1], own > flipped
    return pieces, flips ^ (2 * np.bincount(pieces, flips) > np.bincount(pieces))[pieces]


def subtract(parts: Sequence[Mesh], negatives: Sequence[Mesh]) -> tuple[list[Mesh], bool]:
    """What is left of each part, and whether all could be cut. Only what is watertight cuts or is cut."""
    from manifold3d import Manifold, ManifoldError, Mesh64, OpType

    def manifold(solid: Mesh, numbers: NDArray[np.integer]) -> Manifold | None:
        vertices, faces = np.ascontiguousarray(solid.vertices, float), np.ascontiguousarray(solid.faces, np.uint64)
        with suppress(ManifoldError):
            return Manifold(Mesh64(vertices, faces, face_id=numbers.astype(np.uint64)))
        return None

    # A cut's walls take the colour of the part's first face.
    tools = [manifold(solid, np.zeros(len(solid.faces), int)) for solid in map(as_solid, negatives)]
    tool = Manifold.batch_boolean([each for each in tools if each is not None], OpType.Add)
    left, is_cut = [], all(each is not None for each in tools)
    for part, solid in zip(parts, map(as_solid, parts), strict=True):
        if (whole := manifold(solid, np.arange(len(solid.faces)))) is not None:
            rest = (whole - tool).to_mesh64()
            paint = solid.paint and solid.paint.of(np.array(rest.face_id, int).clip(max=len(solid.faces) - 1))
            left.append(Mesh(np.array(rest.vert_properties), np.array(rest.tri_verts, np.int64), paint))
        else:
            left, is_cut = [*left, part], False
    return left, is_cut
