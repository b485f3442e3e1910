"""Mesh files as they were saved: from a path, or from memory, to bytes."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.files import PHOTO_SUFFIXES, MeshFile, levels_up
from sketchshape.api.shapes import Mesh
from sketchshape.geometry import archives
from sketchshape.geometry.attachments import Read, find_attachments
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.gltf_container import side_file_names, split_gltf
from sketchshape.geometry.formats.packing import unpacked
from sketchshape.geometry.formats.registry import GLTF_SUFFIXES, MESH_SUFFIXES, UNREAD_SUFFIXES, suffix_of
from sketchshape.geometry.formats.usd import LAYER_SUFFIXES, layer_names


def read_mesh_file(path: Path, photos: bool = False, attached: bool = False, reach: int = 0) -> MeshFile:
    """Read a mesh file with its buffers or layers, from at or below its folder.

    With `attached`, its materials and textures too, which may lie within the folder that is `reach` levels higher.
    """

    spent = room = 0

    def read_side_file(name: str) -> bytes:
        nonlocal spent
        if not _is_within(path, name, 0):
            raise InputError(f"its {part} {name} links outside its folder; copy it there, or export it as one file")
        spent += len(side_file := _read_bytes(beside(path, name), f"its {part} {name}", spent))
        return side_file

    def read_attachment(name: str) -> bytes | None:
        nonlocal room
        with suppress(InputError, ValueError):
            if _is_within(path, name, reach):
                attachment = _read_bytes(beside(path, name), name, limits.MAX_MESH_BYTES - room)
                room -= len(attachment)
                return attachment
        return None

    with naming(path.name):
        check_suffix(path.name, photos)
        data = _read_bytes(path, "it", spent=0)
        spent, part = len(data), "buffer" if suffix_of(path.name) in GLTF_SUFFIXES else "layer"
        file = MeshFile(path.name, data, _side_files(path.name, data, read_side_file))
        room = min(limits.MAX_ATTACHED_BYTES, limits.MAX_MESH_BYTES - spent)
        return replace(file, attachments=find_attachments(file, read_attachment)) if attached else file


def gather_mesh_file(name: str, data: bytes, given: Mapping[str, bytes], photos: bool = False) -> MeshFile:
    """A mesh file from memory, with those of the `given` files that it names."""
    composed = {unicodedata.normalize("NFC", path): its for path, its in given.items()}

    def read(path: str) -> bytes | None:
        return composed.get(unicodedata.normalize("NFC", path))

    with naming(name):
        check_suffix(name, photos)
        file = MeshFile(name, data, _side_files(name, data, read))
        return replace(file, attachments={path: its for path, its in find_attachments(file, read).items() if its})


def beside(path: Path, name: str) -> Path:
    """A file that a mesh names. A Mac may have taken the accents in its name apart."""
    forms = dict.fromkeys([name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))])
    first, *others = (Path(os.path.normpath(path.absolute().parent / form)) for form in forms)
    for place in [first, *others] if others else ():
        with suppress(OSError, ValueError):
            archives.stamp(place)
            return place
    return first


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


def _side_files(name: str, data: bytes, read: Read) -> dict[str, bytes]:
    """A glTF's buffers, or a USD's layers and theirs."""
    if (suffix := suffix_of(name)) not in (*GLTF_SUFFIXES, *LAYER_SUFFIXES):
        return {}
    check_is_model(data := unpacked(name, data))
    is_gltf, found = suffix in GLTF_SUFFIXES, dict[str, bytes]()
    waiting = side_file_names(split_gltf(data)[0]) if is_gltf else layer_names("", data)
    for path in waiting:
        if path not in found and (side_file := read(path)) is not None:
            found[path] = side_file
            if not is_gltf:
                limits.check_limit(len(found), limits.MAX_LAYERS, "layers", "export one .usdz file")
                waiting += layer_names(path, side_file)
    return dict(sorted(found.items()))


def _is_within(path: Path, name: str, reach: int) -> bool:
    """False if its path or a symbolic link leads it out of the folder so many levels above the mesh's."""
    if levels_up(name) > reach:
        return False
    with suppress(OSError):  # reading it will say what is wrong
        place = beside(path, name).resolve()
        return any(place.is_relative_to(beside(path, "../" * levels).resolve()) for levels in {0, reach})
    return True


def _read_bytes(path: Path, subject: str, spent: int) -> bytes:
    try:
        size = archives.stamp(path)[0]
        limits.check_bytes(spent + size)
        with archives.open_file(path) as stream:
            return stream.read(size)
    except OSError as error:
        raise InputError(f"{subject} cannot be read ({error.strerror}); check the path and its permissions") from None
