"""What a mesh's geometry says about each of its six axes being up."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.mesh import GRID, UPRIGHT, sample_surface

POINTS = 2000
SLICES = 6  # of the height
CONTACT = 0.03  # of the height: what lies that low touches the floor
MIRROR_TOLERANCES = (0.03, 0.08)  # in radii of the shape
QUARTER_TURN = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


def turns_onto_y(up: Axis) -> list[NDArray[np.integer]]:
    """The four rotations that put an axis on Y."""
    return [np.linalg.matrix_power(QUARTER_TURN, count) @ np.array(UPRIGHT[up]) for count in range(4)]


def standing_turn(mesh: Mesh, up: Axis) -> NDArray[np.integer]:
    """The rotation that puts a normalised mesh's `up` on Y and its long side along X, however it lay before."""
    cells = np.rint(mesh.vertices * GRID).astype(np.int64)
    extent, weight = np.ptp(cells, axis=0), cells.sum(axis=0)
    return max(turns_onto_y(up), key=lambda t: (abs(t[0]) @ extent, (t[0] + t[2]) @ weight, t[2] @ weight))


def geometric_cues(mesh: Mesh) -> NDArray[np.floating]:
    """(6, cues) of a normalised mesh, in the order of `UPRIGHT`.

    Things stand on a wide base, are mirror images from left to right, and seldom from top to bottom.
    """
    points = sample_surface(mesh, POINTS).astype(np.float64)
    corners = mesh.vertices[mesh.faces].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    tree, mirrored = KDTree(points), []
    for axis in range(3):
        gaps = tree.query(points * (1 - 2 * np.eye(3)[axis]), distance_upper_bound=max(MIRROR_TOLERANCES))[0]
        mirrored.append([np.mean(gaps < tolerance) for tolerance in MIRROR_TOLERANCES])
    extent = np.ptp(mesh.vertices, axis=0) + 1e-3

    cues = []
    for _, up, _ in np.array(list(UPRIGHT.values())):
        axis, level = int(np.abs(up).argmax()), np.flatnonzero(up == 0)
        heights, ground = points @ up / extent[axis] + 0.5, points[:, level] / extent[level]
        low = mesh.vertices @ up / extent[axis] + 0.5 < CONTACT
        base, flat = _hull_area(mesh.vertices[low][:, level] / extent[level]), np.abs(normals @ up) > 0.99 * areas
        slices = (heights * SLICES).astype(int).clip(0, SLICES - 1)
        sideways = np.array(mirrored)[level]
        cues.append(
            [
                base,
                base**0.25,
                (areas[flat & low[mesh.faces].all(axis=1)].sum() / areas.sum()) ** 0.5,
                areas[flat].sum() / areas.sum(),
                *(np.bincount(slices, minlength=SLICES) / POINTS) ** 0.5,
                *(_hull_area(ground[slices == number]) for number in range(SLICES)),
                *mirrored[axis],
                *sideways.max(axis=0),
                np.linalg.norm(ground.mean(axis=0)),
                *np.sort(np.log(extent[axis] / extent[level])).clip(-2, 2),
                np.abs(np.log(extent[level[0]] / extent[level[1]])).clip(max=0.2),
            ]
        )
    return np.array(cues)


def _hull_area(points: NDArray[np.floating]) -> float:
    """Joggled, so that points on one line have a hull too."""
    return float(ConvexHull(points, qhull_options="QJ").volume) if len(points) > 3 and np.ptp(points, 0).all() else 0
