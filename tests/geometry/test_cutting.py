import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.cutting import cut_in_half
from sketchshape_training.data.solids import circle, extruded, joined, placed, rectangle
from sketchshape_training.evaluation.turning import ORIENTATIONS


def areas(mesh):
    a, b, c = mesh.vertices[mesh.faces].astype(float).transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def cut_area(mesh, axes):
    half, behind = cut_in_half(mesh, np.asarray(axes, float))
    return areas(half)[behind:].sum() / 1.1  # its strips overlap


@given(st.tuples(*[st.floats(0.1, 1)] * 3), st.sampled_from(ORIENTATIONS), st.integers(0, 1000))
def test_half_a_box_is_left_and_closed_however_its_faces_are_wound(sides, axes, seed):
    box = extruded(rectangle(*sides[:2]), sides[2])
    box = Mesh(box.vertices, np.random.default_rng(seed).permuted(box.faces, axis=1))
    half, behind = cut_in_half(box, axes.astype(float))
    width, height, depth = np.abs(axes) @ sides
    assert areas(half)[:behind].sum() == pytest.approx(areas(box).sum() / 2, rel=0.01)
    assert cut_area(box, axes) == pytest.approx(width * height, rel=0.01)
    assert np.ptp(half.vertices @ axes[2]) == pytest.approx(depth / 2, abs=0.002)
    assert (half.vertices @ axes[2]).min() == pytest.approx((box.vertices @ axes[2]).min(), abs=1e-6)


def test_a_bore_stays_open_and_pieces_that_overlap_leave_no_hole():
    tube = extruded(circle(1, sides=96), 1, [circle(0.5, sides=96)])
    assert cut_area(tube, np.eye(3)) == pytest.approx(0.75 * np.pi, rel=0.01)
    block = extruded(rectangle(1, 1), 1)
    assert cut_area(joined([block, placed(block, (0.5, 0, 0))]), np.eye(3)) == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("axes", ORIENTATIONS[::4], ids=str)
def test_a_lone_triangle_has_no_cut_face_and_something_is_left_of_it(axes):
    half, behind = cut_in_half(Mesh(np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.int32([[0, 1, 2]])), axes)
    assert 0 < behind == len(half.faces)
