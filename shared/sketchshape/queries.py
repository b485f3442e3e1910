"""What can be asked of a library. An instance that exists is valid."""

import math
from dataclasses import dataclass

from sketchshape import limits
from sketchshape.errors import InputError
from sketchshape.options import Match, Mode, Style
from sketchshape.sketches.normal import Picture


@dataclass(frozen=True)
class Query:
    picture: Picture  # in normal form
    top_k: int
    match: Match
    mode: Mode
    tags: tuple[str, ...]

    def __post_init__(self) -> None:
        limits.check_count("top_k", self.top_k, 1, limits.MAX_TOP_K)
        limits.check_choice("match", self.match, Match)
        limits.check_choice("mode", self.mode, Mode)
        limits.check_tags(self.tags)


@dataclass(frozen=True)
class Viewpoint:
    azimuth: float
    elevation: float
    size: int
    style: Style

    def __post_init__(self) -> None:
        if not (math.isfinite(self.azimuth) and abs(self.elevation) <= 90):
            raise InputError("the azimuth must be a number, and the elevation between -90 and 90 degrees")
        limits.check_count("size", self.size, limits.MIN_VIEW_SIZE, limits.MAX_VIEW_SIZE)
        limits.check_choice("style", self.style, Style)
