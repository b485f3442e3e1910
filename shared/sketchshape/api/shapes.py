"""What entries show: a mesh standing one way up, or a photo. Entries of one shape share its stored bytes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Size = tuple[float, float, float]  # the sides of the bounds, along a file's own X, Y and Z
Colour = Literal["red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "white", "grey", "black"]
Units = Literal["mm", "cm", "m", "in", "ft"]
# What a file may hold besides its model. Negative parts are cut out of it, unless it is not watertight.
Extra = Literal[
    "hidden parts", "collision meshes", "levels of detail", "specks", "supports", "floor",
    "slicer modifiers", "negative parts", "uncut negative parts",
]  # fmt: skip
MILLIMETRES: dict[Units | None, float] = {None: 1, "mm": 1, "cm": 10, "m": 1000, "in": 25.4, "ft": 304.8}


@dataclass(frozen=True)
class Paint:
    """A mesh's base colours. A point's colour is its tint, times its texture's colour if its face has one."""

    tints: NDArray[np.uint8]  # (F, 3, 3): each corner's red, green and blue, in sRGB
    texture: NDArray[np.int16]  # (F,): which one, or -1 for none
    places: NDArray[np.float32]  # (F, 3, 2): each corner's in that, rightwards and down. It repeats beyond 0 and 1.
    textures: tuple[bytes, ...] = ()  # small PNG files

    def of(self, faces: NDArray[np.integer] | NDArray[np.bool_]) -> "Paint":
        return Paint(self.tints[faces], self.texture[faces], self.places[faces], self.textures)


@dataclass(frozen=True)
class Mesh:
    """Triangles of any winding."""

    vertices: NDArray[np.floating]  # (N, 3)
    faces: NDArray[np.integer]  # (F, 3)
    paint: Paint | None = None

    def with_only(self, faces: NDArray[np.integer] | NDArray[np.bool_]) -> "Mesh":
        return Mesh(self.vertices, self.faces[faces], self.paint and self.paint.of(faces))

    @property
    def bare(self) -> "Mesh":
        return Mesh(self.vertices, self.faces)


def as_size(sides: Iterable[float]) -> Size | None:
    """None for no sides."""
    return cast(Size, tuple(sides)) or None


@dataclass(frozen=True)
class MeshShape:
    digest: str
    up: Axis
    plate: int | None = None
    paint: str = ""  # its hash, as one file may come with different textures

    @property
    def name(self) -> str:
        which = f"{self.plate or ''}{self.paint and '-'}{self.paint}"
        return f"{self.digest}{which and '/'}{which}.{self.up}"


@dataclass(frozen=True)
class PhotoShape:
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}.photo"


Shape = MeshShape | PhotoShape


def shape_called(name: str) -> Shape:
    content, _, up = name.partition(".")
    digest, _, which = content.partition("/")
    plate, _, paint = which.partition("-")
    if up == "photo":
        return PhotoShape(digest)
    return MeshShape(digest, cast(Axis, up), int(plate) if plate else None, paint)


def possible_shapes(digest: str) -> list[Shape]:
    """But for a project's plates, and painted ones."""
    return [*(MeshShape(digest, up) for up in get_args(Axis)), PhotoShape(digest)]
