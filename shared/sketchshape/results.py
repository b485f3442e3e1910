"""What a library hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sketchshape.geometry.mesh import Axis

Status = Literal["added", "updated", "unchanged", "refused", "removed"]
Progress = Callable[[int, int], None]  # told how many steps are done, and how many there are


@dataclass(frozen=True)
class Entry:
    """One shape in a library."""

    id: str
    name: str
    source: str  # the absolute path that it was added from
    digest: str  # of the file's content, geometry side files included
    tags: tuple[str, ...]
    metadata: dict[str, str]
    triangles: int | None
    up: Axis | None  # the file's axis that is shown pointing up; a stored mesh always has one, and a photo none


@dataclass(frozen=True)
class Hit:
    """An entry that a search found, with the camera from which it looks most like the query."""

    id: str
    name: str
    score: float  # higher is better; comparable only within one search
    azimuth: float | None
    elevation: float | None
    tags: tuple[str, ...]
    metadata: dict[str, str]
    roll: float | None = None  # degrees clockwise, by which that camera's picture is turned to lie as the query does
    good: bool | None = None  # whether it is a good match, whatever the others are; None if the model cannot say


@dataclass(frozen=True)
class AddResult:
    """What became of one file."""

    path: str
    status: Status
    id: str | None = None
    triangles: int | None = None
    error: str | None = None
