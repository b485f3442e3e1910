"""The materials and textures that a mesh file names. They give its paint, and are kept for downloads."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from sketchshape.api.files import MeshFile
from sketchshape.geometry.formats.gltf_container import split_gltf
from sketchshape.geometry.formats.limits import MAX_ATTACHMENTS
from sketchshape.geometry.formats.mtl import MAP_OPTIONS
from sketchshape.geometry.formats.packing import unpacked
from sketchshape.geometry.formats.ply import MAX_HEADER_BYTES, TEXTURE_FILE
from sketchshape.geometry.formats.registry import GLTF_SUFFIXES, UNPAINTED_SUFFIXES, suffix_of
from sketchshape.geometry.formats.textures import attachment_paths
from sketchshape.geometry.formats.usd import LAYER_SUFFIXES, asset_paths

_KINDS = "mtl avif bmp dds exr gif hdr jpeg jpg ktx ktx2 png psd tga tif tiff webp"
ATTACHMENT_SUFFIXES = frozenset(f".{kind}" for kind in _KINDS.split())

_LIBRARY = re.compile(rb"mtllib[ \t]+([^\r\n]{1,1000})")
_MAP = re.compile(rb"(?im)^[ \t]*(?:map_\w+|bump|disp|decal|refl|norm)[ \t]+([^\r\n]{1,1000})")
_COLLADA_IMAGE = re.compile(rb"<(?:init_from|ref)>\s*([^<]{1,1000})<")
_FBX_IMAGE = re.compile(rb'RelativeFilename(?:S....|:\s*")([^"\x00-\x1f]{1,1000}\.\w{3,4})', re.DOTALL)

Read = Callable[[str], bytes | None]  # a file by its path from the mesh's folder, if it is there


def find_attachments(file: MeshFile, read: Read) -> dict[str, bytes | None]:
    """By relative path. None stands for one that is named and is not there, which a later sync may find."""
    found: dict[str, bytes | None] = {}

    def take(references: Iterable[str], folder: str = "") -> None:
        for reference in references:
            for path in attachment_paths(folder, reference):
                if suffix_of(path) in ATTACHMENT_SUFFIXES and path not in found and len(found) < MAX_ATTACHMENTS:
                    found[path] = read(path)
                if found.get(path):
                    break

    if (suffix := suffix_of(file.name)) not in UNPAINTED_SUFFIXES:
        take(_references(suffix, unpacked(file.name, file.data)))
    for path, layer in file.side_files.items() if suffix in LAYER_SUFFIXES else ():
        take(asset_paths(layer), posixpath.dirname(path))
    for path, library in list(found.items()):
        if library and suffix_of(path) == ".mtl":
            take((MAP_OPTIONS.sub("", line) for line in _texts(_MAP, library)), posixpath.dirname(path))
    return dict(sorted(found.items()))


def _references(suffix: str, data: bytes) -> Iterable[str]:
    if suffix == ".obj":  # a name may hold spaces, and a line several names
        return (name for line in _texts(_LIBRARY, data) for name in re.split(r"(?i)(?<=\.mtl)\s+", line))
    if suffix in GLTF_SUFFIXES:
        uris = (str(image.get("uri", "data:")) for image in split_gltf(data)[0].get("images", []))
        return (unquote(uri) for uri in uris if not uri.startswith("data:"))
    if suffix == ".ply":
        return _texts(TEXTURE_FILE, data[:MAX_HEADER_BYTES])
    if suffix in LAYER_SUFFIXES:
        return asset_paths(data)
    if suffix == ".dae":
        return map(unquote, _texts(_COLLADA_IMAGE, data))
    return _texts(_FBX_IMAGE, data) if suffix == ".fbx" else ()


def _texts(pattern: re.Pattern[bytes], data: bytes) -> Iterator[str]:
    return (match[1].decode(errors="replace").strip() for match in pattern.finditer(data))
