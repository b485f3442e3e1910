"""The normal form of a mesh: inside the unit sphere, on a 16-bit grid and, once stored, with Y up."""

from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Axis, Mesh, Paint
from sketchshape.geometry.paint import fits, tinted
from sketchshape.system import tensors

GRID = 32767  # steps from the centre to the unit sphere
MAX_RENDER_FACES = 200_000  # three to a pixel of a view; more cannot be seen
MAX_PASSING_FACES = 100_000  # of a mesh that is rendered without being stored, so that it fits in one message
FINEST_SIMPLIFICATION = 512  # cells from the centre to the unit sphere

# Rotations whose second row is the axis that becomes Y.
UPRIGHT: dict[Axis, tuple[tuple[int, int, int], ...]] = {
    "y": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-y": ((-1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "z": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "-x": ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
}


def bounds(vertices: NDArray[np.floating]) -> NDArray[np.floating]:
    """The lowest corner and the highest. NumPy is much slower across short rows."""
    return np.array([(axis.min(), axis.max()) for axis in vertices.T]).T


def some_faces(mesh: Mesh, most: int) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Every so many: their corners (N, 3, 3), and normals (N, 3) that are as long as twice their areas."""
    step = len(mesh.faces) // most + 1
    corners = mesh.vertices[mesh.faces[step // 2 :: step]].astype(np.float64, copy=False)
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def normalise(mesh: Mesh) -> Mesh:
    """Centre, scale, weld and simplify. The mesh has finite vertices, all in use."""
    # Map coordinates lose their detail in float32, so centring comes first.
    vertices = mesh.vertices.astype(np.float64)
    vertices -= (bounds(vertices) / 2).sum(axis=0)
    vertices /= np.abs(vertices).max() or 1
    vertices /= np.sqrt(sum(axis * axis for axis in vertices.T)).max() or 1
    return simplify(_merge(replace(mesh, vertices=vertices), GRID), MAX_RENDER_FACES)


def simplify(mesh: Mesh, most_faces: int) -> Mesh:
    cells = FINEST_SIMPLIFICATION
    while len(mesh.faces) > most_faces:
        mesh, cells = _merge(mesh, cells), cells * 2 // 3
    return mesh


def turn(mesh: Mesh, rotation: ArrayLike) -> Mesh:
    """Quarter turns keep a normalised mesh on its grid."""
    return replace(mesh, vertices=mesh.vertices @ np.asarray(rotation, mesh.vertices.dtype).T)


def _merge(mesh: Mesh, cells: int) -> Mesh:
    """Join the vertices in each cell of a grid. Unlike edge collapses, this cannot lose a visible part."""
    cell = (np.rint(mesh.vertices * cells).astype(np.int64) + cells) @ [1 << 32, 1 << 16, 1]
    _, joined, counts = np.unique(cell, return_inverse=True, return_counts=True)
    centres = np.stack([np.bincount(joined, axis) for axis in mesh.vertices.T], axis=1) / counts[:, None]
    faces = joined[mesh.faces]
    first, second, third = faces.T
    mesh = replace(mesh, faces=faces).with_only((first != second) & (second != third) & (third != first))
    if not len(mesh.faces):
        raise InputError("its faces are too small to see beside the distance between them")
    if cells < GRID:  # stacked surfaces end up as repeated faces
        ordered, firsts = np.unique(np.sort(mesh.faces, axis=1), axis=0, return_index=True)
        mesh = mesh.with_only(firsts) if mesh.paint else replace(mesh, faces=ordered)  # paint follows the corners
    used = np.bincount(mesh.faces.ravel(), minlength=len(centres)) > 0
    faces = (used.cumsum() - 1)[mesh.faces]
    return Mesh(_from_grid(np.rint(centres[used] * GRID)), faces.astype(np.int32), mesh.paint)


def _from_grid(cells: NDArray[np.number]) -> NDArray[np.float32]:
    return cells.astype(np.int16).astype(np.float32) / np.float32(GRID)


def encode_mesh(mesh: Mesh) -> bytes:
    """Store a normalised mesh without loss."""
    index_type = np.uint16 if len(mesh.vertices) <= 1 << 16 else np.int32
    cells = np.rint(mesh.vertices * GRID).astype(np.int16)
    arrays: dict[str, NDArray[Any]] = {"vertices": cells, "faces": mesh.faces.astype(index_type)}
    if paint := mesh.paint:
        arrays["tints"] = paint.tints
    if paint and paint.textures:
        files, ends = np.frombuffer(b"".join(paint.textures), np.uint8), np.cumsum(list(map(len, paint.textures)))
        arrays |= {"texture": paint.texture, "places": paint.places, "textures": files, "texture_ends": ends}
    return tensors.save(arrays)


def decode_mesh(data: bytes) -> Mesh:
    arrays = safetensors.numpy.load(data)
    paint = tinted(arrays["tints"]) if "tints" in arrays else None
    if "textures" in arrays:
        files = np.split(arrays["textures"], arrays["texture_ends"][:-1])
        paint = Paint(arrays["tints"], arrays["texture"], arrays["places"], tuple(map(bytes, files)))
    return Mesh(_from_grid(arrays["vertices"]), arrays["faces"].astype(np.int32), paint)


def is_drawable(data: bytes) -> bool:
    """Whether it is a render mesh that the renderer could draw."""
    try:
        mesh = decode_mesh(data)
        is_shaped = mesh.vertices.shape[1:] == mesh.faces.shape[1:] == (3,)
        is_shaped = is_shaped and (not mesh.paint or fits(mesh.paint, len(mesh.faces)))
        return bool(is_shaped and mesh.faces.min() >= 0 and mesh.faces.max() < len(mesh.vertices))
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
        return False


def sample_surface(mesh: Mesh, count: int) -> NDArray[np.float32]:
    """(count, 3) points spread evenly by area; the same mesh gives the same points."""
    faces, weights = sample_faces(mesh, count)
    return np.einsum("nc,ncd->nd", weights, mesh.vertices[mesh.faces[faces]].astype(np.float64)).astype(np.float32)


def sample_faces(mesh: Mesh, count: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
    """Those points' faces (count,), and the weights (count, 3) of their corners."""
    corners = mesh.vertices[mesh.faces].astype(np.float64)
    sides = corners[:, 1:] - corners[:, :1]
    reach = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).cumsum()
    chosen = np.searchsorted(reach, (np.arange(count) + 0.5) / count * reach[-1])
    return chosen, np.random.default_rng(0).dirichlet(np.ones(3), count)
