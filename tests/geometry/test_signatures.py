import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.alignment import Surface, same_shape
from sketchshape.geometry.mesh import normalise
from sketchshape.geometry.pieces import piece_of_each_face
from sketchshape.geometry.signatures import Survey, survey
from tests.samples import example_mesh


def normal(mesh):
    return normalise(Mesh(mesh.vertices, mesh.faces))


def gear(teeth):
    """Its moments say nothing of how it is turned about its axle."""
    angles = np.arange(4 * teeth) * np.pi / (2 * teeth)
    rim = np.where(np.arange(4 * teeth) % 4 < 2, 1, 0.8)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    fan = [(len(rim), n, (n + 1) % len(rim)) for n in range(len(rim))]
    return trimesh.creation.extrude_triangulation(np.vstack([rim, [0, 0]]), fan, 0.3)


SHAPES = {
    "chair": example_mesh("chair_oak"),
    "gear": normal(gear(11)),
    "cube": normal(trimesh.creation.box()),
    "bar": normal(gear(5).apply_scale((1, 1, 150))),
    "sheet": Mesh(np.array([(0, 0, 0), (0.9, 0, 0), (0.1, 0.5, 0)]), np.array([(0, 1, 2)])),
}


def disguised(mesh, seed):
    random = np.random.default_rng(seed)
    vertices, faces = trimesh.remesh.subdivide(mesh.vertices, mesh.faces) if seed % 2 else (mesh.vertices, mesh.faces)
    turned = vertices @ Rotation.random(rng=random).as_matrix() * random.choice([-30, 0.2]) + 7
    return normalise(Mesh(turned, random.permutation(faces)))


@settings(max_examples=25)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 999))
def test_a_shape_is_the_same_however_turned_mirrored_scaled_or_divided(name, seed):
    mesh, copy = SHAPES[name], disguised(SHAPES[name], seed)
    assert survey(copy).signatures[0] == pytest.approx(survey(mesh).signatures[0], abs=0.01)
    assert same_shape(Surface(mesh), Surface(copy))


@pytest.mark.parametrize("other", [gear(12), gear(11).apply_scale((1, 1, 1.2))])
def test_alignment_tells_near_shapes_apart(other):
    assert not same_shape(Surface(SHAPES["gear"]), Surface(normal(other)))


def test_a_survey_counts_equal_pieces_once_and_keeps_their_sizes():
    boxes = [trimesh.creation.box((1, 2, 3)).apply_translation((5 * n, 0, 0)) for n in range(3)]
    scene = normal(trimesh.util.concatenate([*boxes, gear(11).apply_translation((5, 5, 0))]))
    found = Survey.decode(survey(scene).encode())
    assert found.counts.tolist() == [1, 3, 1]
    assert found.areas * 11**2 == pytest.approx([66 + gear(11).area, 22, gear(11).area], rel=0.002)
    assert found.signatures[2] == pytest.approx(survey(SHAPES["gear"]).signatures[0], abs=0.002)


@given(st.lists(st.tuples(*[st.integers(0, 60)] * 3), min_size=1, max_size=40))
def test_pieces_are_the_connected_components(faces):
    faces = np.array(faces)
    graph = coo_array((np.ones(2 * len(faces)), (faces[:, :2].ravel(), faces[:, 1:].ravel())), (61, 61))
    ours, theirs = piece_of_each_face(faces), connected_components(graph, directed=False)[1][faces[:, 0]]
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)
