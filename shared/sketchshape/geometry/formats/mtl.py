"""An OBJ's materials."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass

from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.paint import UNPAINTED

MAP_OPTIONS = re.compile(r"^(?:-(?:type|imfchan)\s+\S+\s+|-\w+\s+(?:(?:[-+.\d]+|on|off)\s+)+)*")
_STATEMENT = re.compile(rb"(?im)(?:^(?:\xef\xbb\xbf)?|\r)[ \t]*(newmtl|Kd|map_Kd)[ \t]+([^\r\n]{1,1000})")


@dataclass
class Material:
    colour: tuple[float, ...] = (UNPAINTED / 255,) * 3
    texture: str = ""  # as it is named
    folder: str = ""  # of the library that names it


def read_materials(textures: Textures) -> dict[bytes, Material]:
    """By name, of all libraries beside the mesh."""
    materials, current = {}, Material()
    for path, library in textures.attachments.items():
        for keyword, value in _STATEMENT.findall(library) if library and path.lower().endswith(".mtl") else ():
            if keyword.lower() == b"newmtl":
                current = materials[value.strip()] = Material(folder=posixpath.dirname(path))
            elif keyword.lower() == b"map_kd":
                current.texture = MAP_OPTIONS.sub("", value.decode(errors="replace").strip())
            elif numbers := value.partition(b"#")[0].replace(b",", b".").split():
                with suppress(ValueError):  # such as a spectrum
                    current.colour = tuple(map(float, numbers * 3))[:3]
    return materials
