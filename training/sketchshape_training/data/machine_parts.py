"""Generated parts with an inside worth cutting through, or with a free outline."""

import numpy as np
from numpy.random import Generator

from sketchshape.api.shapes import Mesh
from sketchshape_training.data.solids import (
    ROUND,
    Points,
    between,
    bolt_circle,
    circle,
    extruded,
    joined,
    opening,
    placed,
    rectangle,
    revolved,
    swept,
)


def _wall(random: Generator, low: float, high: float, length: float) -> Points:
    """Radii and heights of steps, grooves and tapers, often alike from both ends."""
    count = random.integers(1, 5)
    radii = random.choice(np.exp(random.uniform(np.log(low), np.log(high), 3)), count)
    spans = random.dirichlet(np.full(count, 1.0)) + 0.04
    if random.random() < 0.4:
        radii, spans = np.append(radii, radii[-2::-1]), np.append(spans, spans[-2::-1])
    ends = np.append(0, np.cumsum(spans)) * length / spans.sum()
    slopes = np.diff(ends) * random.choice([0, 0, 0, 0.1, 0.45], len(radii))
    heights = np.stack([ends[:-1] + slopes, ends[1:] - slopes], axis=1).ravel()
    heights[[0, -1]] = 0, length
    return np.stack([radii.repeat(2), heights], axis=1)


def sleeve(random: Generator) -> Mesh:
    """Bushes, hubs, nuts, cups and nozzles: a bore with steps, and perhaps a flange, teeth or a screw's boss."""
    length, divide = between(random, 0.15, 7), random.uniform(0.35, 0.9)
    outside = _wall(random, divide * 1.05, 1, length)
    bore = _wall(random, divide * random.uniform(0.3, 0.9), divide, length)
    if random.random() < 0.2:  # it is blind
        floor = length * random.uniform(0.08, 0.7)
        bore = np.array([(0, 0), (0, floor), *((radius, max(height, floor)) for radius, height in bore)])
    pieces = [revolved([*outside, *bore[::-1]], 2 * ROUND)]
    for _ in range(random.choice(3, p=[0.4, 0.45, 0.15])):
        thickness = min(between(random, 0.1, 0.9), length * random.uniform(0.15, 0.7))
        reach, at = between(random, 1.5, 2.6), (0, 0, random.choice([0, 0, 0.5, 1]) * (length - thickness))
        teeth, holes = int(random.integers(10, 40)), bolt_circle(random, 1, 0.95 * reach)
        outline, holes = [
            (circle(reach, sides=2 * ROUND), holes),
            (rectangle(2 * reach, 2 * reach, rounding=random.uniform(0, 0.5)), holes),
            (rectangle(2 * reach, 2.2, rounding=1), [circle(0.16 * reach, (0.75 * x * reach, 0)) for x in (-1, 1)]),
            (circle(1.2, sides=6), []),
            (circle(np.tile([1, 1, 1.1, 1.1], teeth), sides=4 * teeth), []),
        ][random.integers(5)]
        pieces.append(placed(extruded(outline, thickness, [circle(divide), *holes]), at))
    return joined(pieces)


def races(random: Generator) -> Mesh:
    """Bearings, seals and wheels: rings within rings, with balls, rollers or a web between them."""
    width, (bore, inner, outer) = between(random, 0.2, 2.5), np.cumsum(random.dirichlet([5, 2, 3, 2]))[:3]
    chamfer, middle, room = 0.04 * random.integers(2) * min(width, 1), (inner + outer) / 2, (outer - inner) / 2

    def ring(low: float, high: float, inset: float = 0) -> Mesh:
        outline = rectangle(high - low, width - 2 * inset, ((low + high) / 2, width / 2), chamfer / (high - low) % 1)
        return revolved(outline, 2 * ROUND)

    if random.random() < 0.5:
        return joined([ring(bore, inner), ring(outer, 1), ring(inner, outer, width * random.uniform(0.04, 0.42))])
    radius, arc = min(room * 1.1, width / 2.2), np.linspace(0, np.pi, 9 if random.random() < 0.7 else 4)
    ball = revolved(radius * np.stack([np.sin(arc), -np.cos(arc)], axis=1), 12)
    count = int(np.clip(middle / radius * random.uniform(1.4, 2.8), 4, 20))
    balls = [placed(ball, (*centre, width / 2)) for centre in circle(middle, sides=count)]
    return joined([ring(bore, inner), ring(outer, 1), *balls])


def profile(random: Generator) -> Mesh:
    """Rails and channels: one side's slots and ribs, repeated round the axis."""
    sides, count = random.choice([2, 4, 4, 4, 3, 6]), random.integers(1, 4)
    reach = np.tan(np.pi / sides) if sides > 2 else between(random, 0.6, 3)
    depths = np.append(0, np.sort(random.uniform(0.08, 0.7, count)))
    widths = random.uniform(0.15, 0.85, count) * (1 - depths[1:]) * reach * random.choice([1, 1.3])
    half = np.minimum(widths.repeat(2), 0.92 * (1 - depths.repeat(2)[1:-1]) * reach) + 1j * (1 - depths.repeat(2)[1:-1])
    side = np.concatenate([[reach + 1j], half, -half[::-1].conj(), [-reach + 1j][: int(sides == 2)]])
    outline = np.outer(np.exp(2j * np.pi * np.arange(sides) / sides), side).ravel()
    core = 1.3 * (1 - depths[-1]) * min(reach, 1)
    holes = [opening(random, core, core)] * (random.random() < 0.7)
    return extruded(np.stack([outline.real, outline.imag], axis=1), between(random, 0.3, 12), holes)


