"""Line renders made to look drawn: out of proportion, wobbly and short of detail."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import camera_axes
from sketchshape.rendering.choice import PictureRenderer
from sketchshape.sketches.normal import CANVAS, Picture, redraw_ink

STRETCH, SHEAR = 0.1, 0.04  # standard deviations, as shares of the size
WOBBLES = ((4, 5.0), (12, 1.3))  # control points across the canvas, and their spread in pixels
MOST_OMITTED = 0.6  # of the area in which inner lines are left out
MARGIN = 32
ELEVATIONS = (-5, 45)
STRAIGHT_ON = 0.2  # the share of drawings that face one side squarely
NEAREST_EYE = 3  # in radii of the shape


def seed_of(digest: str) -> int:
    """A mesh's drawings depend on its content alone."""
    return int(digest[:8], 16)


def draw_mesh(mesh: Mesh, seed: int, count: int, renderer: PictureRenderer) -> tuple[Picture, NDArray[np.float32]]:
    """Imitation sketches (count, 256, 256), and the azimuth and elevation (count, 2) of each.

    A larger count with the same seed gives the same first drawings.
    """
    pictures, cameras = [], []
    for number in range(count):
        random = np.random.default_rng([seed, number])
        camera = np.array([random.uniform(0, 360), random.uniform(*ELEVATIONS)], np.float32)
        if random.random() < STRAIGHT_ON:
            camera[:] = (90 * random.integers(4) + random.normal(0, 3)) % 360, random.uniform(0, 10)
        seen = _in_perspective(mesh, camera, random.uniform(0, 1 / NEAREST_EYE))
        pictures.append(jitter(renderer.pictures(seen, camera[None], "lines", CANVAS)[0], random))
        cameras.append(camera)
    return np.array(pictures, np.uint8).reshape(-1, CANVAS, CANVAS), np.array(cameras, np.float32).reshape(-1, 2)


def _in_perspective(mesh: Mesh, camera: NDArray[np.float32], nearness: float) -> Mesh:
    """The mesh whose orthographic view is this one's view from a distance of 1 / nearness."""
    towards = camera_axes(camera)[2].astype(np.float32)
    return Mesh(mesh.vertices / (1 - nearness * mesh.vertices @ towards)[:, None], mesh.faces)


def jitter(render: Picture, random: np.random.Generator, strength: float = 1) -> Picture:
    """A sketch in normal form, from a (256, 256) line render."""
    ink = np.pad(render < 128, MARGIN)
    ground = ndimage.label(~ink)[0] == 1
    outline = ink & ndimage.maximum_filter(ground, 7)
    gaps = _field(random, 7)
    ink = outline | (ink & (gaps >= np.quantile(gaps, random.uniform(0, strength * MOST_OMITTED))))

    centre = len(ink) / 2
    distortion = np.eye(2) + strength * random.normal(size=(2, 2)).clip(-2, 2) * [[STRETCH, SHEAR], [SHEAR, STRETCH]]
    source = np.tensordot(distortion, np.indices(ink.shape) - centre, 1) + centre
    for points, spread in WOBBLES:
        source += strength * spread * np.stack([_field(random, points), _field(random, points)])
    ink = ndimage.map_coordinates(ink, source, order=0)
    if not ink.any():  # a sheet seen edge on
        ink[len(ink) // 2] = True
    return redraw_ink(ink)


def _field(random: np.random.Generator, points: int) -> NDArray[np.float64]:
    """Smooth noise over the padded canvas, with a spread of about 1."""
    distance = np.linspace(0, points - 1, CANVAS + 2 * MARGIN)[:, None] - np.arange(points)
    basis = np.exp(-(distance**2))
    return basis @ random.normal(size=(points, points)) @ basis.T / 1.25
