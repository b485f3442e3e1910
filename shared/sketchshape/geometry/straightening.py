"""Turning a mesh that lies tilted between the axes, as a scan does, so that the fixed cameras see it squarely."""

from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import sample_faces, some_faces

POINTS = 1500
SQUARE, LEAST_SQUARE = (
    np.cos(np.radians(0.5)),
    0.01,
)  # faces this near to Y or Z, with so much of the area, are no chance
FACING, RESTING, MIRRORED = np.radians(12), np.radians(4), 0.04  # tolerances; the last is in radii
FACING_WEIGHT, TIGHT_WEIGHT = 2, 0.6  # resting and being mirrored count once
LEAST_GAIN, LEAST_TILT = 0.9, np.radians(8)
FIRST_AXES, TWISTS = 8, np.radians(np.arange(0, 90, 5))
_SIGNED = (np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3))
QUARTER_TURNS = np.array([turn for turn in _SIGNED if np.linalg.det(turn) > 0])

Floats = NDArray[np.floating]


def straightening(mesh: Mesh) -> Floats | None:
    """The least rotation that squares a normalised mesh, if the evidence is clear."""
    normals = some_faces(mesh, POINTS // 2)[1]
    areas = np.linalg.norm(normals, axis=1)
    # Not to X, as a thing's sides stay square when it is tipped.
    if areas[np.abs(normals[:, 1:]).max(axis=1) > SQUARE * areas].sum() >= LEAST_SQUARE * areas.sum():
        return None
    faces, weights = sample_faces(mesh, POINTS)
    corners = mesh.vertices[mesh.faces[faces]].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    evidence = _Evidence(np.einsum("nc,ncd->nd", weights, corners), normals, mesh.vertices)
    best = evidence.best_frame()
    least = max(QUARTER_TURNS @ best, key=np.trace)
    gain = np.subtract(*evidence.in_full(np.stack([best, evidence.climb(np.eye(3), 3)])))
    is_tilted = (np.trace(least) - 1) / 2 < np.cos(LEAST_TILT)
    return least if is_tilted and gain >= LEAST_GAIN else None


class _Evidence:
    """That a frame is a thing's own: its faces look along the axes, it can rest on one, is mirrored in one, and fits.

    A frame's rows are its axes.
    """

    def __init__(self, points: Floats, normals: Floats, vertices: Floats) -> None:
        from scipy.spatial import ConvexHull, KDTree  # SciPy's import would slow every search's start

        self.points, self.normals = points - points.mean(axis=0), normals
        self.tree = KDTree(self.points)
        hull = ConvexHull(np.concatenate([points, vertices[:: len(vertices) // POINTS + 1]]), qhull_options="QJ")
        sides = np.diff(hull.points[hull.simplices], axis=1)
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
        largest = np.argsort(-areas)[:200]
        self.outermost, self.rests = hull.points[hull.vertices], hull.equations[largest, :3]
        self.rest_shares = areas[largest] / areas.sum()

    def best_frame(self) -> Floats:
        from scipy.spatial.transform import Rotation

        near = np.abs(self.rests @ self.rests.T) > np.cos(2 * RESTING)
        distinct = np.flatnonzero(~np.tril(near, -1).any(axis=1))
        widest = distinct[np.argsort(-(near[distinct] @ self.rest_shares))[:FIRST_AXES]]
        principal = [np.linalg.eigh(each.T @ each)[1].T for each in (self.points, self.normals)]
        frames = []
        for axis in np.concatenate([self.rests[widest], *principal]):
            frame = np.linalg.svd(axis[None])[2]
            twisted = frame * np.linalg.det(frame) @ Rotation.from_rotvec(TWISTS[:, None] * axis).as_matrix()
            frames.append(twisted[self.quickly(twisted).argmax()])
        likeliest = np.array(frames)[np.argsort(-self.in_full(np.array(frames)))[:4]]
        climbed = np.array([self.climb(frame, 6) for frame in likeliest])
        return climbed[self.in_full(climbed).argmax()]

    def climb(self, frame: Floats, steps: int) -> Floats:
        from scipy.spatial.transform import Rotation

        for degrees in (2, 2, 1, 3, 1, 0.5)[:steps]:
            near = (
                Rotation.from_rotvec([*np.eye(3) * degrees, *np.eye(3) * -degrees, (0, 0, 0)], True).as_matrix() @ frame
            )
            frame = near[self.quickly(near).argmax()]
        return frame

    def quickly(self, frames: Floats) -> Floats:
        facing = _nearness(np.abs(frames @ self.normals.T).max(axis=1), FACING).mean(axis=1)
        resting = np.sqrt(_nearness(np.abs(frames @ self.rests.T), RESTING) @ self.rest_shares).sum(axis=1)
        room = np.log(np.ptp(frames @ self.outermost.T, axis=2) + 0.05).sum(axis=1)
        return FACING_WEIGHT * facing + resting - TIGHT_WEIGHT * room

    def in_full(self, frames: Floats) -> Floats:
        some, axes = self.points[::6], frames[:, :, None]
        images = some - 2 * (axes * some).sum(axis=3, keepdims=True) * axes
        gaps = self.tree.query(images, distance_upper_bound=3 * MIRRORED)[0]
        return self.quickly(frames) + np.exp(-((gaps / MIRRORED) ** 2) / 2).mean(axis=2).max(axis=1)


def _nearness(cosines: Floats, tolerance: float) -> Floats:
    """From 1, for no angle, down a bell curve."""
    return np.exp((cosines - 1) / tolerance**2)
