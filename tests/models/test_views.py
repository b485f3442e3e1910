import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.models.anchors import find_anchors, turned, turns_between
from sketchshape.models.views import every_side, poses_of
from sketchshape.rendering.angles import camera_axes
from sketchshape_training.evaluation.turning import ORIENTATIONS

POSES = poses_of(every_side())
AXES = camera_axes(POSES.angles)
SEEDS = st.integers(0, 2**32 - 1)


def reordering(rotation):
    """For each pose of a mesh that was turned, the pose that gave the same picture before."""
    gaps = np.abs((AXES @ rotation)[:, None] - AXES).max(axis=(2, 3))
    assert gaps.min(axis=1).max() < 1e-4
    return gaps.argmin(axis=1)


@given(st.sampled_from(ORIENTATIONS))
def test_a_quarter_turn_of_a_mesh_only_reorders_its_poses(rotation):
    assert sorted(reordering(rotation)) == list(range(6 * 4 + 48))


def test_the_standing_poses_are_the_four_sides_and_the_ring_above_them():
    assert sorted(POSES.angles[POSES.standing, 1]) == [0] * 4 + [20] * 8


@given(SEEDS, st.sampled_from(ORIENTATIONS))
def test_anchors_go_with_a_mesh_that_is_turned_and_keep_their_profiles(seed, rotation):
    likeness = np.random.default_rng(seed).uniform(0, 0.8, (2, len(AXES)))
    anchors, profiles = find_anchors(likeness, POSES, 2)
    moved, same = find_anchors(likeness[:, reordering(rotation)], POSES, 2)
    np.testing.assert_allclose(moved @ rotation, anchors, atol=1e-4)
    np.testing.assert_allclose(same, profiles, atol=1e-3)


@given(SEEDS)
def test_turning_an_anchor_is_undone_by_the_turn_between_the_two(seed):
    turns = np.random.default_rng(seed).uniform(-0.5, 0.5, (len(AXES), 3))
    found, is_near = turns_between(AXES, turned(AXES, turns))
    assert is_near.all()
    np.testing.assert_allclose(found, turns, atol=1e-6)
