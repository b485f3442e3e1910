"""The normal form of a mesh: Y up, inside the unit sphere, on a 16-bit grid."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.errors import InputError

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]

GRID = 32767  # steps from the centre to the unit sphere
MAX_RENDER_FACES = 200_000  # three to a pixel of a view; more cannot be seen

# Rotations whose second row is the axis that becomes Y.
UPRIGHT: dict[Axis, tuple[tuple[int, int, int], ...]] = {
    "y": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-y": ((-1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "z": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "-x": ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
}


@dataclass(frozen=True)
class Mesh:
    """Triangles of any winding."""

    vertices: NDArray[np.floating]  # (N, 3)
    faces: NDArray[np.integer]  # (F, 3)


def normalise(mesh: Mesh, up: Axis = "y") -> Mesh:
    """Turn `up` to Y, centre, scale, weld and simplify. The mesh has finite vertices, all in use."""
    # Map coordinates lose their detail in float32, so centring comes first.
    vertices = mesh.vertices.astype(np.float64) @ np.array(UPRIGHT[up]).T
    vertices -= vertices.min(axis=0) / 2 + vertices.max(axis=0) / 2
    vertices /= np.abs(vertices).max() or 1
    vertices /= np.linalg.norm(vertices, axis=1).max() or 1
    welded = _weld(vertices, mesh.faces)
    return simplify(welded, MAX_RENDER_FACES) if len(welded.faces) > MAX_RENDER_FACES else welded


def simplify(mesh: Mesh, faces: int) -> Mesh:
    """Collapse the edges of a normalised mesh until about `faces` triangles remain."""
    import fast_simplification

    vertices, triangles = fast_simplification.simplify(mesh.vertices, mesh.faces, target_count=faces)
    return _weld(vertices.clip(-1, 1), triangles)


def _weld(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> Mesh:
    cells = np.rint(vertices * GRID).astype(np.int64)
    _, first, merged = np.unique((cells + GRID) @ [1 << 32, 1 << 16, 1], True, True)
    faces = merged[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if not len(faces):
        raise InputError("its faces have no area")
    used, faces = np.unique(faces, return_inverse=True)
    return Mesh(_from_grid(cells[first[used]]), faces.reshape(-1, 3).astype(np.int32))


def _from_grid(cells: NDArray[np.integer]) -> NDArray[np.float32]:
    return cells.astype(np.float32) / np.float32(GRID)


def encode_mesh(mesh: Mesh) -> bytes:
    """Store a normalised mesh without loss."""
    index_type = np.uint16 if len(mesh.vertices) <= 1 << 16 else np.int32
    cells = np.rint(mesh.vertices * GRID).astype(np.int16)
    return safetensors.numpy.save({"vertices": cells, "faces": mesh.faces.astype(index_type)})


def decode_mesh(data: bytes) -> Mesh:
    arrays = safetensors.numpy.load(data)
    return Mesh(_from_grid(arrays["vertices"]), arrays["faces"].astype(np.int32))


def sample_surface(mesh: Mesh, count: int) -> NDArray[np.float32]:
    """(count, 3) points spread evenly by area; the same mesh gives the same points."""
    random = np.random.default_rng(0)
    corners = mesh.vertices[mesh.faces].astype(np.float64)
    sides = corners[:, 1:] - corners[:, :1]
    reach = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).cumsum()
    chosen = np.searchsorted(reach, (np.arange(count) + 0.5) / count * reach[-1])
    weights = random.dirichlet(np.ones(3), count)
    return np.einsum("nc,ncd->nd", weights, corners[chosen]).astype(np.float32)
