"""What a reader makes of a file: parts placed by transforms, joined into one mesh."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.polygons import check_indices
from sketchshape.geometry.paint import joined


@dataclass(frozen=True)
class Geometry:
    """Triangles in a file's own axes and numbers, and what the file or its format says of them."""

    mesh: Mesh
    up: Axis | None = None
    millimetres: float | None = None  # in one unit of length


def join(parts: Sequence[tuple[Mesh, Sequence[NDArray[np.float64]]]]) -> Mesh:
    """Copy each part once for each of its (4, 4) transforms."""
    check_counts(triangles=sum(len(part.faces) * len(transforms) for part, transforms in parts))
    vertices, faces, offset = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    parts = [(part, transforms) for part, transforms in parts if transforms and len(part.faces)]
    for part, transforms in parts:
        check_indices(part.faces, len(part.vertices))
        # Parts often share one large vertex array, which must not be copied for each.
        used, indices = np.unique(part.faces, return_inverse=True)
        matrices = np.array(transforms)
        placed = part.vertices[used] @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]
        offsets = offset + len(used) * np.arange(len(matrices))
        vertices.append(placed.reshape(-1, 3))
        faces.append((indices.ravel() + offsets[:, None]).reshape(-1, 3))
        offset += len(vertices[-1])
    paint = joined([(part.paint, len(part.faces), len(transforms)) for part, transforms in parts])
    return Mesh(np.concatenate(vertices), np.concatenate(faces), paint)
