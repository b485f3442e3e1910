"""Imitations of freehand sketches: simpler than the shape, out of proportion, with inner lines missing or invented.

The mesh is distorted as memory distorts it. Its edges are then traced into strokes, and each is drawn on its own.
`roughness` scales every fault: 0 is a tracing, and 1 is a quick sketch.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import Floats
from sketchshape.rendering.fused import Surface
from sketchshape.sketches.normal import Picture, draw_strokes
from sketchshape_training.data.tracing import STRIDE, trace

SIDE = 208  # of the picture that is traced; lengths below are in its pixels
STRETCH, UNEVENNESS, PIECE_SIZE = 0.12, 0.22, 0.13  # spreads of logarithms: of a side, a third of it, and a piece
NEAREST_EYE = 2.5  # in radii of the shape
OBLIQUE = 0.35  # the share of drawings whose front is levelled, as if it faced the viewer
SEEN_THROUGH = 0.04  # the share that show hidden lines
MOST_OMITTED, LONGEST_SKIPPED = 0.55, 22  # of the area, in which inner lines are left out; and of inner lines
WOBBLES = ((3, 5.0), (7, 1.6))  # control points across the picture, and their spread
TILT, SHEAR = 0.035, 0.035


@dataclass(frozen=True)
class Subject:
    """A mesh to draw."""

    mesh: Mesh

    @cached_property
    def pieces(self) -> tuple[NDArray[np.integer], Floats, Floats]:
        """Each vertex's connected piece, and each piece's centre and longest side."""
        vertices, faces = self.mesh.vertices, self.mesh.faces
        ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
        links = sparse.coo_array((np.ones(faces.size, bool), ends), shape=(len(vertices),) * 2)
        count, piece = sparse.csgraph.connected_components(links, directed=False)
        low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
        np.minimum.at(low, piece, vertices)
        np.maximum.at(high, piece, vertices)
        return piece, (low + high) / 2, (high - low).max(axis=1)


def draw_freehand(subject: Subject, axes: Floats, roughness: float, random: Generator) -> Picture:
    """A sketch in normal form, from about the camera with these axes (3, 3)."""
    seen = _remembered(subject, roughness, random) @ axes.T
    if np.abs(axes[2]).max() < 0.995:  # a face that is drawn squarely is drawn flat
        seen /= 1 - random.uniform(0, 1 / NEAREST_EYE) * seen[:, 2:].clip(-1.2, 1.2)
    surface = Surface(Mesh(seen, subject.mesh.faces))
    points, stroke, face = _traced(surface, np.eye(3, dtype=np.float32), roughness, random)
    strokes = _by_hand(points, stroke, roughness, random) if len(points) else [np.array([[0.0, 0], [SIDE, 0]])]
    if random.random() < SEEN_THROUGH:
        points, stroke, _ = _traced(surface, np.diag([1, 1, -1]).astype(np.float32), roughness, random)
        strokes += _by_hand(points, stroke, roughness, random) if len(points) else []
    strokes += _invented(face, roughness, random)
    points = np.concatenate(strokes)
    for count, spread in WOBBLES:
        points += roughness * spread * _field(points, count, 2, random)
    ends = np.cumsum([len(stroke) for stroke in strokes])[:-1]
    return draw_strokes(np.split(points @ _skew(axes, roughness, random).T, ends))


def _remembered(subject: Subject, roughness: float, random: Generator) -> Floats:
    """Vertices. Small pieces change their size, and each axis is stretched unevenly, which keeps flat faces flat."""
    piece, centres, sizes = subject.pieces
    growth = np.expm1(roughness * random.normal(PIECE_SIZE / 3, PIECE_SIZE, len(sizes))) * (sizes < 0.9)
    vertices = subject.mesh.vertices + growth[piece, None] * (subject.mesh.vertices - centres[piece])
    for axis in vertices.T:
        knots = np.linspace(axis.min(), axis.max() + 1e-6, random.integers(3, 6))
        paces = np.exp(roughness * (random.normal(0, STRETCH) + random.normal(0, UNEVENNESS, len(knots) - 1)))
        moved = np.append(0, np.cumsum(np.diff(knots) * paces))
        axis[:] = np.interp(axis, knots, moved - moved[-1] / 2)
    return vertices


def _traced(
    surface: Surface, axes: NDArray[np.float32], roughness: float, random: Generator
) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
    """The points and stroke numbers of the lines that are worth drawing, and each pixel's face."""
    crease, step = 30 + 45 * random.random() ** 2, 2 + 7 * roughness * random.random()
    edges, face = surface.edges(axes, SIDE, crease, step)
    ground = np.pad(face < 0, 2, constant_values=True)
    near_ground = ground[:-4, 2:-2] | ground[4:, 2:-2] | ground[2:-2, :-4] | ground[2:-2, 4:] | (face < 0)
    starts = random.permutation(np.argwhere(edges))
    starts = starts[np.argsort(~near_ground[tuple(starts.T)], kind="stable")]
    points, stroke = trace(edges, starts, 2 + int(3.5 * roughness * random.random()))
    if not len(points):
        return points, stroke, face
    lengths = np.bincount(stroke)
    columns, rows = points.astype(int).T
    is_outline = np.bincount(stroke, near_ground[rows, columns]) > 0.5 * lengths
    interest = np.bincount(stroke, _field(points, 6, 1, random)[:, 0]) / lengths + random.normal(0, 0.5, len(lengths))
    interest += 0.4 * np.log(lengths)
    omitted = min(roughness * MOST_OMITTED * random.random() + len(lengths) / 1000, 0.9)
    is_long = STRIDE * lengths > 2 * STRIDE + roughness * LONGEST_SKIPPED * random.random()
    kept = np.where(is_outline, lengths > 1, is_long & (interest >= np.quantile(interest, omitted)))[stroke]
    return points[kept], np.unique(stroke[kept], return_inverse=True)[1], face


