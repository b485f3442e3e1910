"""What is written round a view: dimensions, leaders, symbols and cutting planes."""

import numpy as np
from numpy.random import Generator

from sketchshape_training.data.pages.paper import Paper
from sketchshape_training.data.pages.views import View
from sketchshape_training.data.solids import between

WORDS = (
    "SCALE MATERIAL STEEL THRU DEEP TYP ALL DIMENSIONS IN MM DRAWN CHECKED DATE REV SHEET PART NO. FINISH BREAK EDGES "
    "TOLERANCE UNLESS OTHERWISE STATED FRONT TOP SIDE VIEW DETAIL BRACKET HOLES EQUALLY SPACED C'BORE NOTES: QTY 1:1"
)


def phrase(random: Generator, most: int) -> str:
    words = " ".join(random.choice(WORDS.split(), random.integers(1, most + 1)))
    return words if random.random() < 0.7 else words.capitalize()


def figure(random: Generator) -> str:
    number = f"{between(random, 1, 300):.{random.choice([0, 0, 0, 1, 2])}f}"
    forms = ["{}"] * 7 + ["Ø{}"] * 3 + ["R{}", "M{}", "{} ±0.1", "4× Ø{}", "({})", "{} mm", "Ø{} H7", '{}"']
    return str(random.choice(forms)).format(number)


def annotate(paper: Paper, view: View, count: int) -> None:
    """Each side's dimensions stack outwards."""
    random, levels = paper.random, dict[complex, int]()
    gap = max(paper.style.letter * random.uniform(1.3, 2.4), paper.style.size * random.uniform(0.03, 0.16))
    for _ in range(count):
        if (kind := random.random()) < 0.62:
            way, other = random.permutation(view.ways)[:2]
            outwards = other * random.choice([1, -1])
            levels[outwards] = levels.get(outwards, 0) + 1
            _linear(paper, view, way, outwards, gap * (levels[outwards] + random.uniform(-0.3, 0.1)))
        elif kind < 0.74 and view.circles:
            centre, radius = view.circles[random.integers(len(view.circles))]
            way = np.exp(1j * random.uniform(0, 2 * np.pi))
            _measure(paper, centre - way * radius * paper.chance(0.7), centre + way * radius)
        elif kind < 0.93:
            _leader(paper, view, gap)
        elif kind < 0.97:
            _angle(paper, view)
        else:
            _ordinates(paper, view, gap)


def _linear(paper: Paper, view: View, way: complex, outwards: complex, distance: float) -> None:
    random = paper.random
    # Each point's place along the dimension and outwards. On a slanted view those are not at right angles.
    place, out = (view.points / outwards).imag / (way / outwards).imag, (view.points / way).imag / (outwards / way).imag
    if paper.chance(0.45):
        ends = [place.min(), place.max()]
    elif len(view.circles) > 1 and len(view.ways) == 2 and paper.chance(0.4):
        ends = [(view.circles[n][0] / way).real for n in random.permutation(len(view.circles))[:2]]
    else:  # where lines run outwards, points are many, so those places are the likeliest
        ends = [random.choice(place), random.choice([place.min(), place.max(), random.choice(place)])]
    if abs(ends[0] - ends[1]) < 2:
        return
    is_inside, clear = paper.chance(0.1), paper.style.letter * random.choice([0, 0.15, 0.4])
    level = random.uniform(out.min(), out.max()) if is_inside else out.max() + distance
    for end in ends * (not is_inside and paper.chance(0.93)):
        near = out[np.abs(place - end) <= np.abs(place - end).min() + 1]
        start = near.max() if paper.chance(0.7) else random.choice(near)
        paper.line(way * end + outwards * np.array([start + clear, level + 0.4 * paper.style.letter]))
    _measure(paper, way * ends[0] + outwards * level, way * ends[1] + outwards * level)


def _measure(paper: Paper, start: complex, end: complex) -> None:
    style, words, length = paper.style, figure(paper.random), abs(end - start)
    way, middle = (end - start) / length, (start + end) / 2
    reading = 1 if style.figures == "level" else way if way.real - 0.01 * way.imag > 0 else -way
    taken = abs((way / reading).real) * paper.width_of(words) + abs((way / reading).imag) * style.letter
    is_tight = length < 2.5 * style.arrow
    reach = 2 * style.arrow * is_tight
    if length < taken + 2 * style.arrow:
        middle = end + way * (taken / 2 + 2.2 * style.arrow)
        paper.line([start - way * reach, end + way * (2 * style.arrow + taken * (style.figures == "above"))])
    elif style.figures in ("above", "none"):
        paper.line([start, end])
    else:
        for tip, side in ((start, -1), (end, 1)):
            paper.line([tip, middle + side * way * (taken + style.letter) / 2])
    for tip, side in ((start, -1), (end, 1)):
        paper.end(tip, side * way * (-1 if is_tight else 1))
    if style.figures != "none":
        paper.write(words, middle - 0.85j * reading * style.letter * (style.figures == "above"), reading)


