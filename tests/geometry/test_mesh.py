import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.api.shapes import Mesh
from sketchshape.geometry import mesh as module
from sketchshape.geometry.mesh import UPRIGHT, decode_mesh, encode_mesh, normalise, sample_surface, turn

WEDGE = Mesh(np.array([[0, 0, 0], [2, 0, 0], [0, 5, 0], [0, 0, 1.0]]), np.array([[0, 1, 2], [0, 1, 3], [1, 2, 3]]))


def corners(mesh):
    return mesh.vertices[mesh.faces]


@given(st.floats(1e-3, 1e6), st.floats(-1e6, 1e6))
def test_units_and_position_do_not_matter(scale, shift):
    moved = normalise(Mesh(WEDGE.vertices * scale + shift, WEDGE.faces))
    np.testing.assert_allclose(corners(moved), corners(normalise(WEDGE)), atol=1e-4)
    assert np.linalg.norm(moved.vertices, axis=1).max() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("up", UPRIGHT)
def test_the_up_axis_becomes_y_by_a_rotation(up):
    axis = np.eye(3)["xyz".index(up[-1])] * (-1 if up[0] == "-" else 1)
    spike = Mesh(np.array([9 * axis, np.roll(axis, 1), np.roll(axis, 2)]), np.array([[0, 1, 2]]))
    assert corners(turn(normalise(spike), UPRIGHT[up]))[0, 0, 1] > 0.9
    assert np.linalg.det(UPRIGHT[up]) == pytest.approx(1)


def test_a_normal_form_is_stored_without_loss():
    mesh = normalise(WEDGE)
    np.testing.assert_array_equal(corners(decode_mesh(encode_mesh(mesh))), corners(mesh))


def test_simplifying_keeps_a_coarse_part_beside_a_fine_one(monkeypatch):
    monkeypatch.setattr(module, "MAX_RENDER_FACES", 5000)
    whole = trimesh.creation.icosphere(5) + trimesh.creation.box().apply_translation([3, 0, 0])
    mesh = normalise(Mesh(whole.vertices, whole.faces))
    simple = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert len(mesh.faces) <= 5000
    assert simple.area / simple.scale**2 == pytest.approx(whole.area / whole.scale**2, rel=0.02)


def test_points_are_spread_by_area():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [3, 0, 1], [0, 1, 1.0]])
    points = sample_surface(Mesh(vertices, np.array([[0, 1, 2], [3, 4, 5]])), 400)
    assert (points[:, 2] > 0.5).sum() == 300