def _by_hand(points: Floats, stroke: NDArray[np.int64], roughness: float, random: Generator) -> list[Floats]:
    """Each stroke smoothed, then moved, turned, lengthened and bowed a little."""
    lengths = np.bincount(stroke)
    count, ends = len(lengths), np.cumsum(lengths)
    place = np.arange(len(points)) - (ends - lengths)[stroke]
    is_inner = ((place > 0) & (place < lengths[stroke] - 1))[:, None]
    for _ in range(random.integers(1, 3 + int(5 * roughness))):
        points = np.where(is_inner, (np.roll(points, 1, 0) + 2 * points + np.roll(points, -1, 0)) / 4, points)
    z = points @ [1, 1j]
    centres = np.add.reduceat(z, ends - lengths) / lengths
    shake = roughness * random.uniform(0.3, 1.3)

    def noise(spread: float) -> NDArray[np.complexfloating]:
        return shake * spread * random.normal(size=2 * count).view(np.complex128)

    reach, along = STRIDE * lengths / 2, (place / lengths[stroke].clip(min=2))
    z += noise(1.3)[stroke] + (z - centres[stroke]) * ((noise(1.5) + shake) / reach.clip(min=10))[stroke]
    for waves in (1, 2, 5):
        z += (noise(1.3 / waves**0.7) * (reach / 30).clip(max=1.5))[stroke] * np.sin(np.pi * waves * along)
    strokes = np.split(np.stack([z.real, z.imag], axis=1), ends[:-1])
    retraced = np.flatnonzero(random.random(count) < 0.3 * random.random() ** 4)
    return [*strokes, *(strokes[n] + random.normal(0, 1.5, 2) for n in retraced)]


def _invented(face: NDArray[np.int64], roughness: float, random: Generator) -> list[Floats]:
    """Rings, boxes, dashes and hatching on the surface, for what a mesh has only in its texture, or not at all."""
    strokes: list[Floats] = []
    for _ in range(random.poisson(3 * roughness * random.random())):
        centre, size = random.uniform(0.15, 0.85, 2) * SIDE, np.exp(random.normal(2.0, 0.4) + random.normal(0, 0.3, 2))
        turn = np.linspace(0, 2 * np.pi, 16)
        dash = random.normal(size=2) * np.array([[-1], [1]])
        marks = [
            [np.stack([np.cos(turn), np.sin(turn)], axis=1)],
            [np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])],
            [2 * dash],
            [dash + step * dash[0, ::-1] * [0.5, -0.5] for step in range(3)],
        ][random.integers(4)]
        placed = [centre + size * mark for mark in marks]
        columns, rows = np.concatenate(placed).astype(int).clip(0, SIDE - 1).T
        if (face[rows, columns] >= 0).all():
            strokes += placed
    return strokes


def _field(points: Floats, count: int, channels: int, random: Generator) -> Floats:
    """Smooth noise at some points (N, channels), with a spread of about 1."""
    across, down = np.exp(-((points.T[..., None] * ((count - 1) / SIDE) - np.arange(count)) ** 2))
    return ((across @ random.normal(size=(channels, count, count))) * down).sum(axis=2).T / 1.25


def _skew(axes: Floats, roughness: float, random: Generator) -> Floats:
    """(2, 2): a slight tilt and shear and, in an oblique drawing, what levels the side that most faces the viewer."""
    tilt, shear = roughness * random.normal(0, (TILT, SHEAR))
    widest = np.abs(axes[0]).argmax()
    levelling = axes[1, widest] / axes[0, widest] * random.uniform(0.5, 1) * (random.random() < OBLIQUE)
    return np.array([[1, shear - tilt], [tilt + levelling, 1]])
