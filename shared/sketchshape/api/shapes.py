"""What entries show: a mesh standing one way up, or a photo. Entries of one shape share its stored bytes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Size = tuple[float, float, float]  # the sides of the bounds, along a file's own X, Y and Z
Units = Literal["mm", "cm", "m", "in", "ft"]
MILLIMETRES: dict[Units | None, float] = {None: 1, "mm": 1, "cm": 10, "m": 1000, "in": 25.4, "ft": 304.8}


@dataclass(frozen=True)
class Mesh:
    """Triangles of any winding."""

    vertices: NDArray[np.floating]  # (N, 3)
    faces: NDArray[np.integer]  # (F, 3)


def as_size(sides: Iterable[float]) -> Size | None:
    """None for no sides."""
    return cast(Size, tuple(sides)) or None


@dataclass(frozen=True)
class MeshShape:
    digest: str
    up: Axis
    plate: int | None = None

    @property
    def name(self) -> str:
        return f"{self.digest}.{self.up}" if self.plate is None else f"{self.digest}/{self.plate}.{self.up}"


@dataclass(frozen=True)
class PhotoShape:
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}.photo"


Shape = MeshShape | PhotoShape


def shape_called(name: str) -> Shape:
    content, _, up = name.partition(".")
    digest, _, plate = content.partition("/")
    return PhotoShape(digest) if up == "photo" else MeshShape(digest, cast(Axis, up), int(plate) if plate else None)


def possible_shapes(digest: str) -> list[Shape]:
    """But for a project's plates."""
    return [*(MeshShape(digest, up) for up in get_args(Axis)), PhotoShape(digest)]
