"""Batches for the outline network: sets of shapes that look alike, each with a line view and a freehand imitation."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import UPRIGHT, sample_surface, simplify
from sketchshape.models.config import ModelConfig
from sketchshape.models.views import FACES, THREE_QUARTERS
from sketchshape.rendering.angles import Floats, camera_angles, camera_axes
from sketchshape.rendering.fused import FusedRenderer
from sketchshape.search.reranking import unit
from sketchshape.sketches.normal import Picture
from sketchshape_training.data.freehand import Subject, draw_freehand
from sketchshape_training.data.parts import generate_part
from sketchshape_training.recipes import Outline

MOST_FACES = 12_000
CELLS, POINTS = 5, 600  # of the occupancy by which shapes count as alike
NEIGHBOURS, SAME = 48, 0.995
SQUARELY = 0.27  # the share of drawings that show one face
OVERTURNED, OVERTURNED_PARTS = 0.12, 0.35  # the shares of given meshes, and of parts, that are not drawn standing
ON_A_FIXED_VIEW = 0.5  # the share of three-quarter views that are among a model's own
AZIMUTH_ERROR, ELEVATION_ERROR = 11, 7  # spreads in degrees, between a view and its drawing


class Pairs:
    """A set shares its camera, so that only the shapes themselves tell its members apart."""

    def __init__(self, meshes: Sequence[Mesh], model: ModelConfig, settings: Outline) -> None:
        self.model, self.settings, self.given = model, settings, len(meshes)
        everything = [*(simplify(mesh, MOST_FACES) for mesh in meshes), *map(generate_part, range(settings.parts))]
        self.subjects = list(map(Subject, everything))
        self.occupancy = np.stack(list(map(_occupancy, everything)))
        self.renderer = FusedRenderer(model.rendering)

    def sample(self, random: Generator) -> tuple[Picture, Picture]:
        """Drawings and their views, each (pairs, size, size)."""
        drawings, views, settings = [], [], self.settings
        for _ in range(settings.sets):
            is_part = settings.parts and random.random() < settings.part_share
            first = random.integers(self.given, len(self.subjects)) if is_part else random.integers(self.given)
            angles, is_square = pick_camera(random)
            pose, mirror = _pose(random, OVERTURNED_PARTS if is_part else OVERTURNED), random.choice([1, -1])
            for number in self._alike(int(first), random):
                error = random.normal(0, (AZIMUTH_ERROR, ELEVATION_ERROR, 0)) * (not is_square or random.random() < 0.2)
                roughness = random.uniform(*settings.roughness)
                subject, axes = self.subjects[number], camera_axes(angles + error) @ pose
                drawing = self.model.as_input(draw_freehand(subject, axes, roughness, random))
                seen_from = camera_angles(camera_axes([angles]) @ pose)
                [view] = self.renderer.pictures(subject.mesh, seen_from, "lines", len(drawing))
                drawings.append(drawing[:, ::mirror])
                views.append(view[:, ::mirror])
        return np.stack(drawings), np.stack(views)

    def _alike(self, first: int, random: Generator) -> list[int]:
        likeness = self.occupancy @ self.occupancy[first]
        nearest = [n for n in np.argsort(-likeness)[: 4 * NEIGHBOURS] if likeness[n] < SAME][:NEIGHBOURS]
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


def _pose(random: Generator, overturned: float) -> Floats:
    turns = np.array(list(UPRIGHT.values()))
    return random.choice(turns) if random.random() < overturned else turns[0]
