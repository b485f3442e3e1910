"""Generated mechanical parts. They come in families, whose members differ only in what a search must notice."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import normalise
from sketchshape_training.data.machine_parts import bent, mount, profile, races, sleeve, stamping
from sketchshape_training.data.solids import (
    ROUND,
    between,
    bolt_circle,
    circle,
    extruded,
    joined,
    opening,
    placed,
    rectangle,
    revolved,
)

TEETH = np.array([[0, 0, 1, 1], [0, 0.3, 1, 0.3]])  # square and pointed


def generate_part(seed: int) -> Mesh:
    """A normalised mesh. The same seed gives the same part."""
    random = np.random.default_rng([seed, 0x9A27])
    return normalise(FAMILIES[seed % len(FAMILIES)](random))


def _wheel(random: Generator) -> Mesh:
    """Gears, sprockets, flanges, knobs and horns."""
    teeth, depth, radii = int(between(random, 6, 44)), random.uniform(0.6, 2.5), np.ones(ROUND)
    if (kind := random.random()) < 0.55:
        radii = 1 + min(depth / teeth, 0.3) * np.tile(TEETH[random.integers(2)], teeth)
    elif kind < 0.75:
        lobes = (1 + np.cos(random.integers(2, 7) * np.linspace(0, 2 * np.pi, 96, endpoint=False))) / 2
        radii = 1 + between(random, 0.2, 3) * lobes ** random.uniform(1, 4)
    bore, thickness = between(random, 0.1, 0.6), between(random, 0.08, 1)
    holes = [opening(random, 1.4 * bore, 1.4 * bore)]
    pieces = [extruded(circle(1.3 * bore), thickness + between(random, 0.1, 1), holes)] * (random.random() < 0.55)
    holes = holes + (bolt_circle(random, 1.3 * bore, 0.95) if random.random() < 0.55 else [])
    return joined([extruded(circle(radii, sides=len(radii)), thickness, holes), *pieces])


def _turned(random: Generator) -> Mesh:
    """Shafts, screws, nuts, bearings, pulleys and bottles: steps along one axis."""
    length, steps = between(random, 0.3, 9), random.integers(1, 6)
    heights = np.append(0, np.cumsum(random.dirichlet(np.full(steps, 1.2)))) * length
    radii = np.exp(random.uniform(-1, 0, steps))
    bore, pieces = radii.min() * random.uniform(0.3, 0.9) * (random.random() < 0.5), []
    for radius, low, high in zip(radii, heights, heights[1:], strict=False):
        along = np.linspace(0, 1, 13)
        swell = [
            0 * along,
            0 * along,
            0 * along,
            along * random.uniform(-0.6, 0.6),
            np.sin(np.pi * along) * random.uniform(-0.4, 0.4),
            np.sqrt(1 - along**2) - 1,
            -0.12 * (np.arange(13) % 2),
        ][random.integers(7)]
        wall = np.stack([np.maximum(radius * (1 + swell), 1.05 * bore), low + along * (high - low)], axis=1)
        wall = wall if swell.any() else wall[[0, -1]]
        pieces.append(revolved([(bore, low), *wall, (bore, high)], random.choice([ROUND, 6, 4], p=[0.8, 0.16, 0.04])))
    if random.random() < 0.3:
        pieces.append(placed(_fitting(random, radii[-1] * 1.4), (0, 0, length)))
    return joined(pieces)


def _panel(random: Generator, width: float, height: float, thickness: float) -> Mesh:
    """A plate with openings in the cells of a grid, which are mostly alike from left to right."""
    columns, rows = (random.integers(1, 2 + int(4 * side / max(width, height))) for side in (width, height))
    across, down, holes = 0.92 * width / columns, 0.92 * height / rows, []
    is_even, is_mirrored, share = random.random() < 0.4, random.random() < 0.7, random.uniform(0.3, 1)
    seed = random.integers(1 << 30)
    for column, row in np.ndindex(columns, rows):
        own = np.random.default_rng([seed, min(column, columns - 1 - column) if is_mirrored else column, row])
        if own.random() < share:
            own = np.random.default_rng(seed) if is_even else own
            centre = (column + 0.5 - columns / 2) * across, (row + 0.5 - rows / 2) * down
            holes.append(opening(own, across * own.uniform(0.25, 0.8), down * own.uniform(0.25, 0.8), centre))
    return extruded(rectangle(width, height, rounding=random.choice([0, 0, 0.2, 0.4])), thickness, holes)


def _bracket(random: Generator) -> Mesh:
    """A plate, with up to three more folded up from its sides."""
    sides, thickness = np.array([between(random, 0.5, 3), 1]), between(random, 0.03, 0.3)
    pieces = [_panel(random, sides[0], sides[1], thickness)]
    for side in random.permutation(4)[: random.integers(4)]:
        axis, rise = side % 2, between(random, 0.3, 1.6)
        at = np.array([0, 0, rise / 2])
        at[axis] = random.choice([0.5, 0.5, 0.25, 0]) * (-1) ** (side // 2) * (sides[axis] - thickness) - thickness / 2
        width, height = (rise, sides[0]) if axis else (sides[1], rise)
        pieces.append(placed(_panel(random, width, height, thickness), at, axis))
    return joined(pieces)


def _section(random: Generator) -> Mesh:
    """An outline of steps and slopes, drawn out into a bar, a clip or a block."""
    count = random.integers(2, 7)
    edges = np.append(0, np.cumsum(random.dirichlet(np.full(count, 2)))) * between(random, 0.6, 3)
    tops, bottoms = (random.choice([0.08, 0.25, 0.5, 0.5], count) for _ in range(2))
    bottoms = [tops, bottoms, 0 * tops][random.integers(3)]
    if random.random() < 0.5:
        edges = np.append(-edges[:0:-1], edges) / 2
        tops, bottoms = np.append(tops[::-1], tops), np.append(bottoms[::-1], bottoms)
    inset = np.diff(edges) * random.choice([0, 0, 0.3])
    xs = np.stack([edges[:-1] + inset, edges[1:] - inset], axis=1).ravel()
    outline = np.stack([np.append(xs, xs[::-1]), np.append(tops.repeat(2), -bottoms.repeat(2)[::-1])], axis=1)
    widest = int(np.argmax((tops + bottoms) * np.diff(edges)))
    room = min(tops[widest] + bottoms[widest], edges[widest + 1] - edges[widest] - 2 * inset[widest])
    centre = (edges[widest] + edges[widest + 1]) / 2, (tops[widest] - bottoms[widest]) / 2
    holes = [opening(random, 0.7 * room, 0.7 * room, centre)] * (random.random() < 0.5)
    return extruded(outline, between(random, 0.1, 5), holes)


def _barrel(random: Generator, radius: float, rise: float) -> Mesh:
    """Steps outside, rings sunk into its end, and perhaps a knurled band."""
    steps, rings = int(random.integers(1, 6)), int(random.choice([0, 1, 1, 2, 4, 6]))
    radii = radius * np.cumprod(random.uniform(0.7 ** (2 / max(steps, 2)), 1.08, steps))
    heights = np.append(0, np.cumsum(random.dirichlet(np.full(steps, 2)))) * rise
    sunk = radii[-1] * np.cumprod(random.uniform(0.45 ** (1 / max(rings, 1)), 0.95, rings))
    floors = rise - np.arange(rings + 1) * min(0.3 * rise, 0.5 * radius) / max(rings, 1)
    wall = np.stack([np.append(radii, sunk).repeat(2), np.append(heights.repeat(2)[1:-1], floors.repeat(2)[1:-1])], 1)
    pieces = [revolved([(0, 0), *wall, (0, floors[-1])])]
    band, ridges = random.integers(steps), int(random.integers(12, 40))
    if random.random() < 0.2:
        knurl = circle(radii[band] * np.tile([1.01, 1.01, 1.07, 1.07], ridges), sides=4 * ridges)
        ring = extruded(knurl, 0.8 * np.diff(heights)[band], [circle(radii[band])])
        pieces.append(placed(ring, (0, 0, heights[band])))
    return joined(pieces)


def _fitting(random: Generator, size: float) -> Mesh:
    """What stands out from a surface: a boss, a barrel, a block, a socket or a row of pins."""
    rise, other = size * between(random, 0.04, 1.4), size * between(random, 0.3, 1)
    if (kind := random.random()) < 0.45:
        return _barrel(random, size / 2, rise)
    width, height = random.permutation([size, other])
    if kind < 0.9:
        holes = [opening(random, 0.7 * width, 0.7 * height)] * (random.random() < 0.35)
        block = extruded(rectangle(width, height, rounding=random.choice([0, 0, 0.4, 1])), 0.7 * rise, holes)
        taper = 1 - random.choice([0, 0, 0.4]) * block.vertices[:, 2:] / rise * [1, 1, 0]
        return Mesh(block.vertices * taper, block.faces)
    count = random.integers(2, 7)
    places = (np.arange(count) + 0.5) / count - 0.5
    return joined([extruded(rectangle(0.4 * size / count, other / 3, (size * x, 0)), rise) for x in places])


def _with_fittings(random: Generator, body: Mesh, faces: list[tuple[int, int]], largest: float) -> Mesh:
    """One fitting for each axis and sign. The first is the largest, and lies nearest the middle."""
    low, high, pieces = body.vertices.min(axis=0), body.vertices.max(axis=0), [body]
    for number, (axis, sign) in enumerate(faces):
        room = np.delete(high - low, axis)
        size = largest * (room.min() if number == 0 else room.prod() ** 0.5) * random.uniform(0.45, 1)
        size *= 1 if number == 0 else random.uniform(0.2, 0.7)
        spread = random.uniform(-0.5, 0.5, 3) * (1 if number else random.choice([0, 0.7]))
        at = (low + high) / 2 + spread * (high - low - size).clip(min=0)
        at[axis] = (high if sign > 0 else low)[axis] - sign * 0.01
        pieces.append(placed(_fitting(random, size), at, axis, sign))
    return joined(pieces)


def _board(random: Generator) -> Mesh:
    """A thin plate with components on one side."""
    plate = _panel(random, between(random, 1, 3), 1, 0.04)
    return _with_fittings(random, plate, [(2, 1)] * random.integers(2, 12), 0.55)


def _housing(random: Generator) -> Mesh:
    """A motor, an instrument or an appliance: a body with fittings on several sides."""
    outline = rectangle(between(random, 1, 2.2), 1, rounding=random.choice([0, 0, 0.15, 0.4, 1]))
    body = placed(extruded(outline, between(random, 0.3, 1.8)), (0, 0, 0), random.choice([2, 2, 1, 0]))
    if random.random() < 0.45:  # a grip, a hood or a second body
        low, high = body.vertices.min(axis=0), body.vertices.max(axis=0)
        shares = random.permutation([between(random, 0.15, 0.5), *random.uniform(0.5, 1.3, 2)])
        width, height, depth = (high - low) * shares
        block = extruded(rectangle(width, height, rounding=random.choice([0, 0.4, 1])), depth)
        aside = (high - low) * random.uniform(-0.45, 0.45, 3) * [1, 0.6, 0.3]
        body = joined([body, placed(block, (low + high) / 2 * [1, 1, 0] + aside + [0, 0, low[2]])])
    sides = [(2, 1), (2, 1), (1, 1), (1, 1), (1, 1), (0, 1), (0, -1), (2, -1), (1, -1)]
    faces = [(2, 1), *(sides[n] for n in random.integers(len(sides), size=random.integers(1, 12)))]
    return _with_fittings(random, body, faces, 1)


FAMILIES: tuple[Callable[[Generator], Mesh], ...] = (
    _wheel,
    _turned,
    _bracket,
    _section,
    _board,
    *[_housing] * 5,
    sleeve,
    sleeve,
    races,
    profile,
    stamping,
    mount,
    bent,
)
