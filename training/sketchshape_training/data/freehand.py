"""Imitations of freehand sketches: simpler than the shape, out of proportion, with inner lines missing or invented.

The mesh is distorted as memory distorts it. Its edges are then traced into strokes, and each is drawn on its own.
`roughness` scales every fault: 0 is a tracing, and 1 is a quick sketch.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.cutting import cut_in_half
from sketchshape.geometry.pieces import piece_of_each_face
from sketchshape.rendering.angles import Floats
from sketchshape.rendering.fused import Surface
from sketchshape.sketches.normal import Mask, Picture, draw_strokes
from sketchshape_training.data.invented import invented
from sketchshape_training.data.tracing import STRIDE, trace

SIDE = 208  # of the picture that is traced; lengths below are in its pixels
STRETCH, UNEVENNESS, PIECE_SIZE = 0.12, 0.22, 0.13  # spreads of logarithms: of a side, a third of it, and a piece
NEAREST_EYE = 2.5  # in radii of the shape
PIECE_PLACE, FORGOTTEN = 0.02, 0.7  # a small piece's spread in radii of the shape, and its chance of being left out
SQUARING = 0.25  # at most, of the logarithm of a drawing's aspect
CUT_FACE_ALONE, ASKEW = 0.25, 0.3  # shares: of sections with nothing behind the cut, and of neat drawings
TREMOR = 0.9
KEPT_ROUND = 0.8  # the share of drawings of a round thing in which only its radii are wrong
OBLIQUE = 0.35  # the share of drawings whose front is levelled, as if it faced the viewer
SEEN_THROUGH = 0.04  # the share that show hidden lines
MOST_OMITTED, LONGEST_SKIPPED = 0.55, 22  # of the area, in which inner lines are left out; and of inner lines
WOBBLES = ((3, 5.0), (7, 1.6))  # control points across the picture, and their spread
TILT, SHEAR = 0.035, 0.035


@dataclass(frozen=True)
class Subject:
    """A mesh to draw, with its connected pieces."""

    mesh: Mesh
    piece: NDArray[np.integer]  # of each vertex
    centres: Floats
    sizes: Floats  # each piece's longest side

    @classmethod
    def of(cls, mesh: Mesh) -> "Subject":
        piece = np.zeros(len(mesh.vertices), np.int32)
        piece[mesh.faces] = piece_of_each_face(mesh.faces)[:, None]
        low, high = (np.full((piece.max() + 1, 3), limit) for limit in (np.inf, -np.inf))
        np.minimum.at(low, piece, mesh.vertices)
        np.maximum.at(high, piece, mesh.vertices)
        return cls(mesh, piece, (low + high) / 2, (high - low).max(axis=1))

    def stretched(self, factors: Floats) -> "Subject":
        return replace(self, mesh=Mesh(self.mesh.vertices * factors, self.mesh.faces), centres=self.centres * factors)


def draw_freehand(
    subject: Subject, axes: Floats, roughness: float, random: Generator, neat: bool = False, cut: bool = False
) -> Picture:
    """A sketch in normal form, from about the camera with these axes (3, 3). With `cut`, it is a section.

    A `neat` one is made with instruments: it is as ill remembered, but its lines are true.
    """
    remembered = _remembered(subject, roughness, random)
    seen, shakiness = remembered.vertices @ axes.T, 0 if neat else roughness
    if not (neat or cut) and np.abs(axes[2]).max() < 0.9999:  # a face that is drawn squarely is drawn flat
        seen /= 1 - random.uniform(0, 1 / NEAREST_EYE) * seen[:, 2:].clip(-1.2, 1.2)
    mesh = Mesh(seen, remembered.faces)
    if cut:
        mesh, behind = cut_in_half(mesh, np.eye(3))
        if behind < len(mesh.faces) and random.random() < CUT_FACE_ALONE:
            mesh = Mesh(mesh.vertices, mesh.faces[behind:])
    surface = Surface(mesh)
    strokes, edges, body = _traced(surface, np.eye(3), roughness, shakiness, random)
    if random.random() < SEEN_THROUGH and not cut:
        strokes += _traced(surface, np.diag([1, 1, -1]), roughness, shakiness, random)[0]
    strokes += invented(edges, body, roughness / 4 if neat else roughness, random)
    strokes = strokes or [np.array([[0.0, 0], [SIDE, 0]])]
    points = np.concatenate(strokes)
    for count, spread in WOBBLES:
        points += shakiness * spread * random.uniform(0.3, 1.3) * smooth_noise(points / SIDE, count, 2, random)
    # People draw what is long or flat nearer to a square than it is.
    sides = np.ptp(points, axis=0).clip(min=1)
    points *= (sides.max() / sides).clip(max=4) ** (roughness * random.uniform(-0.1, SQUARING))
    if not neat or random.random() < ASKEW:
        points = points @ _skew(axes, roughness, random).T
    return draw_strokes(np.split(points, np.cumsum([len(stroke) for stroke in strokes])[:-1]))


def _remembered(subject: Subject, roughness: float, random: Generator) -> Mesh:
    """Small pieces move, change size or are forgotten. Each axis is stretched unevenly, which keeps flat faces flat."""
    piece, centres, sizes = subject.piece, subject.centres, subject.sizes
    is_small = sizes < 0.9
    growth = np.expm1(roughness * random.normal(PIECE_SIZE / 2, PIECE_SIZE, len(sizes))) * is_small
    shifts = roughness * random.normal(0, PIECE_PLACE, centres.shape) * is_small[:, None]
    vertices = subject.mesh.vertices + growth[piece, None] * (subject.mesh.vertices - centres[piece]) + shifts[piece]
    is_forgotten = random.random(len(sizes)) < roughness * random.uniform(0, FORGOTTEN) * (1 - sizes / sizes.max()) ** 3
    around = _round_axes(subject.mesh) if random.random() < KEPT_ROUND else []
    if around:
        radii = np.linalg.norm(vertices[:, around], axis=1, keepdims=True).clip(min=1e-6)
        vertices[:, around] *= _unevenly(radii, 0, roughness, random) / radii
    for axis in sorted({0, 1, 2} - {*around}):
        moved = _unevenly(vertices[:, axis], vertices[:, axis].min(), roughness, random)
        vertices[:, axis] = moved - moved.max() / 2
    return Mesh(vertices, subject.mesh.faces[~is_forgotten[piece[subject.mesh.faces[:, 0]]]])


def _round_axes(mesh: Mesh) -> list[int]:
    """The two in whose plane the mesh's outline is a circle, if there are such."""
    squares, reach = mesh.vertices**2, np.abs(mesh.vertices).max(axis=0)
    radii = np.sqrt((squares.sum(axis=1, keepdims=True) - squares).max(axis=0))
    planes = ([n for n in range(3) if n != axis] for axis in range(3))
    return next((plane for plane, radius in zip(planes, radii, strict=True) if radius < 1.17 * reach[plane].min()), [])


