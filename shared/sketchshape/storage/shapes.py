"""What entries show: a mesh standing one way up, or a photo. Entries of one shape share its stored bytes."""

from dataclasses import dataclass
from typing import Self, cast

from sketchshape.geometry.mesh import UPRIGHT, Axis


@dataclass(frozen=True)
class MeshShape:
    digest: str
    up: Axis
    plate: int | None = None

    @property
    def name(self) -> str:
        return f"{self.digest}.{self.up}" if self.plate is None else f"{self.digest}/{self.plate}.{self.up}"

    @classmethod
    def of_plate(cls, name: str) -> Self:
        digest, plate, up = name.replace("/", ".").split(".")
        return cls(digest, cast(Axis, up), int(plate))


@dataclass(frozen=True)
class PhotoShape:
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}.photo"


Shape = MeshShape | PhotoShape


def possible_shapes(digest: str) -> list[Shape]:
    """But for a project's plates."""
    return [*(MeshShape(digest, up) for up in UPRIGHT), PhotoShape(digest)]
