"""Simple solids to build parts from. Each stands on the XY plane and rises along Z."""

from collections.abc import Sequence

import numpy as np
from mapbox_earcut import triangulate_float64
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sketchshape.api.shapes import Mesh

Points = NDArray[np.floating]  # (N, 2)

ROUND = 24  # sides of a circle


def circle(radius: ArrayLike, centre: ArrayLike = (0, 0), sides: int = ROUND) -> Points:
    """`radius` is one number, or one for each corner."""
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.stack([np.cos(turn), np.sin(turn)], axis=1) * np.reshape(radius, (-1, 1)) + np.asarray(centre)


def rectangle(width: float, height: float, centre: ArrayLike = (0, 0), rounding: float = 0) -> Points:
    """`rounding` goes from 0, for sharp corners, to 1, for half circles at the ends."""
    radius, signs = rounding * min(width, height) / 2, np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    turn = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0, 1, 6 if rounding else 1))
    arcs = radius * np.stack([np.cos(turn), np.sin(turn)], axis=2)
    return (arcs + (signs * [width / 2 - radius, height / 2 - radius])[:, None]).reshape(-1, 2) + np.asarray(centre)


def between(random: Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def opening(random: Generator, width: float, height: float, centre: tuple[float, float] = (0, 0)) -> Points:
    """A round, hexagonal, square or slotted outline within those sides."""
    if random.random() < 0.65:
        return circle(min(width, height) / 2, centre, 6 if random.random() < 0.12 else 16)
    return rectangle(width, height, centre, random.choice([0, 0.3, 1]))


def bolt_circle(random: Generator, inner: float, outer: float) -> list[Points]:
    """Holes or windows between two radii."""
    count, middle = int(random.choice([2, 3, 4, 4, 5, 6, 8, 12])), (inner + outer) / 2
    centres, share = circle(middle, sides=count), random.uniform(0.3, 0.85)
    if random.random() < 0.7:
        return [circle(share * min((outer - inner) / 2, 2.5 * middle / count), centre, 16) for centre in centres]
    arc, half = np.exp(1j * np.linspace(-1, 1, 6) * share * np.pi / count), 0.35 * (outer - inner)
    window = np.concatenate([(middle + half) * arc, (middle - half) * arc[::-1]]) / middle
    return [np.stack([z.real, z.imag], axis=1) for z in np.outer(centres @ [1, 1j], window)]


def extruded(outline: Points, height: float, holes: Sequence[Points] = ()) -> Mesh:
    rings = [outline, *holes]
    points, ends = np.concatenate(rings).astype(np.float64), np.cumsum([len(ring) for ring in rings])
    count, cap = len(points), triangulate_float64(points, ends.astype(np.uint32)).reshape(-1, 3).astype(np.int64)
    here = np.arange(count)
    after = np.concatenate([np.roll(ring, -1) for ring in np.split(here, ends[:-1])])
    walls = np.stack([here, after, after + count, here, after + count, here + count], axis=1).reshape(-1, 3)
    vertices = np.column_stack([np.tile(points, (2, 1)), np.repeat([0, height], count)])
    return Mesh(vertices, np.concatenate([cap, cap + count, walls]))


def revolved(profile: ArrayLike, sides: int = ROUND) -> Mesh:
    """From a closed loop of radii and heights (N, 2)."""
    radii, heights = np.asarray(profile, np.float64).T
    rings = radii[:, None, None] * circle(1, sides=sides)
    return _skin(np.dstack([rings, np.repeat(heights[:, None], sides, axis=1)]))


def placed(mesh: Mesh, at: ArrayLike, axis: int = 2, sign: int = 1) -> Mesh:
    """Moved to a point, and rising from there along an axis."""
    return Mesh(np.roll(mesh.vertices * [1, 1, sign], axis + 1, axis=1) + np.asarray(at), mesh.faces)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def swept(path: NDArray[np.floating], bore: float, sides: int) -> Mesh:
    """A tube of radius 1 along points (N, 3), which never go straight up."""
    ahead = np.gradient(path, axis=0)
    across = np.cross(ahead, [0, 0, 1])
    frame = np.stack([across, np.cross(ahead, across)], axis=1)
    ring = circle(1, sides=sides) @ (frame / np.linalg.norm(frame, axis=2, keepdims=True))
    rings = np.concatenate([path[:, None] + ring, (path[:, None] + bore * ring)[::-1]])
    return _skin(rings)


def _skin(rings: NDArray[np.floating]) -> Mesh:
    """Over rings (N, sides, 3), from the last back to the first too."""
    grid = np.arange(rings.size // 3).reshape(rings.shape[:2])
    right, below = np.roll(grid, -1, axis=1), np.roll(grid, -1, axis=0)
    quads = [grid, right, below, right, np.roll(below, -1, axis=1), below]
    return Mesh(rings.reshape(-1, 3), np.stack(quads, axis=-1).reshape(-1, 3))
