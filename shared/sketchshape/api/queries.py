"""What can be asked of a library. An instance that exists is valid."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sketchshape.api import limits
from sketchshape.api.errors import InputError
from sketchshape.api.filters import Filter
from sketchshape.api.options import Match, Mode, Style
from sketchshape.api.shapes import Axis, Mesh, Size


@dataclass(frozen=True)
class Drawing:
    """A sketch that is in normal form already, and is not redrawn a second time."""

    picture: NDArray[np.uint8]


@dataclass(frozen=True)
class NormalPhoto:
    picture: NDArray[np.uint8]


@dataclass(frozen=True)
class StoredShape:
    id: str

    def __post_init__(self) -> None:
        limits.check_id(self.id)


@dataclass(frozen=True)
class GivenShape:
    """A mesh file that need not be in the library."""

    mesh: Mesh  # normalised, in the file's own axes
    digest: str
    up: Axis | None
    size: Size | None = None

    def __post_init__(self) -> None:
        limits.check_up(self.up or "auto")
        if not re.fullmatch("[0-9a-f]{64}", self.digest):
            raise InputError("a mesh's digest must be 64 hex digits")
        if self.size is not None and not (len(self.size) == 3 and 0 < max(self.size) < math.inf):
            raise InputError("a mesh's size must be three numbers")


Subject = Drawing | NormalPhoto | StoredShape | GivenShape


@dataclass(frozen=True, kw_only=True)
class Query:
    """Examples of what is wanted, the entries that may be found, and how to rank them."""

    subject: Subject | None = None
    other_sides: tuple[Drawing, ...] = ()  # more sketches of the thing that the subject shows
    text: str | None = None
    containing: StoredShape | GivenShape | None = None  # alone it is what is searched for, and otherwise a filter
    filter: Filter = field(default_factory=Filter)
    top_k: int = 10
    offset: int = 0  # better hits that are passed over
    match: Match = "best"
    mode: Mode = "fast"
    distinct: bool = False

    @property
    def is_for_containers(self) -> bool:
        return self.subject is None and self.text is None

    def __post_init__(self) -> None:
        if self.other_sides and not isinstance(self.subject, Drawing):
            raise InputError("other sides go with a sketch; give that too")
        limits.check_sides(len(self.other_sides))
        if self.text is not None:
            limits.check_words(self.text)
        elif self.subject is None and self.containing is None:
            raise InputError("a search needs a sketch, words, a photo or a shape")
        limits.check_count("top_k", self.top_k, 1, limits.MAX_TOP_K)
        limits.check_count("offset", self.offset, 0, limits.MAX_TOP_K - self.top_k)
        limits.check_choice("match", self.match, Match)
        limits.check_choice("mode", self.mode, Mode)


@dataclass(frozen=True)
class Viewpoint:
    azimuth: float
    elevation: float
    size: int
    style: Style
    roll: float = 0
    steady: bool = False  # at one scale from every side, where otherwise it fills the picture

    def __post_init__(self) -> None:
        if not math.isfinite(self.roll):
            raise InputError("the roll must be a number")
        if not (math.isfinite(self.azimuth) and abs(self.elevation) <= 90):
            raise InputError("the azimuth must be a number, and the elevation between -90 and 90 degrees")
        limits.check_count("size", self.size, limits.MIN_VIEW_SIZE, limits.MAX_VIEW_SIZE)
        limits.check_choice("style", self.style, Style)