def _unevenly(values: Floats, least: float, roughness: float, random: Generator) -> Floats:
    """Their distances from `least`, of which some stretches have grown and others shrunk."""
    knots = np.linspace(least, values.max() + 1e-6, random.integers(3, 6))
    paces = np.exp(roughness * (random.normal(0, STRETCH) + random.normal(0, UNEVENNESS, len(knots) - 1)))
    return np.interp(values, knots, np.append(0, np.cumsum(np.diff(knots) * paces)))


def _traced(
    surface: Surface, axes: Floats, roughness: float, shakiness: float, random: Generator
) -> tuple[list[Floats], Mask, Mask]:
    """Strokes along the lines that are worth drawing; and all the view's lines, and its body."""
    crease, step = 20 + 55 * random.random() ** 1.5, 2 + 7 * roughness * random.random()
    edges, face = surface.edges(axes.astype(np.float32), SIDE, crease, step)
    ground = np.pad(face < 0, 2, constant_values=True)
    near_ground = ground[:-4, 2:-2] | ground[4:, 2:-2] | ground[2:-2, :-4] | ground[2:-2, 4:] | (face < 0)
    starts = random.permutation(np.argwhere(edges))
    starts = starts[np.argsort(~near_ground[tuple(starts.T)], kind="stable")]
    points, stroke = trace(edges, starts, 1 + int((1 + 7 * roughness) * random.random() ** 1.5))
    if not len(points):
        return [], edges, face >= 0
    lengths = np.bincount(stroke)
    columns, rows = points.astype(int).T
    is_outline = np.bincount(stroke, near_ground[rows, columns]) > 0.5 * lengths
    interest = np.bincount(stroke, smooth_noise(points / SIDE, 6, 1, random)[:, 0]) / lengths
    interest = interest + random.normal(0, 0.5, len(lengths)) + 0.4 * np.log(lengths)
    omitted = min(roughness * MOST_OMITTED * random.random() + len(lengths) / 1000, 0.9)
    is_long = STRIDE * lengths > 2 * STRIDE + roughness * LONGEST_SKIPPED * random.random()
    kept = np.where(is_outline, lengths > 1, is_long & (interest >= np.quantile(interest, omitted)))[stroke]
    numbers = np.unique(stroke[kept], return_inverse=True)[1]
    return by_hand(points[kept], numbers, shakiness, random) if kept.any() else [], edges, face >= 0


