"""Batches for the outline network: sets of shapes that look alike, each with a line view and a freehand imitation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.cutting import cut_in_half
from sketchshape.geometry.mesh import UPRIGHT, sample_surface, simplify
from sketchshape.models.config import ModelConfig
from sketchshape.models.views import FACES, THREE_QUARTERS
from sketchshape.rendering.angles import Floats, camera_angles, camera_axes
from sketchshape.rendering.fused import FusedRenderer
from sketchshape.sketches.normal import Picture
from sketchshape.system.vectors import unit
from sketchshape_training.data.freehand import Subject, draw_freehand
from sketchshape_training.data.jitter import jitter
from sketchshape_training.data.parts import generate_part
from sketchshape_training.data.unfinished import around_a_point, here_and_there, one_side
from sketchshape_training.recipes import Outline

MOST_FACES = 12_000
CELLS, POINTS = 5, 600  # of the occupancy by which shapes count as alike
NEIGHBOURS, SAME = 64, 0.995
SQUARELY = 0.42  # the share of drawings that show one face
OVERTURNED, OVERTURNED_PARTS = 0.12, 0.35  # the shares of given meshes, and of parts, that are not drawn standing
ON_A_FIXED_VIEW = 0.6  # the share of three-quarter views that are among a model's own
AZIMUTH_ERROR, ELEVATION_ERROR = 11, 7  # spreads in degrees, between a view and its drawing
NEAT, NEAT_CUTS, ISOMETRIC = 0.27, 0.75, 0.4  # the shares of drawings, of sections, and of neat slanted views
CUT, CUT_PARTS = 0.05, 0.27  # of the square views of given meshes, and of parts
VARIETY = 0.12  # the spread of the logarithm by which given meshes are stretched, lest they be learned by heart
REAL = 0.7  # the share of given meshes' sets that start from a person's drawing, if there are any
UNSTEADIER = 0.5  # of the usual jitter, which such a drawing gets
PARTS = (one_side, 0.4, 0.9), (one_side, 0.5, 0.8), (around_a_point, 0.25, 0.8), (here_and_there, 0.5, 0.9)


@dataclass(frozen=True)
class Subjects:
    """Meshes, and any drawings that people made of them, each with its mesh's number and its camera."""

    meshes: Sequence[Mesh]
    drawings: Sequence[tuple[Picture, int, Floats]] = ()


class Pairs:
    """A set shares its camera, so that only the shapes themselves tell its members apart."""

    def __init__(self, given: Subjects, model: ModelConfig, settings: Outline) -> None:
        self.model, self.settings, self.given, self.real = model, settings, len(given.meshes), given.drawings
        everything = [simplify(mesh, MOST_FACES) for mesh in given.meshes]
        everything += map(generate_part, range(settings.parts))
        self.subjects = list(map(Subject.of, everything))
        self.occupancy = np.stack(list(map(_occupancy, everything)))
        self.renderer = FusedRenderer(model.rendering)

    def sample(self, random: Generator) -> tuple[Picture, Picture, NDArray[np.integer], NDArray[np.bool_]]:
        """Drawings and their views, each (pairs, size, size); and each pair's shape, and whether it is drawn whole."""
        pairs, settings = [], self.settings
        for _ in range(settings.sets):
            is_part = settings.parts and random.random() < settings.part_share
            first = int(random.integers(self.given, len(self.subjects)) if is_part else random.integers(self.given))
            angles, is_square = pick_camera(random)
            is_cut = is_square and random.random() < (CUT_PARTS if is_part else CUT)
            pose = _pose(random, 1 if is_cut else OVERTURNED_PARTS if is_part else OVERTURNED)
            stretch = np.exp(random.normal(0, VARIETY, 3)) ** (not is_part)
            real = None
            if self.real and not is_part and random.random() < REAL:
                real, first, angles = self.real[int(random.integers(len(self.real)))]
                is_square, is_cut, pose, stretch = False, False, np.eye(3), np.ones(3)
            for number in self._alike(first, random):
                is_neat = random.random() < (NEAT_CUTS if is_cut else NEAT)
                error = np.zeros(3) if is_cut else _camera_error(angles, is_square, is_neat, random)
                subject = self.subjects[number].stretched(stretch)
                roughness = random.uniform(*settings.roughness) * (random.random() if is_neat else 1)
                drawing = draw_freehand(subject, camera_axes(angles + error) @ pose, roughness, random, is_neat, is_cut)
                if real is not None and number == first:
                    drawing = jitter(real, random, UNSTEADIER)
                if not (is_whole := random.random() > settings.unfinished):
                    part_of, least, most = PARTS[random.integers(len(PARTS))]
                    drawing = part_of(drawing, random.uniform(least, most), random)
                axes, mesh = camera_axes(angles) @ pose, subject.mesh
                shown = cut_in_half(mesh, axes)[0] if is_cut else mesh
                [view] = self.renderer.pictures(shown, camera_angles(axes[None]), "lines", self.model.backbone.size)
                pairs.append((self.model.as_input(drawing), view, number, is_whole))
        drawings, views, shapes, whole = map(np.stack, zip(*pairs, strict=True))
        return drawings, views, shapes, whole

    def _alike(self, first: int, random: Generator) -> list[int]:
        likeness = self.occupancy @ self.occupancy[first]
        nearest = np.argsort(np.where(likeness < SAME, -likeness, 1))[:NEIGHBOURS]
        return [first, *random.permutation(nearest)[: self.settings.set_size - 1]]


def _occupancy(mesh: Mesh) -> NDArray[np.float32]:
    """Where the surface lies, on a coarse grid whose cells overlap."""
    points = sample_surface(mesh, POINTS) / np.abs(mesh.vertices).max()
    x, y, z = np.exp(-((points.T[..., None] * (CELLS - 1) / 2 - np.arange(CELLS) + (CELLS - 1) / 2) ** 2) * 3)
    return unit(np.sqrt(np.einsum("ni,nj,nk->ijk", x, y, z).ravel())).astype(np.float32)


def pick_camera(random: Generator) -> tuple[Floats, bool]:
    """Azimuth, elevation and roll, and whether they show one face squarely. The front is the likeliest side."""
    if random.random() < SQUARELY:
        azimuth, elevation = FACES[random.choice(len(FACES), p=[0.36, 0.17, 0.08, 0.17, 0.18, 0.04])]
        return np.array([azimuth, elevation, random.choice([0, 90, 180, 270], p=[0.7, 0.1, 0.1, 0.1])]), True
    odds = 1.5 + np.cos(np.deg2rad([azimuth for azimuth, _ in THREE_QUARTERS]))
    fixed = THREE_QUARTERS[random.choice(len(odds), p=odds / odds.sum())]
    return np.append(fixed + random.normal(0, (14, 10)) * (random.random() > ON_A_FIXED_VIEW), 0), False


def _camera_error(angles: Floats, is_square: bool, is_neat: bool, random: Generator) -> Floats:
    """How far a drawing's camera is from its view's."""
    if is_square:
        return random.normal(0, (AZIMUTH_ERROR, ELEVATION_ERROR, 0)) * 0.7 * (not is_neat and random.random() < 0.4)
    if is_neat and random.random() < ISOMETRIC:
        return np.array([45 - angles[0] % 90, random.uniform(25, 36) - angles[1], 0])
    return random.normal((0, 1, 0), (AZIMUTH_ERROR, ELEVATION_ERROR, 0))


def _pose(random: Generator, overturned: float) -> Floats:
    turns = np.array(list(UPRIGHT.values()))
    return random.choice(turns) if random.random() < overturned else turns[0]