def stamping(random: Generator) -> Mesh:
    """Links, levers, cams, clips and open rings: a plate round some eyes, or along an arc."""
    thickness = between(random, 0.05, 0.7)
    if random.random() < 0.35:
        turn = np.linspace(-1, 1, 48) * np.pi * random.uniform(0.5, 0.98)
        width = between(random, 0.08, 0.5) * (1 + random.uniform(0, 0.6) * np.cos(turn))
        lug = np.where(np.abs(turn) > turn[-1] - 0.35, random.choice([0, 0.3, 0.4]), 0)
        arcs = np.concatenate([(1 + np.maximum(width, lug)) * np.exp(1j * turn), np.exp(1j * turn[::-1])])
        eyes = [1.15 * np.exp(1j * sign * (turn[-1] - 0.16)) for sign in (-1, 1) if lug[0]]
        holes = [circle(0.07, (eye.real, eye.imag), 12) for eye in eyes]
        return extruded(np.stack([arcs.real, arcs.imag], axis=1), thickness, holes)
    count, hub, eye = random.integers(1, 5), between(random, 0.4, 1), between(random, 0.25, 0.6)
    angles = 2 * np.pi * np.arange(count) / count if random.random() < 0.7 else 1.6 * np.arange(count)
    centres = (hub + eye) * between(random, 1, 3) * np.exp(1j * angles)
    rays, neck = np.exp(1j * np.linspace(0, 2 * np.pi, 144, endpoint=False)), random.uniform(0.55, 1)
    along = np.linspace(0, 1, 14)[:, None]
    places, radii = (along * centres).ravel(), (hub + along * (eye - hub)) * np.where(along % 1, neck, 1) + 0 * angles
    seen = places[:, None] / rays  # each ray leaves the furthest of the discs that it meets
    spare = radii.ravel()[:, None] ** 2 - seen.imag**2
    outline = circle(np.where(spare > 0, seen.real + np.sqrt(spare.clip(min=0)), 0).max(axis=0), sides=len(rays))
    holes = [opening(random, 1.2 * hub, 1.2 * hub), *(circle(eye / 2, (z.real, z.imag), 16) for z in centres)]
    boss = [extruded(circle(0.9 * hub), thickness + between(random, 0.2, 1.5), holes[:1])] * (random.random() < 0.4)
    return joined([extruded(outline, thickness, holes), *boss])


def mount(random: Generator) -> Mesh:
    """Pillow blocks, clamps and supports: an eye on a foot."""
    height, bore, depth = between(random, 1, 3.5), random.uniform(0.35, 0.8), between(random, 0.4, 3)
    foot, reach, arc = between(random, 0.2, 0.7), between(random, 1.6, 3.5), np.linspace(0, np.pi, 13)
    top = np.stack([np.cos(arc), np.sin(arc)], axis=1) if random.random() < 0.6 else np.array([[1, 1], [-1, 1]])
    base = random.uniform(0.6, 0.7 * reach)
    eye = extruded(np.array([*top, (-base, -height), (base, -height)]), depth, [circle(bore)])
    width = depth * random.choice([1, 1, 1.8])
    holes = [opening(random, 0.22 * reach, min(0.5 * width, 0.22 * reach), (0.84 * x * reach, 0)) for x in (-1, 1)]
    plate = extruded(rectangle(2 * reach, width, rounding=random.choice([0, 0.3, 1])), foot, holes)
    return joined([eye, Mesh(plate.vertices[:, [0, 2, 1]] + [0, -height - 0.01, depth / 2], plate.faces)])


def bent(random: Generator) -> Mesh:
    """Elbows, tees, hooks and springs."""
    bore = random.uniform(0.6, 0.9) * (random.random() < 0.7)
    if (kind := random.random()) < 0.2:
        turn = np.linspace(0, 2 * np.pi * random.integers(3, 9), 110)
        coil = between(random, 3, 9) * np.exp(1j * turn)
        return swept(np.stack([coil.real, coil.imag, turn * random.uniform(0.4, 1.2)], axis=1), 0, 8)
    leg, rim = between(random, 1.5, 5), between(random, 1.15, 2)
    end = revolved([(bore, 0), (rim, 0), (rim, 0.9 / rim), (bore, 0.9 / rim)])
    if kind < 0.45:
        arm = joined([revolved([(bore, 0), (1, 0), (1, leg), (bore, leg)]), placed(end, (0, 0, leg))])
        ways = [(0, 1), (0, -1), (1, 1), (1, -1)][: random.integers(3, 5)]
        return joined([placed(arm, (0, 0, 0), axis, sign) for axis, sign in ways])
    turn, radius = np.linspace(0, random.choice([0.25, 0.5, 0.5, 1]) * np.pi, 10), between(random, 1.2, 7)
    bend = radius * np.exp(1j * turn)
    path = np.array([bend[0] - 1j * leg, *bend, bend[-1] * (1 + 1j * leg / radius)])
    pipe = swept(np.stack([path.real, path.imag, 0 * path.real], axis=1), bore, 16)
    ends = [placed(end, (radius, -leg, 0), 1), placed(end, (-leg, radius, 0), 0)]
    return joined([pipe, *ends[: 2 if np.isclose(turn[-1], np.pi / 2) else 1]]) if random.random() < 0.6 else pipe
