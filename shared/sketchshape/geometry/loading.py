"""From a mesh file's bytes to its triangles, and to their normal form."""

import threading
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.queries import GivenShape
from sketchshape.api.shapes import MILLIMETRES, Axis, Mesh, Size, Units
from sketchshape.geometry.files import check_is_model, check_suffix, naming
from sketchshape.geometry.floors import without_floor
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.geometry.formats.registry import read_format
from sketchshape.geometry.formats.scene import Geometry
from sketchshape.geometry.mesh import MAX_PASSING_FACES, normalise, simplify
from sketchshape.geometry.paint import by_face, is_plain

_AREA_BATCH = 1 << 14
_READING = threading.Lock()  # a small file can unpack to gigabytes, so a server's searches take turns


@dataclass(frozen=True)
class LoadedMesh:
    """A file's normal form, in the file's own axes, and what that form loses."""

    mesh: Mesh
    painted: Mesh | None  # the same with its paint, if it has any
    original: Mesh  # as `parse_mesh` gives it
    up: Axis | None  # where the file or its format says
    size: Size
    in_millimetres: bool  # or else the size is in the file's own numbers

    @property
    def triangles(self) -> int:
        return len(self.original.faces)


def load_mesh(file: MeshFile, plate: int | None = None, units: Units | None = None) -> LoadedMesh:
    """`units` are those of a format that has none."""
    geometry = _read(file, plate)
    with naming(file.name), np.errstate(all="ignore"):
        sides = np.ptp(geometry.mesh.vertices, axis=0) * (geometry.millimetres or MILLIMETRES[units])
        x, y, z = (float(f"{side:.6g}") for side in np.nan_to_num(sides, posinf=1e308))
        is_measured = bool(geometry.millimetres or units)
        normal = normalise(geometry.mesh)
        painted = normal if normal.paint and not is_plain(normal.paint) else None
        return LoadedMesh(normal.bare, painted, geometry.mesh.bare, geometry.up, (x, y, z), is_measured)


def read_given_shape(file: MeshFile) -> GivenShape:
    with _READING:
        loaded = load_mesh(file)
        mesh = simplify(loaded.painted or loaded.mesh, MAX_PASSING_FACES)
        return GivenShape(replace(mesh, paint=mesh.paint and by_face(mesh.paint)), file.digest, loaded.up, loaded.size)


def parse_mesh(file: MeshFile) -> Mesh:
    """The file's triangles in its own axes: float64 vertices, all finite and all in use."""
    return _read(file, None).mesh.bare


def _read(file: MeshFile, plate: int | None) -> Geometry:
    with naming(file.name), np.errstate(all="ignore"):
        check_suffix(file.name)
        check_bytes(len(file.data) + sum(map(len, file.side_files.values())))
        check_is_model(file.data)
        geometry = read_format(file, plate)
        mesh = _usable_part(geometry.mesh)
        if len((rest := without_floor(mesh, geometry.up)).faces) < len(mesh.faces):
            mesh = _usable_part(rest)
        return replace(geometry, mesh=mesh)


def _usable_part(mesh: Mesh) -> Mesh:
    if not len(mesh.faces):
        raise InputError("it has no faces; points, lines and animations cannot be searched, so export a surface mesh")
    mesh = mesh.with_only(np.isfinite(mesh.vertices).all(axis=1)[mesh.faces].all(axis=1))
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.faces] = True
    vertices, faces = mesh.vertices[used].astype(np.float64, copy=False), (used.cumsum() - 1)[mesh.faces]
    if not any(_has_area(vertices[faces[i : i + _AREA_BATCH]]) for i in range(0, len(faces), _AREA_BATCH)):
        raise InputError("none of its faces has finite corners and an area; export it again")
    return Mesh(vertices, faces, mesh.paint)


def _has_area(corners: NDArray[np.floating]) -> bool:
    sides = corners[:, 1:] - corners[:, :1]
    sides /= np.abs(sides).max(axis=(1, 2), keepdims=True)  # so that no unit of length overflows
    return bool((np.abs(np.cross(sides[:, 0], sides[:, 1])) > 1e-12).any())