def by_hand(points: Floats, stroke: NDArray[np.int64], roughness: float, random: Generator) -> list[Floats]:
    """Each stroke smoothed, then moved, turned, lengthened and bowed a little."""
    lengths = np.bincount(stroke)
    count, ends = len(lengths), np.cumsum(lengths)
    place = np.arange(len(points)) - (ends - lengths)[stroke]
    is_inner = ((place > 0) & (place < lengths[stroke] - 1))[:, None]
    for _ in range(random.integers(1, 3 + int(5 * roughness))):
        points = np.where(is_inner, (np.roll(points, 1, 0) + 2 * points + np.roll(points, -1, 0)) / 4, points)
    z: NDArray[np.complex128] = points @ np.array([1, 1j])
    centres = np.add.reduceat(z, ends - lengths) / lengths
    shake = roughness * random.uniform(0.3, 1.3)

    def noise(spread: float) -> NDArray[np.complexfloating]:
        return shake * spread * random.normal(size=2 * count).view(np.complex128)

    reach, along = STRIDE * lengths / 2, (place / lengths[stroke].clip(min=2))
    z += noise(1.3)[stroke] + (z - centres[stroke]) * ((noise(1.5) + shake) / reach.clip(min=10))[stroke]
    for waves in (1, 2, 5):
        z += (noise(1.3 / waves**0.7) * (reach / 30).clip(max=1.5))[stroke] * np.sin(np.pi * waves * along)
    z += roughness * TREMOR * random.random() ** 2 * random.normal(size=2 * len(z)).view(np.complex128)
    strokes = np.split(np.stack([z.real, z.imag], axis=1), ends[:-1])
    retraced = np.flatnonzero(random.random(count) < 0.3 * roughness * random.random() ** 4)
    return [*strokes, *(strokes[n] + random.normal(0, 1.5, 2) for n in retraced)]


def smooth_noise(points: Floats, count: int, channels: int, random: Generator) -> Floats:
    """(N, channels) at points (N, 2) from 0 to 1, with a spread of about 1."""
    across, down = np.exp(-((points.T[..., None] * (count - 1) - np.arange(count)) ** 2))
    return ((across @ random.normal(size=(channels, count, count))) * down).sum(axis=2).T / 1.25


def _skew(axes: Floats, roughness: float, random: Generator) -> Floats:
    """(2, 2): a slight tilt and shear and, in an oblique drawing, what levels the side that most faces the viewer."""
    tilt, shear = roughness * random.normal(0, (TILT, SHEAR))
    widest = np.abs(axes[0]).argmax()
    levelling = axes[1, widest] / axes[0, widest] * random.uniform(0.5, 1) * (random.random() < OBLIQUE)
    return np.array([[1, shear - tilt], [tilt + levelling, 1]])
