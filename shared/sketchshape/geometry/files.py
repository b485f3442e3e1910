"""Mesh files as they were saved: from a path, or from memory, to bytes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.files import PHOTO_SUFFIXES, MeshFile
from sketchshape.api.shapes import Mesh
from sketchshape.geometry import archives
from sketchshape.geometry.attachments import find_attachments
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.gltf_container import side_file_names, split_gltf
from sketchshape.geometry.formats.registry import GLTF_SUFFIXES, MESH_SUFFIXES, UNREAD_SUFFIXES, suffix_of


def read_mesh_file(path: Path, photos: bool = False, attached: bool = False) -> MeshFile:
    """Read a mesh file and a glTF's buffers, and with `attached` its materials, from at or below its folder."""
    room = limits.MAX_ATTACHED_BYTES

    def read_attachment(name: str) -> bytes | None:
        nonlocal room
        with suppress(InputError, ValueError):
            if _is_beside(path, name):
                attachment = _read_bytes(path.parent / name, name, limits.MAX_MESH_BYTES - room)
                room -= len(attachment)
                return attachment
        return None

    with naming(path.name):
        check_suffix(path.name, photos)
        data = _read_bytes(path, "it", spent=0)
        side_files, spent = {}, len(data)
        for name in _buffer_names(path.name, data):
            if not _is_beside(path, name):
                raise InputError(f"its buffer {name} links outside its folder; copy it there, or export one .glb file")
            side_files[name] = _read_bytes(path.parent / name, f"its buffer {name}", spent)
            spent += len(side_files[name])
        room = min(room, limits.MAX_MESH_BYTES - spent)
        attachments = find_attachments(path.name, data, read_attachment) if attached else {}
        return MeshFile(path.name, data, side_files, attachments)


def gather_mesh_file(name: str, data: bytes, beside: Mapping[str, bytes], photos: bool = False) -> MeshFile:
    """A mesh file from memory, with those of the files `beside` it that it names."""
    with naming(name):
        check_suffix(name, photos)
        side_files = {side: beside[side] for side in _buffer_names(name, data) if side in beside}
        attachments = {path: found for path, found in find_attachments(name, data, beside.get).items() if found}
        return MeshFile(name, data, side_files, attachments)


def as_ply(mesh: Mesh) -> MeshFile:
    """With the tint of each face's first corner."""
    colours = "property uchar red\nproperty uchar green\nproperty uchar blue\n" * bool(mesh.paint)
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(mesh.vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.faces)}\nproperty list int int vertex_indices\n{colours}end_header\n"
    )
    faces = np.insert(mesh.faces, 0, 3, axis=1).astype("<i4", order="C").view(np.uint8)
    rows = np.hstack([faces, mesh.paint.tints[:, 0]]) if mesh.paint else faces
    return MeshFile("mesh.ply", header.encode() + mesh.vertices.astype("<f4").tobytes() + rows.tobytes())


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn whatever a reader raises on a bad file into an InputError that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except ImportError:
        raise
    except MemoryError:
        raise InputError(f"{name}: it does not fit in memory; export a simpler model") from None
    except Exception as error:  # damaged data can fail anywhere in Draco, zlib or expat
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or "inconsistent data"
        kind = suffix_of(name)[1:].upper()
        raise InputError(f"{name}: it is not a valid {kind} file ({cause[:120]}); export it again") from error


def suffixes(photos: bool) -> list[str]:
    return sorted(MESH_SUFFIXES) + (sorted(PHOTO_SUFFIXES) if photos else [])


def check_suffix(name: str, photos: bool = False) -> None:
    if not photos and suffix_of(name) in PHOTO_SUFFIXES:
        raise InputError("it is a picture, not a model; to find photos by sketch, add them with --model edgemac")
    if archives.is_archive(name):
        raise InputError(f"it is an archive; give one of the models in it, as in {name}/chair.stl")
    if suffix_of(name) not in (known := suffixes(photos)):
        way_out = UNREAD_SUFFIXES.get(suffix_of(name), f"convert it to one of {', '.join(known)}")
        raise InputError(f"its format is not supported; {way_out}")


def check_is_model(data: bytes) -> None:
    start = data[:256].lstrip().lower()
    if not data:
        raise InputError("it is empty; copy or export it again")
    if start.startswith(b"version https://git-lfs"):
        raise InputError('it is a Git LFS pointer, not a model; run "git lfs pull"')
    if start.startswith((b"<!doctype html", b"<html")):
        raise InputError("it is an HTML web page, not a model; download it again")


def _buffer_names(name: str, data: bytes) -> list[str]:
    if suffix_of(name) not in GLTF_SUFFIXES:
        return []
    check_is_model(data)
    return side_file_names(split_gltf(data)[0])


def _is_beside(path: Path, name: str) -> bool:
    """False if a symbolic link leads it out of the folder."""
    with suppress(OSError):  # reading it will say what is wrong
        return (path.parent / name).resolve().is_relative_to(path.parent.resolve())
    return True


def _read_bytes(path: Path, subject: str, spent: int) -> bytes:
    try:
        size = archives.stamp(path)[0]
        limits.check_bytes(spent + size)
        with archives.open_file(path) as stream:
            return stream.read(size)
    except OSError as error:
        raise InputError(f"{subject} cannot be read ({error.strerror}); check the path and its permissions") from None
