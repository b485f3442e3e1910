"""From a mesh file's bytes to its triangles, and to their normal form."""

import threading
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.queries import GivenShape
from sketchshape.api.shapes import MILLIMETRES, Axis, Extra, Mesh, Size, Units
from sketchshape.geometry.credits import stated_credit
from sketchshape.geometry.extras.sifting import without_extras
from sketchshape.geometry.files import check_is_model, check_suffix, naming
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.geometry.formats.packing import unpacked
from sketchshape.geometry.formats.registry import read_format
from sketchshape.geometry.formats.scene import Geometry
from sketchshape.geometry.mesh import MAX_PASSING_FACES, bounds, normalise, simplify, turn
from sketchshape.geometry.paint import by_face, is_plain
from sketchshape.geometry.straightening import straightening

_AREA_BATCH = 1 << 8
STILL_UP = np.cos(np.radians(20))  # past this tilt, a format's up axis is no longer believed
_STRAIGHT = np.eye(3)
READING = threading.Lock()  # a small file can unpack to gigabytes, so a server's searches take turns


@dataclass(frozen=True)
class LoadedMesh:
    """A file's normal form, in the file's own axes unless it lay tilted, and what that form loses."""

    mesh: Mesh
    painted: Mesh | None  # the same with its paint, if it has any
    original: Mesh  # as `parse_mesh` gives it
    up: Axis | None  # where the file or its format says
    scale: float  # from the file's numbers to its size
    in_millimetres: bool  # or else the size is in the file's own numbers
    straightening: NDArray[np.floating]  # from the original's axes to the normal form's
    left_out: tuple[Extra, ...]
    credit: dict[str, str]

    @property
    def triangles(self) -> int:
        return len(self.original.faces)

    @property
    def size(self) -> Size:
        return self._sides(self.original.vertices)

    @property
    def straightened(self) -> Size | None:
        """Its size along the normal form's axes, if those are others."""
        return None if self.straightening is _STRAIGHT else self._sides(self.original.vertices @ self.straightening.T)

    @np.errstate(all="ignore")
    def _sides(self, vertices: NDArray[np.floating]) -> Size:
        x, y, z = (
            float(f"{side:.6g}") for side in np.nan_to_num(np.ptp(bounds(vertices), axis=0) * self.scale, posinf=1e308)
        )
        return x, y, z


def load_mesh(file: MeshFile, plate: int | None = None, units: Units | None = None) -> LoadedMesh:
    """`units` are those of a format that has none."""
    geometry = _read(file, plate)
    with naming(file.name), np.errstate(all="ignore"):
        normal, up = normalise(geometry.mesh), geometry.up
        if (rotation := straightening(normal)) is not None:
            normal = normalise(turn(normal, rotation))
            up = up if up and np.abs(np.diag(rotation))[geometry.likely_up[0]] > STILL_UP else None
        return LoadedMesh(
            mesh=normal.bare,
            painted=normal if normal.paint and not is_plain(normal.paint) else None,
            original=geometry.mesh.bare,
            up=up,
            scale=geometry.millimetres or MILLIMETRES[units],
            in_millimetres=bool(geometry.millimetres or units),
            straightening=_STRAIGHT if rotation is None else rotation,
            left_out=geometry.left_out,
            credit=stated_credit(geometry.about),
        )


def read_given_shape(file: MeshFile) -> GivenShape:
    with READING:
        loaded = load_mesh(file)
        mesh = simplify(loaded.painted or loaded.mesh, MAX_PASSING_FACES)
        mesh = replace(mesh, paint=mesh.paint and by_face(mesh.paint))
        return GivenShape(mesh, file.digest, loaded.up, loaded.straightened or loaded.size)


def parse_mesh(file: MeshFile) -> Mesh:
    """The file's triangles in its own axes: float64 vertices, all finite and all in use."""
    return _read(file, None).mesh.bare


def _read(file: MeshFile, plate: int | None) -> Geometry:
    with naming(file.name), np.errstate(all="ignore"):
        check_suffix(file.name)
        check_bytes(len(file.data) + sum(map(len, file.side_files.values())))
        check_is_model(data := unpacked(file.name, file.data))
        return without_extras(_usable_part(read_format(replace(file, data=data), plate)))


def _usable_part(geometry: Geometry) -> Geometry:
    if not len((mesh := geometry.mesh).faces):
        raise InputError("it has no faces; points, lines and animations cannot be searched, so export a surface mesh")
    is_finite = reduce(np.logical_and, np.isfinite(mesh.vertices.T))
    geometry = geometry.with_only(np.logical_and.reduce(is_finite[mesh.faces.T]))
    vertices, faces = geometry.mesh.vertices, geometry.mesh.faces
    if not any(_has_area(vertices[faces[i : i + _AREA_BATCH]]) for i in range(0, len(faces), _AREA_BATCH)):
        raise InputError("none of its faces has finite corners and an area; export it again")
    return geometry


def _has_area(corners: NDArray[np.floating]) -> bool:
    sides = corners[:, 1:] - corners[:, :1]
    sides /= np.abs(sides).max(axis=(1, 2), keepdims=True)  # so that no unit of length overflows
    return bool((np.abs(np.cross(sides[:, 0], sides[:, 1])) > 1e-12).any())
