"""Whether two meshes are one part, or how they differ: one is laid on the other."""

from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np
from scipy.spatial.transform import Rotation

from sketchshape.geometry.signatures import Floats
from sketchshape.geometry.surfaces import SAMPLES, Surface

SAME_SPREAD = 0.92  # the ratio from which two axes of a shape cannot be told apart
NEAR_SCALE, SAME_SCALE = 0.04, 0.001  # how far tessellation may change a radius, and rounding a scale
SPINS, SHORTLIST, TRIES, STEPS = 120, 12, 3, 8  # poses: round an axis, that get a second look, and that are settled
WITNESSES, PROBES, ANCHORS = 6, 20, 100  # points: to try every pose, to try the shortlist, and to settle a pose
# Gaps are in a shape's middle spread, so that a long bar is judged by its section.
MEAN_GAP, WIDE_GAP, WIDE_SHARE, HOPELESS = 0.012, 0.04, 0.03, 2.5  # of shapes that are alike; and times that
SAME_GAP, ROUNDING = 0.001, 1e-4  # the tolerance. ROUNDING is of the unit sphere: three steps of the stored grid.
# Tolerances by which a copy may stray, beyond its sag: at any point, on average over a smooth patch, and over a shard.
EVEN, UNEVEN, DECIMATED = (4, 0.75, 0.75), (15, 1.25, 1.25), (20, 2, 8)
SHARD_FACES, SHARD_SHARE, BESIDE, MOST_BURIED = 16, 0.01, 0.03, 200  # a shard is a patch with less of both
_FLIPS = np.array([np.diag(1 - 2 * np.array(signs)) for signs in np.ndindex(2, 2, 2)], float)

Likeness = tuple[bool, bool, float]  # whether it differs in detail, whether it is mirrored, and its relative size


def compare(first: Surface, second: Surface, ratio: float) -> Likeness | None:
    """How the second differs, or None if they are not alike. `ratio` is its real longest side over the first's."""
    true = float(second.longest_side / first.longest_side / ratio)  # the scale at which they lie, if of one size
    scale = float(np.linalg.norm(second.spreads) / np.linalg.norm(first.spreads))
    poses, off, found = np.concatenate(list(_poses(first, second))) * scale, abs(np.log(true / scale)), []
    scales = [true] * int(off < NEAR_SCALE) + [0] * int(off > SAME_SCALE)
    for is_mirrored in (False, True):
        for fit, misfit, is_same in _fits(first, second, poses[(np.linalg.det(poses) < 0) == is_mirrored], scales):
            if is_same and (fit == true or abs(np.log(true / fit)) > SAME_SCALE):
                return False, is_mirrored, fit / true
            found += [(True, is_mirrored, scale / true if off > NEAR_SCALE else 1)] * (misfit <= 1)
    return min(found, default=None)


