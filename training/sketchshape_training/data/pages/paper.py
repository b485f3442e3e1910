"""A page as dots of ink, each of which knows what it belongs to. A point is a complex number, with y down."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import matplotlib
import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from sketchshape.sketches.normal import thin
from sketchshape_training.data.pages.styles import PageStyle, Pen

SPACING = 0.7  # pixels between a line's dots
GLYPH = 20  # pixels, the height of a capital as it is traced

Points = NDArray[np.complexfloating]
Role = Literal["part", "cut", "notation", "text"]


@dataclass
class Paper:
    style: PageStyle
    random: Generator
    marks: list[tuple[Points, Pen, Role]] = field(default_factory=list)

    def chance(self, odds: float) -> bool:
        return bool(self.random.random() < odds)

    def dots(self, points: Points, pen: Pen, role: Role = "notation") -> None:
        if len(points):
            self.marks.append((points, pen, role))

    def line(self, corners: ArrayLike, pen: Pen | None = None, role: Role = "notation") -> None:
        self.dots(along(corners, (pen or self.style.thin).dashes), pen or self.style.thin, role)

    def arc(self, centre: complex, radius: float, pen: Pen | None = None, start: float = 0, end: float = 6.29) -> None:
        self.line(centre + radius * np.exp(1j * np.linspace(start, end, 40)), pen)

    def box(self, low: complex, high: complex, pen: Pen | None = None) -> None:
        self.line([low, complex(high.real, low.imag), high, complex(low.real, high.imag), low], pen)

    def width_of(self, words: str, scale: float = 1) -> float:
        style = self.style
        return sum(_glyph(style.font, letter, style.single_stroke)[1] for letter in words) * scale * style.letter

    def write(self, words: str, middle: complex, way: complex = 1, scale: float = 1) -> None:
        style, left, letters = self.style, -self.width_of(words, scale) / 2, []
        height = scale * style.letter
        for letter in words:
            points, advance = _glyph(style.font, letter, style.single_stroke)
            wobble = 1 + style.by_hand * complex(*self.random.normal(0, 0.12, 2)) if style.by_hand else 1
            letters.append(left + height * points * wobble)
            left += height * advance
        width = style.lettering.width * scale if style.single_stroke else 1.4 * height / GLYPH
        self.dots(middle + way * np.concatenate(letters), Pen(width, style.lettering.ink), "text")

    def end(self, tip: complex, way: complex, kind: str | None = None, scale: float = 1) -> None:
        """Of a dimension line or a leader, which arrives going that way."""
        length, kind = scale * self.style.arrow, kind or self.style.end
        barbs = tip - way * length * (1 + np.array([1j, -1j]) * (0.17 + 0.2 * (self.style.arrow % 1)))
        if kind in ("filled", "half"):
            shares = np.linspace(0, 1 if kind == "filled" else 0.5, 9)
            self.line([point for share in shares for point in (tip, barbs[0] + share * (barbs[1] - barbs[0]))])
        elif kind in ("open", "hollow"):
            self.line([barbs[0], tip, barbs[1], barbs[int(kind == "open")]])
        elif kind == "tick":
            self.line(tip + way * length * np.array([-0.35 + 0.35j, 0.35 - 0.35j]), self.style.outline)
        elif kind == "dot":
            self.dots(np.array([tip]), Pen(0.5 * length, self.style.thin.ink))
        elif kind == "ring":
            self.arc(tip, 0.3 * length)

    def bounds(self) -> tuple[complex, complex]:
        return bounds(np.concatenate([points for points, _, _ in self.marks]))


def bounds(points: Points) -> tuple[complex, complex]:
    return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())


def along(corners: ArrayLike, dashes: tuple[float, ...] = ()) -> Points:
    path = np.asarray(corners, complex)
    reached = np.append(0, np.cumsum(np.abs(np.diff(path))))
    steps = np.arange(0, reached[-1] + SPACING / 2, SPACING)
    if dashes:
        steps = steps[np.searchsorted(np.cumsum(dashes), steps % sum(dashes), "right") % 2 == 0]
    return np.interp(steps, reached, path)


@cache
def _glyph(font: str, letter: str, single_stroke: bool) -> tuple[Points, float]:
    """Its dots, about the middle of a capital's height, which is 1; and its width."""
    face = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{font}.ttf"), GLYPH / 0.72)
    picture = Image.new("L", (3 * GLYPH, 3 * GLYPH))
    ImageDraw.Draw(picture).text((GLYPH / 2, 2 * GLYPH), letter, 255, face, "ls")
    inked = np.asarray(picture) > 100
    rows, columns = np.nonzero(thin(inked) if single_stroke else inked)
    return (columns - GLYPH / 2 + 1j * (rows - 1.5 * GLYPH)) / GLYPH, face.getlength(letter) / GLYPH


@numba.njit(cache=True, nogil=True)
def stamp(page: NDArray[np.uint8], points: Points, width: float, ink: tuple[float, ...]) -> None:
    """Round dots with soft edges, on ink (rows, columns, 3)."""
    reach = width / 2 + 0.5
    for point in points:
        for y in range(max(int(point.imag - reach + 0.5), 0), min(int(point.imag + reach + 0.5), page.shape[0])):
            for x in range(max(int(point.real - reach + 0.5), 0), min(int(point.real + reach + 0.5), page.shape[1])):
                cover = min(reach - np.sqrt((x + 0.5 - point.real) ** 2 + (y + 0.5 - point.imag) ** 2), 1)
                for channel in range(3):
                    page[y, x, channel] = max(page[y, x, channel], 255 * cover * ink[channel])
