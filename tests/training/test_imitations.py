"""Generated parts, and freehand imitations of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import camera_axes
from sketchshape_training.data.freehand import Subject, draw_freehand
from sketchshape_training.data.parts import generate_part
from sketchshape_training.data.tracing import trace
from tests.samples import RENDERER, example_mesh

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_a_generated_part_is_a_solid_in_the_unit_sphere_and_depends_on_its_seed_alone(seed):
    mesh = generate_part(seed)
    assert 0.9 < np.linalg.norm(mesh.vertices, axis=1).max() < 1.001
    assert np.ptp(mesh.vertices, axis=0).min() > 0
    np.testing.assert_array_equal(generate_part(seed).vertices, mesh.vertices)


@given(SEEDS, st.floats(0, 1.5), st.sampled_from([(0, 0), (90, 0), (0, 90), (25, 20)]))
@pytest.mark.slow
def test_any_shape_from_any_side_gives_a_drawing_that_fills_its_frame(seed, roughness, camera):
    sheet = Mesh(np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.int32([[0, 1, 2]]))
    for mesh in (generate_part(seed), sheet):
        ink = np.argwhere(
            draw_freehand(Subject.of(mesh), camera_axes(camera), roughness, np.random.default_rng(seed)) < 9
        )
        assert 225 < np.ptp(ink, axis=0).max() < 238


def test_a_rougher_drawing_strays_further_from_the_view_and_has_fewer_lines():
    mesh, random = example_mesh("piano_grand"), np.random.default_rng(0)
    [view] = RENDERER.pictures(mesh, np.array([[0, 90]]), "lines", 256)
    distance, subject = ndimage.distance_transform_edt(view > 128), Subject.of(mesh)
    careful, rough = (
        np.array([draw_freehand(subject, camera_axes((0, 90)), roughness, random) < 128 for _ in range(12)])
        for roughness in (0, 1)
    )
    assert (careful * distance).sum() / careful.sum() < 1.5 < (rough * distance).sum() / rough.sum()
    assert rough.sum() < careful.sum()


def test_a_pen_lifts_at_corners_and_draws_close_lines_once():
    edges = np.zeros((80, 80), bool)
    edges[10, 10:70] = edges[13, 10:70] = edges[30:70, 10] = edges[69, 10:70] = True

    def long_strokes(nib):
        return (np.bincount(trace(edges, np.argwhere(edges), nib)[1]) > 8).sum()

    assert long_strokes(nib=4) < long_strokes(nib=1) <= 4
