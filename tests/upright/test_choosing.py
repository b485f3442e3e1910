import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.geometry.mesh import UPRIGHT, turn
from sketchshape.retrieval.indexing import find_up
from sketchshape.upright.choosing import choose_up
from sketchshape.upright.cues import standing_turn
from sketchshape_training.evaluation.turning import ORIENTATIONS
from tests.samples import MODELS, example_mesh

CHAIR = example_mesh("chair_oak")


def true_up(rotation):
    """Of a Y-up mesh after the rotation."""
    return next(axis for axis, rows in UPRIGHT.items() if (rows[1] == rotation[:, 1]).all())


def test_the_orientations_are_the_24_rotations():
    assert len({rotation.tobytes() for rotation in np.array(ORIENTATIONS)}) == 24
    np.testing.assert_allclose(np.linalg.det(ORIENTATIONS), 1)


@given(st.sampled_from(ORIENTATIONS))
def test_a_shape_stands_the_same_way_however_it_lay(rotation):
    lying = turn(CHAIR, rotation)
    standing = turn(lying, standing_turn(lying, true_up(rotation)))
    np.testing.assert_array_equal(standing.vertices, turn(CHAIR, standing_turn(CHAIR, "y")).vertices)


@pytest.mark.parametrize(("looks", "least"), [(False, 0.6), (True, 0.75)])
def test_most_examples_are_stood_up_from_any_side(gallery, looks, least):
    """The perceptron learned from these meshes, so this guards the wiring; docs/results.md has the measure."""
    pipeline, right = gallery.engine.live().pipeline, []
    for number, path in enumerate(sorted(MODELS.iterdir())[::2]):
        lying = turn(example_mesh(path.stem), rotation := ORIENTATIONS[5 * number % 24])
        right.append((find_up(pipeline, lying) if looks else choose_up(lying, None)) == true_up(rotation))
    assert np.mean(right) >= least


def test_a_flat_triangle_gets_an_axis():
    assert choose_up(type(CHAIR)(np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.int32([[0, 1, 2]])), None) in UPRIGHT
