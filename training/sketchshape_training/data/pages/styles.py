"""The conventions and habits that one page keeps to."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from sketchshape_training.data.solids import between

T = TypeVar("T")
Ink = tuple[float, float, float]  # how much red, green and blue light it takes from white paper, from 0 to 1

# Of each choice, those that training uses, and those that are kept out of it to measure the reader with.
FONTS = (
    ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono", "STIXGeneral", "STIXGeneralItalic"],
    ["DejaVuSerif", "DejaVuSerif-Italic", "STIXGeneralBolIta"],
)
ENDS = ["filled", "filled", "filled", "open", "open", "hollow", "tick", "dot", "none"], ["ring", "half"]
HATCHES = ["lines"] * 9 + ["crossed", "crossed", "solid", "tint", "dashed", "stipple"], ["paired", "wavy"]
CENTRE_DASHES: tuple[list[tuple[float, ...]], ...] = (
    [(9, 1.5, 1, 1.5), (14, 2, 2, 2), (6, 1.5, 0.4, 1.5), (20, 3, 4, 3), (1, 0)],
    [(12, 2, 2, 2, 2, 2)],
)
TITLE_PLACES = ["corner", "corner", "corner", "foot", "side"], ["head"]


@dataclass(frozen=True)
class Pen:
    width: float  # in pixels
    ink: Ink
    dashes: tuple[float, ...] = ()  # lengths with ink and without, by turns


@dataclass(frozen=True)
class PageStyle:
    size: float  # of the largest view, in pixels
    outline: Pen
    thin: Pen
    centre: Pen
    hidden: Pen
    hatching: Pen
    lettering: Pen
    font: str
    single_stroke: bool  # letters are drawn with a pen, not filled
    letter: float  # their height
    end: str  # of a dimension line
    arrow: float  # its length
    figures: str  # "above" a dimension line, "within" it, "level" within it, or "none"
    hatch: str
    title_place: str
    by_hand: float  # how unsteadily; 0 with instruments


def random_style(random: Generator, held_out: bool = False) -> PageStyle:
    def one_of(options: list[T]) -> T:
        return options[random.integers(len(options))]

    def colour() -> Ink:
        return tuple(random.permutation([1, random.uniform(0.2, 1), random.uniform(0, 0.5)]) * random.uniform(0.6, 1))

    size, black = random.uniform(130, 560), (random.uniform(0.75, 1),) * 3
    width = max(size * between(random, 0.003, 0.016), 0.8)
    fine = max(width / one_of([1, 1, between(random, 1.3, 3.5), between(random, 1.3, 3.5), 2]), 0.55)
    grey, accent = (random.uniform(0.35, 0.8),) * 3, colour()
    palettes: list[list[Ink]] = [[black] * 5] * 6 + [[accent] * 5, [black, *[accent] * 4], [black, *[grey] * 4]]
    palettes += [[one_of([black, black, colour()]), *(one_of([black, grey, accent, colour()]) for _ in range(4))]] * 3
    outline, thin, centre, hidden, hatching = one_of(palettes)
    letter, dash = max(size * between(random, 0.025, 0.1), 6), max(size * between(random, 0.003, 0.009), 0.9)
    return PageStyle(
        size=size,
        outline=Pen(width, outline),
        thin=Pen(fine, thin),
        centre=Pen(fine, centre, tuple(dash * np.array(one_of(CENTRE_DASHES[held_out])))),
        hidden=Pen(
            one_of([fine, (fine + width) / 2]),
            hidden,
            (dash * random.uniform(2.5, 7), dash * random.uniform(1.5, 3) + fine),
        ),
        hatching=Pen(fine * random.uniform(0.7, 1), hatching),
        lettering=Pen(max(letter * between(random, 0.06, 0.14), 0.7), one_of([thin, thin, outline])),
        font=one_of(FONTS[held_out]),
        single_stroke=random.random() < 0.4,
        letter=letter,
        end=one_of(ENDS[held_out]),
        arrow=letter * between(random, 0.5, 1.3),
        figures=one_of(["above"] * 4 + ["within", "level", "level", "none"]),
        hatch=one_of(HATCHES[held_out]),
        title_place=one_of(TITLE_PLACES[held_out]),
        by_hand=random.uniform(0.15, 0.8) * (random.random() < 0.2),
    )
