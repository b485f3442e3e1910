"""What people draw on a shape that its mesh does not have: marks, words, and scribbles for what is dark."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from sketchshape.rendering.angles import Floats

SHADED = 0.2  # the share of quick sketches with some area filled in
TURN = np.linspace(0, 2 * np.pi, 16)
RING, BOX = np.stack([np.cos(TURN), np.sin(TURN)], axis=1), np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])


def invented(edges: NDArray[np.bool_], body: NDArray[np.bool_], roughness: float, random: Generator) -> list[Floats]:
    """Strokes within the body of a view. They stand for what a mesh has only in its texture, or not at all."""
    strokes: list[Floats] = []
    for _ in range(random.poisson(3 * roughness * random.random())):
        centre = random.uniform(0.15, 0.85, 2) * len(body)
        size = np.exp(random.normal(2.0, 0.45) + random.normal(0, 0.3, 2))
        placed = [centre + size * stroke for stroke in _mark(random)]
        columns, rows = np.concatenate(placed).astype(int).clip(0, len(body) - 1).T
        if body[rows, columns].all():
            strokes += placed
    if random.random() < SHADED * roughness:
        areas, count = ndimage.label(body & ~edges)
        sizes = np.bincount(areas.ravel(), minlength=count + 1)
        fitting = np.flatnonzero((sizes > 120) & (sizes < 0.3 * body.sum()))
        for number in random.permutation(fitting[fitting > 0])[: random.integers(1, 4)]:
            strokes += _shading(areas == number, random)
    return strokes


def _mark(random: Generator) -> list[Floats]:
    """About 2 across, round the origin."""
    dash = random.normal(size=2) * np.array([[-1], [1]])
    match random.integers(6):
        case 0:
            return [RING]
        case 1:
            return [BOX]
        case 2:
            return [2 * dash]
        case 3:
            return [dash + step * dash[0, ::-1] * [0.5, -0.5] for step in range(3)]
    count = random.integers(3, 7)  # the letters of a word
    letters = random.uniform(-1, 1, (count, 4, 2)) * [0.35, 0.7]
    return [letter + np.array([0.9 * (place - count / 2), 0]) for place, letter in enumerate(letters)]


def _shading(area: NDArray[np.bool_], random: Generator) -> list[Floats]:
    """Hatching, cross-hatching or a scribble."""
    points, gap = np.argwhere(area)[:, ::-1].astype(float), random.uniform(5, 13)
    if random.random() < 0.35:
        steps = random.normal(0, 0.7 * gap, (int(min(len(points) / gap**2 * 2, 120)) + 2, 2))
        path, some = [points[random.integers(len(points))]], points[:: 1 + len(points) // 200]
        for step in steps:
            path.append(some[np.abs(some - path[-1] - 1.5 * step).sum(axis=1).argmin()])
        return [np.array(path)]
    strokes, first = [], random.uniform(0, np.pi)
    for angle in (first, first + np.pi / 2)[: random.integers(1, 3)]:
        turned = (points @ [1, 1j]) * np.exp(1j * angle)
        for level in np.arange(turned.imag.min() + gap / 2, turned.imag.max(), gap):
            row = np.flatnonzero(np.abs(turned.imag - level) < 0.6)
            row = row[np.argsort(turned.real[row])]
            runs = np.split(row, np.flatnonzero(np.diff(turned.real[row]) > 4) + 1)
            strokes += [points[run[[0, -1]]] + random.normal(0, 1.2, (2, 2)) for run in runs if len(run) > 3]
    return strokes
