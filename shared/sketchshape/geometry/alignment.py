"""Whether two meshes are one shape, however turned, mirrored, scaled or tessellated: one is laid on the other."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.signatures import distinct_faces

DENSE, SPARSE, PROBES = 12_000, 1000, 40  # points: to be near to, to judge a fit, and to try a pose
NEIGHBOURS = 8
SAME_SPREAD = 0.92  # the ratio from which two axes of a shape cannot be told apart
LONGEST, SAME_LENGTH = 3, 0.02  # a longer shape is shortened, so that there are enough points round its section
SPINS = 90  # poses that are tried round an axis
TRIES, STEPS = 3, 8
HOPELESS = 2.5  # times the mean gap that is allowed, which no small feature in the wrong place explains
# Gaps, in a shape's middle spread, so that a long bar is judged by its section.
MEAN_GAP, WIDE_GAP, WIDE_SHARE = 0.008, 0.04, 0.015

_FLIPS = np.array([np.diag(1 - 2 * np.array(signs)) for signs in np.ndindex(2, 2, 2)], float)

Floats = NDArray[np.floating]


class Surface:
    """Points on a mesh, about its centre, along its own axes from the shortest, and at a radius of one."""

    def __init__(self, mesh: Mesh) -> None:
        mesh = distinct_faces(mesh)
        corners = mesh.vertices[mesh.faces]
        areas = _facing(corners)[1]
        corners = corners - np.average(corners.mean(axis=1), axis=0, weights=areas)
        ends = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
        weighted = ends * (areas / areas.sum() / 12)[:, None, None]
        variances, axes = np.linalg.eigh(weighted.reshape(-1, 3).T @ ends.reshape(-1, 3))
        radius = np.sqrt(variances.sum()) + 1e-30
        self.spreads = np.sqrt(variances.clip(min=0)) / radius
        self.shortening = min(1, LONGEST * (self.spreads[1] + 1e-9) / (self.spreads[2] + 1e-9))
        corners = corners @ axes * (1, 1, self.shortening) / radius
        normals, areas = _facing(corners)
        self.spacing = np.sqrt(areas.sum() / DENSE)

        random = np.random.default_rng(0)
        faces = np.searchsorted(areas.cumsum(), (random.permutation(DENSE) + 0.5) / DENSE * areas.sum())
        self.points = np.einsum("nc,ncd->nd", random.dirichlet(np.ones(3), DENSE), corners[faces])
        self.normals = normals[faces]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    def offsets(self, points: Floats, neighbours: int = NEIGHBOURS) -> tuple[Floats, Floats]:
        """How far each point is from the surface, and in which direction."""
        distances, near = self.tree.query(points, range(1, neighbours + 1))
        heights = np.einsum("nkd,nkd->nk", points[:, None] - self.points[near], self.normals[near])
        gaps = np.maximum(np.abs(heights), distances - 1.5 * self.spacing)
        best = np.arange(len(points)), gaps.argmin(axis=1)
        return gaps[best], self.normals[near[best]] * np.sign(heights[best])[:, None]


def _facing(corners: Floats) -> tuple[Floats, Floats]:
    """Triangles' unit normals, and their areas."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1) + 1e-30
    return normals / lengths[:, None], lengths / 2


def same_shape(first: Surface, second: Surface) -> bool:
    return abs(np.log(first.shortening / second.shortening)) <= SAME_LENGTH and max(misfit(first, second)) <= 1


def misfit(first: Surface, second: Surface) -> tuple[float, float]:
    """At the best pose found, in shares of what is allowed: the mean gap, and how much of a surface is far off."""
    unit = max(first.spreads[1], second.spreads[1]) + 1e-9
    probes, poses, costs, best = first.points[:PROBES], _FLIPS, np.zeros(len(_FLIPS)), (np.inf, np.inf)
    for attempt in range(TRIES + 1):
        if attempt == 1:  # their own axes did not do it
            poses = np.concatenate(list(_poses(first, second)))
            costs = np.zeros(len(poses))
        moved = (probes @ poses).reshape(-1, 3)
        costs += (second.offsets(moved, 1)[0].reshape(len(poses), -1) ** 2).sum(axis=1)
        pose, shift = _settle(first.points[: SPARSE // 4], second, poses[costs.argmin()])
        there = second.offsets(first.points[:SPARSE] @ pose + shift)[0] / unit
        back = first.offsets((second.points[:SPARSE] - shift) @ np.linalg.inv(pose))[0] / unit
        fit = max(there.mean(), back.mean()) / MEAN_GAP, max(np.mean(g > WIDE_GAP) for g in (there, back)) / WIDE_SHARE
        if max(best := min(best, fit, key=max)) <= 1 or (attempt and (len(poses) == len(_FLIPS) or best[0] > HOPELESS)):
            break
        # What fits worst, such as a keyway in a round part, is what tells the poses apart.
        probes = np.concatenate([first.points[np.argsort(-there)[: PROBES // 2]], first.points[attempt :: DENSE // 20]])
    return best


def _poses(first: Surface, second: Surface) -> Iterator[Floats]:
    """Rotations and reflections (N, 3, 3) that may take the first's points to the second's."""
    short, long = (
        np.maximum(*(shape.spreads[:2] / (shape.spreads[1:] + 1e-9) for shape in (first, second))) > SAME_SPREAD
    )
    yield _FLIPS
    if short and long:  # no axis stands out, so the farthest point must
        own, theirs = _far_directions(first)[0], _far_directions(second)
    elif short or long:
        own = np.eye(3)[2 * short]
        theirs = np.array([own, -own])
    else:
        return
    spins = Rotation.from_rotvec(np.outer(np.arange(SPINS) * 2 * np.pi / SPINS, [0, 0, 1])).as_matrix()
    for direction in theirs:
        for mirror in (np.eye(3), np.diag([1.0, -1, 1])):
            yield _frame(own).T @ mirror @ spins @ _frame(direction)


def _far_directions(shape: Surface, most: int = 8) -> Floats:
    radii = np.linalg.norm(shape.points, axis=1)
    far = np.argsort(-radii)[: np.count_nonzero(radii > 0.93 * radii.max())]
    left, found = shape.points[far] / radii[far, None], list[Floats]()
    while len(left) and len(found) < most:
        found.append(left[0])
        left = left[left @ left[0] < 0.97]
    return np.array(found)


def _frame(direction: Floats) -> Floats:
    """Rows of which the last is the direction."""
    across = np.cross(direction, np.eye(3)[np.abs(direction).argmin()])
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(direction, across), direction])


def _settle(points: Floats, surface: Surface, pose: Floats) -> tuple[Floats, Floats]:
    """Iterate closest points, to their planes: turn, scale and shift."""
    shift = np.zeros(3)
    for _ in range(STEPS):
        moved = points @ pose + shift
        gaps, away = surface.offsets(moved, 2)
        slopes = np.column_stack([np.cross(moved, away), away, (moved * away).sum(axis=1)])
        step = np.linalg.solve(slopes.T @ slopes + 1e-3 * len(points) * np.eye(7), -slopes.T @ gaps)
        change = Rotation.from_rotvec(step[:3]).as_matrix().T * (1 + step[6])
        pose, shift = pose @ change, shift @ change + step[3:6]
        if np.abs(step).max() < 3e-4:
            break
    return pose, shift
