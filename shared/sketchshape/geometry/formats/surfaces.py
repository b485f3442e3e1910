"""How a scene's material colours its faces, in FBX, COLLADA and USD alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sketchshape.api.shapes import Paint
from sketchshape.geometry.paint import Floats, levels, textured, tinted, upside_down


@dataclass(frozen=True)
class Surface:
    colour: ArrayLike | None = None  # fractions, in sRGB
    has_texture: bool = False
    picture: bytes | None = None  # of that, if it could be read
    scale: ArrayLike = 1
    shift: ArrayLike = 0

    def paint(self, faces: int, places: Floats | None, colours: Floats | None) -> Paint | None:
        """A texture takes the colour's place. So do the corners' colours, unless they are all black or white."""
        if self.picture and places is not None:
            return textured(faces, 1, [self.picture], upside_down(places * np.asarray(self.scale) + self.shift))
        if colours is not None and (own := levels(colours)).any() and own.min() < 255:
            return tinted(own)
        if self.colour is None or (self.has_texture and levels(self.colour).min() == 255):
            return None
        return tinted(levels(self.colour), faces)
