"""How views are drawn. It is part of a model's config, as a model's features depend on it."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from sketchshape.sketches.normal import CANVAS
from sketchshape.system.sections import Section


class Appearance(Section):
    """The defaults are what every model of format 1 was made with, and so can never change."""

    stroke_width: Literal[1, 3, 5, 7, 9] = 3  # in pixels of 256: of line views, sketches and edge maps alike
    crease_degrees: float = Field(default=35, gt=0, le=180)  # faces that meet at a sharper angle get a line
    depth_step: PositiveFloat = 2.5  # so does a step of this many pixels that the surface's slope does not explain
    ambient_light: NonNegativeFloat = 0.15
    key_light: NonNegativeFloat = 0.45
    headlight: NonNegativeFloat = 0.3
    key_direction: tuple[float, float, float] = (-0.4, 0.7, 0.59)  # in camera axes: above the viewer's left shoulder
    supersampling: int = Field(default=2, ge=1, le=4)

    def pen_width(self, side: int) -> int:
        """In pixels, on a picture of that side."""
        return max(1, round(self.stroke_width * side / CANVAS))
