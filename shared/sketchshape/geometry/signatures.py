"""Numbers that turning, mirroring, scaling and tessellation leave alone: of a whole mesh, and of each connected piece.

They are integrals over the surface. Shapes that are the same have signatures within a few hundredths of each other.
"""

import base64
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.pieces import WELD, piece_of_each_face, weld

LENGTH = 10
PROPORTIONS = (1, 2)  # the places of a shape's two shorter spreads, over its longest
MOST_PIECES = 1000  # that differ; the largest are kept
MOST_FACES = 1_000_000  # that are worth the memory; for a larger mesh, survey its normal form
SMALLEST_PIECE = 20 / WELD  # a radius, over the longest side
THINNEST = 0.005  # of the longest spread, added to the others so that a sheet's thickness is not mere noise
STEP = 1 / 2048  # of stored numbers, which have 16 bits
SAME_PIECE = 0.004

# Dunavant's six points, which integrate a polynomial of degree four over a triangle exactly.
_RULE = ((0.445948490915965, 0.223381589678011), (0.091576213509771, 0.109951743655322))
_POINTS = [(np.roll([1 - 2 * a, a, a], turn), weight) for a, weight in _RULE for turn in range(3)]

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Survey:
    """Row 0 is of the whole mesh. Its distinct pieces follow, the largest first, if it has more than one piece."""

    signatures: Floats  # (rows, LENGTH)
    log_radii: Floats  # (rows,): the root mean square distance from its centre, over the longest side of the whole
    counts: Floats  # (rows,): how many such pieces there are

    @property
    def areas(self) -> Floats:
        """Of one of each."""
        return np.exp(2 * (self.signatures[:, 0] + self.log_radii))

    def encode(self) -> str:
        table = np.column_stack([self.signatures / STEP, self.log_radii / STEP, self.counts])
        return base64.b64encode(np.rint(table).clip(-32767, 32767).astype("<i2").tobytes()).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        table = np.frombuffer(base64.b64decode(text), "<i2").reshape(-1, LENGTH + 2).astype(np.float64)
        return cls(table[:, :LENGTH] * STEP, table[:, LENGTH] * STEP, table[:, LENGTH + 1])


def distinct_faces(mesh: Mesh) -> Mesh:
    """A double-sided face counts once."""
    corners = np.sort(mesh.faces, axis=1).astype(np.int64)
    keys = (corners[:, 0] * len(mesh.vertices) + corners[:, 1]) * len(mesh.vertices) + corners[:, 2]
    return Mesh(mesh.vertices.astype(np.float64), mesh.faces[np.unique(keys, return_index=True)[1]])


def survey(mesh: Mesh) -> Survey:
    """A file's own triangles give a better one than its normal form, in which a small piece is coarse."""
    vertices = mesh.vertices.astype(np.float64) / 2
    vertices = (vertices - vertices.min(axis=0)) / np.ptp(vertices, axis=0).max()
    firsts, welded = weld(vertices)
    mesh = distinct_faces(Mesh(vertices[firsts], welded[mesh.faces]))
    corners, pieces = mesh.vertices[mesh.faces], piece_of_each_face(mesh.faces)
    whole = _integrate(corners, np.zeros_like(pieces))
    rows, counts = whole[:0], pieces[:0]
    if pieces.max() > 0:
        rows = _integrate(corners, pieces)
        rows = rows[rows[:, LENGTH] > np.log(SMALLEST_PIECE)]
        _, firsts, counts = np.unique(np.rint(rows / SAME_PIECE), axis=0, return_index=True, return_counts=True)
        largest = np.argsort(-rows[firsts, 0] - rows[firsts, LENGTH], kind="stable")[:MOST_PIECES]
        rows, counts = rows[firsts[largest]], counts[largest]
    table = np.concatenate([whole, rows])
    return Survey(table[:, :LENGTH], table[:, LENGTH], np.concatenate([[1], counts]))


def _integrate(corners: Floats, pieces: NDArray[np.integer]) -> Floats:
    """(pieces, LENGTH + 1): the signature, and the logarithm of the radius."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2 + 1e-30
    normals, area = (normals / (2 * areas[:, None])).T, np.bincount(pieces, areas)
    weights = areas / area[pieces]

    def mean(values: Floats) -> Floats:
        return np.bincount(pieces, weights * values).astype(np.float64, copy=False)

    centres = np.stack([mean(axis) for axis in corners.mean(axis=1).T], axis=1)
    local = np.ascontiguousarray((corners - centres[pieces, None]).transpose(1, 2, 0))  # (3 corners, 3 axes, faces)
    points = np.stack([np.tensordot(place, local, 1) for place, _ in _POINTS], axis=1)  # (3 axes, 6, faces)
    shares = np.array([weight for _, weight in _POINTS])

    def moment(*axes: int) -> Floats:
        return mean(shares @ np.prod([points[axis] for axis in axes], axis=0))

    def tensor(order: int) -> Floats:
        moments = {axes: moment(*axes) for axes in combinations_with_replacement(range(3), order)}
        cells = [moments[tuple(sorted(axes))] for axes in np.ndindex(*[3] * order)]
        return np.stack(cells, axis=1).reshape(-1, *[3] * order)

    second, third = tensor(2), tensor(3)
    spreads = np.sqrt(np.linalg.eigvalsh(second).clip(min=1e-20))
    radius = np.linalg.norm(spreads, axis=1)
    facing = np.stack([mean(first * other) for first in normals for other in normals], axis=1).reshape(-1, 3, 3)
    return np.column_stack(
        [
            np.log(np.sqrt(area) / radius),
            np.log(spreads[:, :2] / spreads[:, 2:] + THINNEST),
            np.log(mean(shares @ (points * points).sum(axis=0) ** 2) / radius**4 + 1e-9),  # how far its rim reaches
            np.linalg.norm(np.einsum("piij->pj", third), axis=1) / radius**3,  # how lopsided it is
            np.sqrt((third**2).sum(axis=(1, 2, 3))) / radius**3,
            np.linalg.eigvalsh(facing)[:, 1:],  # which ways its surface faces
            np.sqrt(mean((normals * local[0]).sum(axis=0) ** 2)) / radius,  # how far its planes pass from its centre
            np.einsum("pij,pij->p", facing, second) / radius**2,  # whether it faces along its length
            np.log(radius),
        ]
    )
