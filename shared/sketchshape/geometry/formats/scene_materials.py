"""The colours of an FBX or COLLADA scene, as Assimp gives them."""

import base64
import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Paint
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.paint import levels, textured, tinted, upside_down

DIFFUSE, BASE_COLOUR = 1, 12  # Assimp's kinds of texture
# A picture's name, and then its content if that is inside the file: in a binary FBX, or in a text one.
_PICTURE = re.compile(
    rb'RelativeFilename(?:S....|:\s*")([^"\x00-\x1f]{1,1000}?\.\w{3,4})(?!\w)'
    rb'(?:(?!RelativeFilename).){0,100}?Content(?:R(....)|:[\s,]*+((?:"[^"]*+"[\s,]*+)++))',
    re.DOTALL,
)


class SceneMaterials:
    def __init__(self, materials: list[dict[str, Any]], textures: Textures, fbx: bytes) -> None:
        self._materials, self._textures, self._fbx = materials, textures, fbx
        self._inside: dict[str, bytes] | None = None

    @unless_damaged
    def paint(self, part: Any, faces: NDArray[np.integer]) -> Paint | None:
        """A texture takes a colour's place. So do the vertices' colours, unless they are all black or white."""
        material = self._materials[part.material_index]
        names = [name for kind in (BASE_COLOUR, DIFFUSE) for name in material["TEXTURES"].get(kind, ())]
        if names and part.texcoords and (picture := self._picture(names[0])):
            places = np.array(part.texcoords[0]).reshape(part.num_vertices, -1)[:, :2]
            shift, scale, _ = np.split(np.array(material.get("UVTRANSFORM_BASE", (0, 0, 1, 1, 0))), [2, 4])
            return textured(len(faces), 1, [picture], upside_down(places * scale + shift)[faces])
        if part.colors:
            colours = levels(np.array(part.colors[0]).reshape(part.num_vertices, -1)[:, :3])
            if colours.any() and colours.min() < 255:
                return tinted(colours[faces])
        colour = levels(material["COLOR_DIFFUSE"][:3])
        return None if names and colour.min() == 255 else tinted(colour, len(faces))

    def _picture(self, name: str) -> bytes | None:
        if self._inside is None:
            self._inside = dict(_pictures_inside(self._fbx))
        inside = self._inside.get(PureWindowsPath(name).name)
        return self._textures.of(inside) or self._textures.named(name) or self._textures.named(unquote(name))


def _pictures_inside(fbx: bytes) -> Iterator[tuple[str, bytes]]:
    """Assimp's binding does not give them."""
    for found in _PICTURE.finditer(fbx):
        name, length, text = found.groups()
        if text:
            data = b"".join(map(base64.b64decode, text.split(b'"')[1::2]))
        else:
            data = fbx[found.end() : found.end() + int.from_bytes(length, "little")]
        if data:
            yield PureWindowsPath(name.decode(errors="replace")).name, data
