"""The JSON document and the buffers of a .gltf or .glb file."""

import base64
import json
import posixpath
import re
import struct
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from sketchshape.api.errors import InputError
from sketchshape.geometry.formats.limits import CUT_SHORT

Json = dict[str, Any]

_URL_OR_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|/", re.IGNORECASE)


def split_gltf(data: bytes) -> tuple[Json, memoryview]:
    """The document, and the binary chunk if there is one."""
    binary = memoryview(b"")
    if data.startswith(b"glTF"):
        if len(data) < 20 or len(data) < struct.unpack_from("<I", data, 8)[0]:
            raise InputError(CUT_SHORT)
        version, _, text_size = struct.unpack_from("<III", data, 4)
        _check_version(version)
        data, binary = data[20 : 20 + text_size], memoryview(data)[28 + text_size :]
    document = json.loads(data.decode("utf-8-sig", "replace").rstrip("\0"))
    _check_version(document.get("asset", {}).get("version", 2))
    if isinstance(document.get("meshes"), dict):
        _check_version(1)
    return document, binary


def _check_version(version: object) -> None:
    if str(version).split(".")[0] != "2":
        raise InputError(f"it is glTF version {version}; export it as glTF 2")


def side_file_names(document: Json) -> list[str]:
    """The decoded relative paths of the buffers that are kept in other files."""
    uris = [buffer.get("uri", "data:") for buffer in document.get("buffers", [])]
    return sorted({_relative_path(uri) for uri in uris if not uri.startswith("data:")})


def read_buffer(buffer: Json, binary: memoryview, side_files: Mapping[str, bytes]) -> memoryview:
    uri = buffer.get("uri")
    if uri is None:
        data = binary
    elif uri.startswith("data:"):
        data = memoryview(base64.b64decode(uri.partition(",")[2]))
    elif (name := _relative_path(uri)) in side_files:
        data = memoryview(side_files[name])
    else:
        raise InputError(f"its buffer {name} is missing; supply it too, or export one .glb file")
    if len(data) < buffer.get("byteLength", 0):
        raise InputError(CUT_SHORT)
    return data


def _relative_path(uri: str) -> str:
    path = posixpath.normpath(unquote(uri).replace("\\", "/"))
    if _URL_OR_ABSOLUTE.match(path) or path.split("/")[0] == "..":
        raise InputError(f"its buffer {uri} is outside its folder; move it there, or export one .glb file")
    return path
