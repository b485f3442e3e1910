"""A 3MF's colours: base materials, and the colour and texture groups of its materials extension."""

from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from sketchshape.api.shapes import Paint
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.paint import UNPAINTED, textured, tinted, upside_down

NONE = -1


class Coat:
    """Which group, and which of its members, an object's triangles name."""

    def __init__(self, attributes: Mapping[str, str] | None = None) -> None:
        self.group, self.member = (_number((attributes or {}).get(name)) for name in ("pid", "pindex"))
        self.own = array("i")  # for each triangle that differs: its number, a group, and a member for each corner

    def take(self, triangle: int, attributes: Mapping[str, str]) -> None:
        group, first = _number(attributes.get("pid")), attributes["p1"]
        members = (_number(attributes.get(corner, first)) for corner in ("p1", "p2", "p3"))
        self.own.extend((triangle, self.group if group == NONE else group, *members))


@dataclass
class _Group:
    texture: int = NONE  # with one, its members are places in that, and otherwise colours
    members: "array[float]" = field(default_factory=lambda: array("f"))


class Materials:
    """Those that one part of a package defines."""

    ELEMENTS = frozenset({"basematerials", "base", "colorgroup", "color", "texture2d", "texture2dgroup", "tex2coord"})

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read, self._current = read, _Group()
        self._groups: dict[int, _Group] = {}
        self._paths: dict[int, str] = {}

    def take(self, element: str, attributes: Mapping[str, str]) -> None:
        if element == "texture2d":
            self._paths[_number(attributes.get("id"))] = attributes.get("path", "")
        elif element in ("base", "color", "tex2coord"):
            self._current.members.extend(_member(element, attributes))
        else:
            self._current = self._groups[_number(attributes.get("id"))] = _Group(_number(attributes.get("texid")))

    @unless_damaged
    def paint(self, coat: Coat, faces: int, textures: Textures) -> Paint | None:
        if not self._groups or (coat.group == NONE and not coat.own):
            return None
        named, own = np.tile([coat.group, *[coat.member] * 3], (faces, 1)), np.reshape(coat.own, (-1, 5))
        named[own[:, 0].astype(int)] = own[:, 1:]
        tints, which = np.full((faces, 3, 3), UNPAINTED, np.uint8), np.full(faces, NONE)
        places, pictures = np.zeros((faces, 3, 2), np.float32), list[bytes]()
        for number in set(np.unique(named[:, 0]).tolist()) & self._groups.keys():
            group, chosen = self._groups[number], named[:, 0] == number
            members = np.reshape(group.members, (-1, 3))[named[chosen, 1:]]
            if group.texture == NONE:
                tints[chosen] = members
            elif picture := textures.of(self._read(self._paths[group.texture])):
                tints[chosen], which[chosen], places[chosen] = 255, len(pictures), upside_down(members[..., :2])
                pictures.append(picture)
        return textured(faces, tints / np.float32(255), pictures, places, which) if pictures else tinted(tints)


def _member(element: str, attributes: Mapping[str, str]) -> tuple[float, ...]:
    with suppress(KeyError, ValueError):
        if element == "tex2coord":
            return float(attributes["u"]), float(attributes["v"]), 0
        red, green, blue = bytes.fromhex(attributes["displaycolor" if element == "base" else "color"][1:7])
        return red, green, blue
    return (UNPAINTED,) * 3


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else NONE