def _fits(own: Surface, other: Surface, poses: Floats, scales: list[float]) -> Iterator[tuple[float, float, bool]]:
    """The likeliest poses, each settled at each scale (0 is free): its scale, its misfit, and if all is the same."""

    def cost(points: Floats, poses: Floats) -> Floats:
        gaps, sags, _ = other.gaps((points @ poses).reshape(-1, 3), ROUNDING)
        return ((gaps - sags).clip(min=0).reshape(len(poses), -1) ** 2).sum(axis=1)

    anchors = np.hstack([own.samples[:ANCHORS], np.random.default_rng(0).choice(own.details, ANCHORS)]).reshape(-1, 3)
    costs, shortlist, tried = np.zeros(len(poses)), np.arange(len(_FLIPS) // 2), set()
    for attempt in range(TRIES):
        if (best := shortlist[(costs[shortlist] + cost(anchors[: 2 * PROBES], poses[shortlist])).argmin()]) in tried:
            return
        tried.add(best)
        for scale in scales:
            pose, shift = _settle(anchors, other, poses[best], scale)
            misfit, is_same, strays = _judge(own, other, pose, shift)
            is_same = is_same and _judge(other, own, back := np.linalg.inv(pose), -shift @ back)[1]
            yield scale or float(np.linalg.norm(pose[0])), misfit, is_same
        if attempt and misfit > HOPELESS:
            return
        # What fits worst, such as a keyway in a round part, is what tells the poses apart.
        anchors, costs = np.concatenate([anchors, strays]), costs + cost(strays, poses)
        shortlist = np.argsort(costs)[:SHORTLIST]


def _judge(own: Surface, other: Surface, pose: Floats, shift: Floats) -> tuple[float, bool, Floats]:
    """Its misfit in shares of what is alike, whether all of it lies on the other, and some points that stray most."""
    scale, unit, random = np.linalg.norm(pose[0]), other.spreads[1], np.random.default_rng(0)
    # A hole in a bare sheet has no wall to stray, so the sheet is probed wherever the other has a corner nearby.
    beside = (random.choice(other.details[: -len(other.faces)], SAMPLES) - shift) @ np.linalg.inv(pose)
    gaps, _, away = own.gaps(beside := beside + random.normal(0, BESIDE * unit, beside.shape))
    points = np.concatenate([own.details, beside - gaps[:, None] * away, own.samples])
    beyond = np.subtract(*other.gaps(points @ pose + shift, ROUNDING / 2)[:2]).clip(min=0)
    beyond[beyond > ROUNDING] += np.subtract(*own.gaps(points[beyond > ROUNDING])[:2]) * scale
    strays, wide = beyond.clip(min=0) / (ROUNDING + SAME_GAP * unit), beyond[-SAMPLES:].clip(min=0) / unit
    worst = np.argsort(-strays)
    strays[list(takewhile(lambda n: strays[n] > 1 and own.is_buried(points[n]), worst[:MOST_BURIED]))] = 0
    # Tessellation makes points stray, but only another part moves a whole patch, such as a hole's wall.
    faces = np.bincount(own.patches)
    means = np.bincount(own.patches, strays[own.faces].mean(axis=1) + strays[: len(own.details)][-len(own.faces) :])
    is_shard = (faces < SHARD_FACES) & (np.bincount(own.patches, own.shares) < SHARD_SHARE)
    coarse, fine = sorted((own, other), key=lambda surface: len(surface.faces))
    is_warped = coarse.flatness < min(0.7, 0.9 * fine.flatness)  # decimation bends what was flat; CAD programs do not
    point, patch, shard = EVEN if len(coarse.faces) == len(fine.faces) else DECIMATED if is_warped else UNEVEN
    is_same = strays.max() <= point and (means / faces / 2 <= np.where(is_shard, shard, patch)).all()
    worst = worst[: max(WITNESSES, np.count_nonzero(strays > strays.max() / 2))]
    misfit = float(max(wide.mean() / MEAN_GAP, np.mean(wide > WIDE_GAP) / WIDE_SHARE))
    return misfit, bool(is_same), points[worst[:: len(worst) // WITNESSES][:WITNESSES]]


def _poses(first: Surface, second: Surface) -> Iterator[Floats]:
    """Rotations and reflections (N, 3, 3) that may take the first's points to the second's."""
    short, long = np.maximum(*(shape.spreads[:2] / shape.spreads[1:] for shape in (first, second))) > SAME_SPREAD
    yield _FLIPS
    if short and long:  # no axis stands out, so the farthest point must
        own, theirs = next(_far_directions(first)), list(islice(_far_directions(second), 8))
    else:
        theirs = [own := np.eye(3)[2 * short], -own] if short or long else []
    spins = Rotation.from_rotvec(np.outer(np.arange(SPINS) * 2 * np.pi / SPINS, [0, 0, 1])).as_matrix()
    for direction in theirs:
        start, end = (Rotation.align_vectors([0, 0, 1], axis)[0].as_matrix() for axis in (own, direction))
        yield from (start.T @ mirror @ spins @ end for mirror in (np.eye(3), np.diag([1.0, -1, 1])))


def _far_directions(shape: Surface) -> Iterator[Floats]:
    radii = np.linalg.norm(shape.details, axis=1)
    far = np.argsort(-radii)[: np.count_nonzero(radii > 0.93 * radii.max())]
    left = shape.details[far] / radii[far, None]
    while len(left):
        yield left[0]
        left = left[left @ left[0] < 0.97]


def _settle(points: Floats, surface: Surface, pose: Floats, scale: float) -> tuple[Floats, Floats]:
    """Iterate closest points, to their planes. A flat face that fits says more of the pose than a curve's facet."""
    pose, shift = pose * scale / np.linalg.norm(pose[0]) if scale else pose, np.zeros(3)
    for _ in range(STEPS):
        gaps, sags, away = surface.gaps(moved := points @ pose + shift)
        slopes = np.column_stack([np.cross(moved, away), away, (moved * away).sum(axis=1) * (not scale)])
        weighted = slopes.T / (1 + (sags + gaps) / (ROUNDING + SAME_GAP * surface.spreads[1]))
        step = np.linalg.solve(weighted @ slopes + 1e-3 * np.eye(7), -weighted @ gaps)
        change = Rotation.from_rotvec(step[:3]).as_matrix().T * (1 + step[6])
        pose, shift = pose @ change, shift @ change + step[3:6]
        if np.abs(step).max() < ROUNDING / 2:
            break
    return pose, shift
