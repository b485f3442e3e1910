"""What entries show: a mesh standing one way up, or a photo. Entries of one shape share its stored bytes."""

from dataclasses import dataclass

from sketchshape.geometry.mesh import UPRIGHT, Axis


@dataclass(frozen=True)
class MeshShape:
    digest: str
    up: Axis

    @property
    def name(self) -> str:
        return f"{self.digest}.{self.up}"


@dataclass(frozen=True)
class PhotoShape:
    digest: str

    @property
    def name(self) -> str:
        return f"{self.digest}.photo"


Shape = MeshShape | PhotoShape


def possible_shapes(digest: str) -> list[Shape]:
    return [*(MeshShape(digest, up) for up in UPRIGHT), PhotoShape(digest)]
