"""What a reader makes of a file: parts placed by transforms, joined into one mesh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Axis, Extra, Mesh
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.polygons import check_indices
from sketchshape.geometry.paint import joined

Faces = NDArray[np.bool_]  # whether each is among them
Matrix = NDArray[np.float64]  # (4, 4)


class Node(NamedTuple):
    """A named part of a file."""

    name: str
    parent: int = -1  # which comes before it
    is_hidden: bool = False


class Placement(NamedTuple):
    transform: Matrix
    node: int


@dataclass(frozen=True)
class Geometry:
    """Triangles in a file's own axes and numbers, and what the file or its format says of them."""

    mesh: Mesh
    up: Axis | None = None
    millimetres: float | None = None  # in one unit of length
    nodes: Sequence[Node] = ()
    owners: NDArray[np.integer] | None = None  # each face's node
    left_out: tuple[Extra, ...] = ()
    about: Mapping[str, object] = field(default_factory=dict)  # its metadata

    @property
    def likely_up(self) -> list[int]:
        return ["xyz".index(self.up)] if self.up in ("x", "y", "z") else [1, 2]

    def with_only(self, faces: Faces) -> Self:
        """And with only their vertices."""
        mesh, used = self.mesh.with_only(faces), np.zeros(len(self.mesh.vertices), bool)
        used[mesh.faces] = True
        if not used.all():
            mesh = Mesh(mesh.vertices[used], (used.cumsum() - 1)[mesh.faces], mesh.paint)
        mesh = replace(mesh, vertices=mesh.vertices.astype(np.float64, copy=False))
        return replace(self, mesh=mesh, owners=None if self.owners is None else self.owners[faces])


def join(parts: Sequence[tuple[Mesh, Sequence[Placement]]], nodes: Sequence[Node] = ()) -> Geometry:
    """Copy each part to each of its places."""
    check_counts(triangles=sum(len(part.faces) * len(places) for part, places in parts))
    vertices, faces, owners, offset = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], [np.empty(0, np.int32)], 0
    parts = [(part, places) for part, places in parts if places and len(part.faces)]
    for part, places in parts:
        check_indices(part.faces, len(part.vertices))
        # Parts often share one large vertex array, which must not be copied for each.
        used, indices = np.unique(part.faces, return_inverse=True)
        matrices = np.array([place.transform for place in places])
        placed = part.vertices[used] @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]
        offsets = offset + len(used) * np.arange(len(matrices))
        vertices.append(placed.reshape(-1, 3))
        faces.append((indices.ravel() + offsets[:, None]).reshape(-1, 3))
        owners.append(np.array([place.node for place in places], np.int32).repeat(len(part.faces)))
        offset += len(vertices[-1])
    paint = joined([(part.paint, len(part.faces), len(places)) for part, places in parts])
    mesh = Mesh(np.concatenate(vertices), np.concatenate(faces), paint)
    return Geometry(mesh, nodes=nodes, owners=np.concatenate(owners))