def _leader(paper: Paper, view: View, gap: float) -> None:
    """To a note, a numbered balloon, a datum, a frame of tolerances or a mark of roughness."""
    random, letter, (low, high) = paper.random, paper.style.letter, view.bounds
    tip = random.choice(view.points)
    way = np.exp(1j * (np.angle(tip - (low + high) / 2) + random.normal(0, 0.6)))
    knee = tip + way * (((view.points - tip) / way).real.max() + gap * random.uniform(0.5, 2))
    side, words = np.sign(way.real), figure(random) + f" {phrase(random, 2)}" * paper.chance(0.4)
    width = paper.width_of(words)
    paper.line([tip, knee])
    paper.end(tip, -way, "dot" if paper.chance(0.15) else None)
    if (kind := random.random()) < 0.65:
        is_underlined = paper.chance(0.5)
        paper.line([knee, knee + side * (letter + width * is_underlined)])
        if paper.style.figures != "none":
            paper.write(words, knee + side * (1.2 * letter + width / 2) - 0.8j * letter * is_underlined)
    elif kind < 0.78:
        paper.arc(knee + 1.1 * letter * way, 1.1 * letter)
        paper.write(str(random.integers(1, 20)), knee + 1.1 * letter * way)
    elif kind < 0.92:
        for number, cell in enumerate(["A", "0.1", "B"][: random.integers(1, 4)]):
            corner = knee + side * 2.2 * letter * number
            paper.box(corner - 0.9j * letter, corner + letter * (2.2 * side + 0.9j))
            paper.write(cell, corner + 1.1 * side * letter)
    else:
        paper.line(knee + letter * np.array([-0.5 - 0.9j, 0, 1.1 - 2j, 4 - 2j]))
        paper.write("Ra 3.2", knee + letter * (3 - 1.2j), scale=0.8)


def _angle(paper: Paper, view: View) -> None:
    random, (low, high) = paper.random, view.bounds
    corner = (low + high) / 2 if paper.chance(0.5) else random.choice(view.points)
    first, radius = random.integers(4) * np.pi / 2, paper.style.size * random.uniform(0.2, 0.7)
    turns = first + np.array([0, random.uniform(0.3, 1.6)])
    paper.arc(corner, radius, None, *turns)
    for way, side in zip(np.exp(1j * turns), (-1j, 1j), strict=True):
        paper.line([corner, corner + way * (radius + 0.4 * paper.style.letter)])
        paper.end(corner + way * radius, way * side)
    paper.write(f"{random.integers(10, 91)}°", corner + (radius + paper.style.letter) * np.exp(1j * turns.mean()))


def _ordinates(paper: Paper, view: View, gap: float) -> None:
    way = paper.random.choice([1, -1, 1j, -1j])
    turned = view.points / way
    for start in paper.random.choice(turned, paper.random.integers(2, 6)):
        end = complex(turned.real.max() + gap, start.imag)
        paper.line(way * np.array([start + 2, end]))
        paper.write(str(paper.random.integers(200)), way * (end + 1.5 * paper.style.letter), 1 if way.real else -1j)


def cutting_plane(paper: Paper, view: View) -> None:
    (low, high), style, way = view.bounds, paper.style, paper.random.choice([1, 1j])
    reach = abs(((high - low) / way).real) / 2 + style.letter * paper.random.uniform(1.5, 4)
    ends = (low + high) / 2 + way * reach * np.array([-1, 1])
    paper.line(ends, style.centre)
    for end, inwards in zip(ends, (way, -way), strict=True):
        paper.line([end + inwards * style.letter, end, end + 1.8j * way * style.letter], style.outline)
        paper.end(end + 2j * way * style.letter, 1j * way, "filled", 1.2)
        paper.write("A", end + style.letter * (2j * way - 1.2 * inwards), scale=1.3)


def caption(paper: Paper, view: View, is_cut: bool) -> None:
    (low, high), letter, random = view.bounds, paper.style.letter, paper.random
    words, scale = (
        random.choice(["SECTION A-A", "A-A", "B-B (2:1)"]) if is_cut else phrase(random, 3),
        between(random, 1, 1.6),
    )
    away = letter * random.uniform(1.5, 5)
    middle = complex((low + high).real / 2, high.imag + away if paper.chance(0.7) else low.imag - away)
    paper.write(words, middle, scale=scale)
    if paper.chance(0.3):
        paper.line(middle + paper.width_of(words, scale) * np.array([-0.5, 0.5]) + 0.9j * letter * scale)
