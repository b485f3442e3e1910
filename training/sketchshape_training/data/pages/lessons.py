"""Batches for the page reader."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import simplify
from sketchshape.rendering.angles import camera_axes
from sketchshape.sketches.ink import INK_SHARE
from sketchshape.sketches.normal import Picture, redraw_ink
from sketchshape.sketches.pages import PAGE_MARGIN, VIEW_MARGIN, Square
from sketchshape_training.data.freehand import Subject, draw_freehand
from sketchshape_training.data.pages.composing import Composed, compose_drawing, compose_sketch, compose_text, copied
from sketchshape_training.data.pages.paper import bounds
from sketchshape_training.data.pairs import MOST_FACES, PARTS, pick_camera
from sketchshape_training.data.parts import generate_part
from sketchshape_training.recipes import Pages

CLOSER_LOOKS = 4  # at most, at each page, beside one at the whole
PLAIN_SHARE = 0.95  # of a plain sketch's marks, at least, that are the thing's own
WITHOUT_TEXT = 0.4  # the share of normal forms, as an SVG's has none

Levels = NDArray[np.uint8]


class Lessons:
    """Pages of parts and given meshes, among plain sketches that must be left as they are."""

    def __init__(self, meshes: Sequence[Mesh], doodles: Picture, size: int, settings: Pages) -> None:
        self.meshes = [simplify(mesh, MOST_FACES) for mesh in meshes]
        self.doodles, self.size, self.settings = doodles, size, settings

    def sample(self, random: Generator) -> tuple[Levels, Levels, Picture, NDArray[np.bool_]]:
        """Squares of pages and their maps, each (N, size, size, 3); and normal forms, with which need reading."""
        squares: list[tuple[Levels, Levels]] = []
        glances, count = [], self.settings.squares
        while len(squares) < count:
            page = self._page(random)
            ink = page.ink("part", "notation")
            without_text = ink[..., 1].copy() if ink.any() and random.random() < WITHOUT_TEXT else None
            whole = copied(Image.fromarray(page.ink("text", on=ink)), random)
            strength = np.asarray(whole.convert("L")) if without_text is None else without_text
            needs_reading = len(page.bodies) != 1 or page.share_of("part") < PLAIN_SHARE
            glances += [(redraw_ink(strength >= INK_SHARE * strength.max()), needs_reading)]
            glances += [(self._sketch(random), False)] * (random.random() < 0.5)
            for square in self._squares(page, random):
                squares.append((square.of(whole, self.size), page.maps(square, self.size)))
        squares, glances = squares[:count], [glances[n % len(glances)] for n in range(count // 2 + 1)]
        inks, maps, forms, wanted = (
            np.stack(column) for rows in (squares, glances) for column in zip(*rows, strict=True)
        )
        return inks, maps, forms, wanted

    def _mesh(self, random: Generator) -> Mesh:
        if random.random() < self.settings.part_share:
            return generate_part(int(random.integers(self.settings.parts)))
        return self.meshes[random.integers(len(self.meshes))]

    def _sketch(self, random: Generator) -> Picture:
        if len(self.doodles) and random.random() < 0.45:
            return redraw_ink(self.doodles[random.integers(len(self.doodles))] < 200)
        axes, is_neat = camera_axes(pick_camera(random)[0]), random.random() < 0.35
        sketch = draw_freehand(
            Subject.of(self._mesh(random)), axes, random.uniform(0, 0.3 if is_neat else 1.3), random, is_neat
        )
        part_of, least, most = PARTS[random.integers(len(PARTS))]
        return part_of(sketch, random.uniform(least, most), random) if random.random() < 0.3 else sketch

    def _page(self, random: Generator) -> Composed:
        if (kind := random.random()) < self.settings.sketch_share:
            return compose_sketch(self._sketch(random), random)
        return compose_text(random) if kind > 0.98 else compose_drawing(self._mesh(random), random)

    def _squares(self, page: Composed, random: Generator) -> list[Square]:
        """The whole page, and then views, framed as loosely as the reader frames them."""
        squares = [Square.around((0, 0, *page.sides), PAGE_MARGIN * random.uniform(0.96, 1.12))]
        for body in random.permutation(len(page.bodies))[:CLOSER_LOOKS]:
            low, high = bounds(page.bodies[body])
            box = np.array([low.real, low.imag, high.real, high.imag]) + random.normal(0, 0.025 * abs(high - low), 4)
            squares.append(Square.around(tuple(box), VIEW_MARGIN * random.uniform(0.95, 1.2)))
        return squares
