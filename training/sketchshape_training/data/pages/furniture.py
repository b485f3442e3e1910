"""What a sheet has beside its views: a frame, a title block, tables, notes and dirt."""

from itertools import pairwise

import numpy as np

from sketchshape_training.data.pages.notation import figure, phrase
from sketchshape_training.data.pages.paper import Paper
from sketchshape_training.data.pages.styles import Pen
from sketchshape_training.data.solids import between

ASPECTS = (1.414, 1.414, 1.414, 1.29, 1.55, 1, 0.707)


def furnish(paper: Paper) -> None:
    """Round all that is drawn so far."""
    random, style, (low, high) = paper.random, paper.style, paper.bounds()
    drawn_low, drawn_high = low, high
    length = max((high - low).real, (high - low).imag)
    room = length * between(random, 0.02, 0.3)
    low, high = low - room * complex(*random.uniform(0.3, 1, 2)), high + room * complex(*random.uniform(0.3, 1, 2))
    row, rows = style.letter * random.uniform(1.6, 3.2), random.integers(1, 6)
    width = (high - low).real * random.uniform(0.3, 0.7)
    if style.title_place == "side":
        high += 0.6 * width
    elif style.title_place == "head":
        low -= 1j * rows * row
    else:
        high += 1j * rows * row
    if paper.chance(0.75):  # to the shape of a sheet of paper
        sides, aspect = high - low, random.choice(ASPECTS)
        spare = complex(max(sides.imag * aspect - sides.real, 0), max(sides.real / aspect - sides.imag, 0))
        low, high = low - spare * (share := random.uniform(0.1, 0.9)), high + spare * (1 - share)
    heavy = Pen(style.outline.width * random.choice([0.6, 1, 1, 1.5]), style.outline.ink)
    if paper.chance(0.88):
        _frame(paper, low, high, heavy)
    block = {
        "corner": (high - complex(width, rows * row), high),
        "foot": (complex(low.real, high.imag - rows * row), high),
        "side": (complex(high.real - 0.6 * width, low.imag), high),
        "head": (low, low + complex(width, rows * row)),
    }[style.title_place]
    if paper.chance(0.92):
        _table(paper, *block, row, heavy)
    if (free := drawn_low.imag - low.imag) > 1.5 * row and paper.chance(0.4):
        corner = complex(high.real, low.imag + row * min(free // row, 3))
        _table(paper, complex(high.real - 0.8 * width, low.imag), corner, row, style.thin)
    if paper.chance(0.4):
        notes(paper, complex(low.real + row, drawn_high.imag + style.letter), int((high - drawn_high).imag / row))


def _frame(paper: Paper, low: complex, high: complex, pen: Pen) -> None:
    paper.box(low, high, pen)
    if paper.chance(0.5):
        rim = paper.style.letter * paper.random.uniform(0.5, 2.2) * (1 + 1j)
        paper.box(low - rim, high + rim)
        zones = paper.random.integers(2, 9) * (rim.real > 1.2 * paper.style.letter)
        for start, step, out in ((low, (high - low).real, -1j), (high, (low - high).real, 1j)) * bool(zones):
            for way, side in ((step, out), (1j * np.sign(step) * (high - low).imag, -1j * out)):
                for zone in range(zones):
                    paper.line(start + way * zone / zones + side * np.array([0, rim.real]))
                    paper.write(str(zone + 1), start + way * (zone + 0.5) / zones + side * rim.real / 2, scale=0.7)


def _table(paper: Paper, low: complex, high: complex, row: float, pen: Pen) -> None:
    """Cells with words in them, and now and then a logo or the symbol of a projection."""
    random, rule = paper.random, pen if paper.chance(0.5) else paper.style.thin
    paper.box(low, high, pen)
    rows = int(np.clip(round((high - low).imag / row), 1, 9))
    tops = low.imag + (high - low).imag * np.append(0, np.cumsum(random.dirichlet(np.full(rows, 12))))
    for top, bottom in pairwise(tops):
        lefts = low.real + (high - low).real * np.append(
            0, np.cumsum(random.dirichlet(np.full(random.integers(1, 5), 4)))
        )
        for left, right in pairwise(lefts):
            paper.line([complex(right, top), complex(left, top), complex(left, bottom)], rule)
            middle, height = complex(left + right, top + bottom) / 2, min(bottom - top, (right - left) / 2.5)
            if (kind := random.random()) < 0.05:
                paper.line(
                    middle + height * (np.array([-1 - 0.15j, -0.1 - 0.3j, -0.1 + 0.3j, -1 + 0.15j, -1 - 0.15j])), pen
                )
                for radius in (0.15, 0.3):
                    paper.arc(middle + 0.5 * height, radius * height, pen)
            elif kind < 0.08:
                paper.line(middle + 0.25 * height * np.exp(6j * random.random(4)), Pen(0.25 * height, pen.ink))
            elif kind < 0.88 and paper.style.figures != "none":
                words = phrase(random, 3) if paper.chance(0.7) else figure(random)
                paper.write(
                    words, middle, scale=min(between(random, 0.6, 1.4), 0.9 * (right - left) / paper.width_of(words))
                )


def notes(paper: Paper, corner: complex, most: int) -> None:
    """Lines of text, down from their upper left corner."""
    scale = between(paper.random, 0.7, 1.3)
    for number in range(paper.random.integers(1, max(most, 1) + 1)):
        words = phrase(paper.random, 5)
        start = corner + 1.7j * scale * paper.style.letter * (number + 0.5)
        paper.write(words, start + paper.width_of(words, scale) / 2, scale=scale)


def soil(paper: Paper) -> None:
    """Dust, a fold, or what is left of squared paper."""
    random, (low, high), ink = paper.random, paper.bounds(), paper.style.outline.ink
    width, height = (high - low).real, (high - low).imag
    if (kind := random.random()) < 0.6:
        for size in random.uniform(1, 3.5, 3):
            specks = random.random((random.integers(2, 60), 2)) @ [width, 1j * height]
            paper.dots(low + specks, Pen(size, tuple(random.uniform(0.3, 1) * np.array(ink))))
        return
    faint = Pen(random.uniform(0.7, 1.5), tuple(random.uniform(0.08, 0.3) * random.uniform(0.4, 1, 3)))
    gap = max(width, height) / (random.uniform(1.5, 3) if kind < 0.75 else random.uniform(12, 45))
    for x in np.arange(gap / 2, width, gap):
        paper.line([low + x, low + x + 1j * height], faint)
    for y in np.arange(gap / 2, height, gap):
        paper.line([low + 1j * y, low + 1j * y + width], faint)
