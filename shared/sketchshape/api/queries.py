"""What can be asked of a library. An instance that exists is valid."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from sketchshape.api import limits
from sketchshape.api.errors import InputError
from sketchshape.api.filters import Filter
from sketchshape.api.options import Match, Mode, ViewStyle
from sketchshape.api.shapes import Axis, Mesh, Size

if TYPE_CHECKING:
    from PIL.Image import Image

DrawingKind = Literal["sketch", "view", "section"]  # the last two were read from a page


@dataclass(frozen=True)
class Drawing:
    """A sketch in normal form, which is not redrawn a second time."""

    picture: NDArray[np.uint8]
    kind: DrawingKind = "sketch"
    # Gives the ink of the picture that it came from, in its weights and colours, if that may yet be read as a page.
    page: Callable[[], "Image"] | None = None
    other_sides: tuple["Drawing", ...] = ()  # of a pair's drawing, the further views that a search takes with this one

    def __post_init__(self) -> None:
        limits.check_choice("a drawing's kind", self.kind, DrawingKind)

    @property
    def as_drawn(self) -> "Drawing":
        """Not to be read as a page."""
        return Drawing(self.picture, self.kind, other_sides=self.other_sides)

    @property
    def views(self) -> list["Drawing"]:
        """This one without its other sides, and then each of those."""
        return [Drawing(self.picture, self.kind, self.page), *self.other_sides]


@dataclass(frozen=True)
class NormalPhoto:
    picture: NDArray[np.uint8]
    colours: NDArray[np.uint8] | None = None  # (256, 256, 3), of a query that is not grey


@dataclass(frozen=True)
class StoredShape:
    id: str

    def __post_init__(self) -> None:
        limits.check_id(self.id)


@dataclass(frozen=True)
class GivenShape:
    """A mesh file that need not be in the library."""

    mesh: Mesh  # normalised, in the file's own axes, with one colour a face if it is painted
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
    more_like: tuple[str, ...] = ()  # the ids of entries that steer the ranking, and are left out of it
    not_like: tuple[str, ...] = ()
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

    @property
    def left_out(self) -> set[str]:
        """The ids of the entries that are asked with."""
        return {*self.more_like, *self.not_like, *([self.subject.id] if isinstance(self.subject, StoredShape) else [])}

    def __post_init__(self) -> None:
        if examples := list(map(limits.check_id, (*self.more_like, *self.not_like))):
            limits.check_count("the number of entries to steer by", len(examples), 1, limits.MAX_EXAMPLES)
            if self.is_for_containers:
                raise InputError("more like and not like steer a search; give a sketch, words, a photo or a shape too")
            if set(self.more_like) & set(self.not_like):
                raise InputError("a search cannot be both more like an entry and not like it")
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
    style: ViewStyle
    roll: float = 0
    steady: bool = False  # at one scale from every side, where otherwise it fills the picture

    def __post_init__(self) -> None:
        if not math.isfinite(self.roll):
            raise InputError("the roll must be a number")
        if not (math.isfinite(self.azimuth) and abs(self.elevation) <= 90):
            raise InputError("the azimuth must be a number, and the elevation between -90 and 90 degrees")
        limits.check_count("size", self.size, limits.MIN_VIEW_SIZE, limits.MAX_VIEW_SIZE)
        limits.check_choice("style", self.style, ViewStyle)
