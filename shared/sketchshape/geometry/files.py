"""Mesh files: from a path to bytes, and from bytes to triangles."""

import hashlib
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import InputError
from sketchshape.geometry.formats.gltf_container import side_file_names, split_gltf
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.geometry.formats.obj import read_obj
from sketchshape.geometry.formats.off import read_off
from sketchshape.geometry.formats.ply import read_ply
from sketchshape.geometry.formats.threemf import read_3mf
from sketchshape.geometry.mesh import Axis, Mesh, normalise
from sketchshape.sketches.photos import PHOTO_SUFFIXES

MESH_SUFFIXES = frozenset({".obj", ".off", ".ply", ".stl", ".gltf", ".glb", ".3mf"})

_UP_BY_SPECIFICATION: dict[str, Axis] = {".gltf": "y", ".glb": "y", ".3mf": "z"}
_AREA_BATCH = 1 << 14


@dataclass(frozen=True)
class MeshFile:
    """A mesh as it was saved: everything that its geometry is read from. Where photos are taken, it may be one."""

    name: str  # the base name, whose suffix gives the format
    data: bytes = field(repr=False)
    side_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # by relative path

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the data or, with side files, of a list of the hashes of all parts."""
        if not self.side_files:
            return hashlib.sha256(self.data).hexdigest()
        whole = hashlib.sha256(b"sketchshape mesh with side files\0" + hashlib.sha256(self.data).digest())
        for name, data in sorted(self.side_files.items()):
            whole.update(hashlib.sha256(name.encode(errors="surrogatepass")).digest())
            whole.update(hashlib.sha256(data).digest())
        return whole.hexdigest()

    @property
    def up(self) -> Axis | None:
        """The up axis, where the format's specification fixes one."""
        return _UP_BY_SPECIFICATION.get(_suffix(self.name))


def read_mesh_file(path: Path, photos: bool = False) -> MeshFile:
    """Read a mesh file, and a glTF's buffers from at or below its folder."""
    with _naming(path.name):
        check_suffix(path.name, photos)
        data = _read_bytes(path, "it", spent=0)
        side_files, spent = {}, len(data)
        for name in _buffer_names(path.name, data):
            _check_beside(path, name)
            side_files[name] = _read_bytes(path.parent / name, f"its buffer {name}", spent)
            spent += len(side_files[name])
        return MeshFile(path.name, data, side_files)


def gather_mesh_file(name: str, data: bytes, beside: Mapping[str, bytes], photos: bool = False) -> MeshFile:
    """A mesh file from memory, with those of the files `beside` it that hold its geometry."""
    with _naming(name):
        check_suffix(name, photos)
        return MeshFile(name, data, {side: beside[side] for side in _buffer_names(name, data) if side in beside})


def _buffer_names(name: str, data: bytes) -> list[str]:
    if _suffix(name) not in (".gltf", ".glb"):
        return []
    _check_is_model(data)
    return side_file_names(split_gltf(data)[0])


def load_mesh(file: MeshFile) -> tuple[Mesh, int]:
    """The normal form in the file's own axes, and the number of triangles in the file."""
    mesh = parse_mesh(file)
    with _naming(file.name):
        return normalise(mesh), len(mesh.faces)


def as_ply(mesh: Mesh) -> MeshFile:
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(mesh.vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.faces)}\nproperty list int int vertex_indices\nend_header\n"
    )
    faces = np.insert(mesh.faces, 0, 3, axis=1).astype("<i4")
    return MeshFile("mesh.ply", header.encode() + mesh.vertices.astype("<f4").tobytes() + faces.tobytes())


def parse_mesh(file: MeshFile) -> Mesh:
    """The file's triangles in its own axes: float64 vertices, all finite and all in use."""
    with _naming(file.name), np.errstate(all="ignore"):
        check_suffix(file.name)
        check_bytes(len(file.data) + sum(map(len, file.side_files.values())))
        _check_is_model(file.data)
        return _usable_part(_read_format(file))


def _read_format(file: MeshFile) -> Mesh:
    # These two are imported late because trimesh takes a second to load.
    match _suffix(file.name):
        case ".stl":
            from sketchshape.geometry.formats.stl import read_stl

            return read_stl(file.data)
        case ".gltf" | ".glb":
            from sketchshape.geometry.formats.gltf import read_gltf

            return read_gltf(file.data, file.side_files)
        case suffix:
            return {".obj": read_obj, ".off": read_off, ".ply": read_ply, ".3mf": read_3mf}[suffix](file.data)


def _usable_part(mesh: Mesh) -> Mesh:
    if not len(mesh.faces):
        raise InputError("it has no faces; points and lines cannot be searched, so export a surface mesh")
    faces = mesh.faces[np.isfinite(mesh.vertices).all(axis=1)[mesh.faces].all(axis=1)]
    used = np.zeros(len(mesh.vertices), bool)
    used[faces] = True
    vertices, faces = mesh.vertices[used].astype(np.float64, copy=False), (used.cumsum() - 1)[faces]
    if not any(_has_area(vertices[faces[i : i + _AREA_BATCH]]) for i in range(0, len(faces), _AREA_BATCH)):
        raise InputError("none of its faces has finite corners and an area; export it again")
    return Mesh(vertices, faces)


def _has_area(corners: NDArray[np.floating]) -> bool:
    sides = corners[:, 1:] - corners[:, :1]
    sides /= np.abs(sides).max(axis=(1, 2), keepdims=True)  # so that no unit of length overflows
    return bool((np.abs(np.cross(sides[:, 0], sides[:, 1])) > 1e-12).any())


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn whatever a reader raises on a bad file into an InputError that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ImportError:
        raise
    except MemoryError:
        raise InputError(f"{name}: it does not fit in memory; export a simpler model") from None
    except Exception as error:  # damaged data can fail anywhere in trimesh, Draco, zlib or expat
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or "inconsistent data"
        kind = _suffix(name)[1:].upper()
        raise InputError(f"{name}: it is not a valid {kind} file ({cause[:120]}); export it again") from error


def _suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if "." in name else ""


def suffixes(photos: bool) -> list[str]:
    return sorted(MESH_SUFFIXES) + (sorted(PHOTO_SUFFIXES) if photos else [])


def check_suffix(name: str, photos: bool = False) -> None:
    if not photos and _suffix(name) in PHOTO_SUFFIXES:
        raise InputError("it is a picture, not a model; to find photos by sketch, add them with --model edgemac")
    if _suffix(name) not in (known := suffixes(photos)):
        raise InputError(f"its format is not supported; convert it to one of {', '.join(known)}")


def _check_is_model(data: bytes) -> None:
    start = data[:256].lstrip().lower()
    if not data:
        raise InputError("it is empty; copy or export it again")
    if start.startswith(b"version https://git-lfs"):
        raise InputError('it is a Git LFS pointer, not a model; run "git lfs pull"')
    if start.startswith((b"<!doctype html", b"<html")):
        raise InputError("it is an HTML web page, not a model; download it again")


def _check_beside(path: Path, name: str) -> None:
    """Refuse a buffer that a symbolic link leads out of the folder."""
    with suppress(OSError):  # reading it will say what is wrong
        if not (path.parent / name).resolve().is_relative_to(path.parent.resolve()):
            raise InputError(f"its buffer {name} links outside its folder; copy it there, or export one .glb file")


def _read_bytes(path: Path, subject: str, spent: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{subject} is not a regular file; check the path")
        check_bytes(spent + status.st_size)
        with path.open("rb") as stream:
            return stream.read(status.st_size)
    except OSError as error:
        raise InputError(f"{subject} cannot be read ({error.strerror}); check the path and its permissions") from None
