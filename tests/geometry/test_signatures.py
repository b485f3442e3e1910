import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.alignment import compare
from sketchshape.geometry.mesh import normalise
from sketchshape.geometry.pieces import piece_of_each_face
from sketchshape.geometry.signatures import Survey, survey
from sketchshape.geometry.surfaces import Surface
from tests import parts
from tests.samples import example_mesh


def normal(mesh):
    return normalise(Mesh(mesh.vertices, mesh.faces))


def gear(teeth):
    return parts.gear(teeth).apply_scale(1 / 20)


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


def compared(first, second):
    """Whether the second differs in detail, whether it is mirrored, and its size over the first's."""
    return compare(Surface(normal(first)), Surface(normal(second)), second.extents.max() / first.extents.max())


COPY, MIRRORED, IN_DETAIL = (False, False, 1), (False, True, 1), (True, False, 1)
RING = [(3, 14 * np.cos(turn), 14 * np.sin(turn)) for turn in np.arange(7) * 2 * np.pi / 7]
# Each gives a part for a number of segments, and a near one if it is told to be other.
PARTS = {
    "disc's hole": lambda n, other: parts.disc(3 + other, n),
    "disc's rim": lambda n, other: parts.disc(3, n, diameter=40 + 0.3 * other),
    "washer's thickness": lambda n, other: parts.disc(8.4, n, 16, 1.6 + 0.05 * other),
    "flange's pin hole": lambda n, other: parts.disc(8, n, more=[*RING, (1, 8, 2)][: 8 - other]),
    "plate's hole": lambda n, other: parts.plate([(3 + 0.2 * other, 12, 7), (3, -11, 9)], n),
    "place of a hole": lambda n, other: parts.plate([(3, 12 + 0.2 * other, 7), (3, -11, 9)], n),
    "plate's length": lambda n, other: parts.plate(segments=n, length=40 + 0.2 * other),
    "gear's bore": lambda n, other: parts.gear(23, [(8 + 0.2 * other, 0, 0), (1, 9, 2)], n),
    "bar's hole": lambda n, other: parts.plate([(4 + 0.5 * other, 400, 0)], n, 1000, 20, 5),
}


@settings(max_examples=15)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 999))
def test_turning_mirroring_scaling_and_dividing_change_no_signature_and_no_detail(name, seed):
    mesh, copy = SHAPES[name], disguised(SHAPES[name], seed)
    assert survey(copy).signatures[0] == pytest.approx(survey(mesh).signatures[0], abs=0.01)
    assert not compare(Surface(mesh), Surface(copy), ratio=5)[0]


@settings(max_examples=15)
@given(st.sampled_from(list(PARTS)), st.sampled_from([32, 48, 64]), st.integers(0, 999))
def test_a_part_is_a_copy_at_any_tessellation_and_a_near_one_is_not(name, segments, seed):
    part = parts.moved(PARTS[name](32, False), seed)
    same, near = (parts.moved(PARTS[name](segments, other), seed + 1) for other in (False, True))
    assert compared(part, same) == COPY
    assert compared(part, near) not in (None, COPY)
    assert compared(near, part) not in (None, COPY)


def test_a_decimated_part_is_a_copy_and_a_decimated_near_one_is_not():
    part, near = (PARTS["plate's hole"](64, other) for other in (False, True))
    assert [compared(part, parts.decimated(each)) for each in (part, near)] == [COPY, IN_DETAIL]


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (parts.bracket(), MIRRORED),
        (parts.bracket(hole=(4, 12, 0)), COPY),
        (parts.gear(37, [(1, 9, 2)]) + trimesh.creation.box((0.6, 0.6, 0.4)).apply_translation((-5, 8, 6.2)), MIRRORED),
        (parts.gear(37, [(1, 9, 2)]), COPY),
    ],
)
def test_a_mirror_image_is_a_copy_only_if_the_part_has_a_mirror_plane(part, expected):
    assert compared(part, parts.moved(part, scale=-1)) == expected


@pytest.mark.parametrize("scale", [0.001, 1.01, 1.25])
def test_a_rescaled_part_says_by_how_much(scale):
    found = compared(parts.plate(), parts.moved(parts.plate(segments=64), scale=scale))
    assert found == (False, False, pytest.approx(scale, rel=0.001))


def test_a_small_hole_in_a_bare_sheet_is_seen():
    assert compared(parts.plate([], thickness=0), parts.plate([(1, 5, 3)], thickness=0)) == IN_DETAIL


def test_faces_buried_in_a_solid_do_not_count_and_a_cavity_does():
    whole, pin, cavity = map(trimesh.creation.box, [(40, 20, 10), (2, 2, 2), (2, 2, 2)])
    cavity.invert()
    assert [compared(whole, whole + inner) for inner in (pin, cavity)] == [COPY, IN_DETAIL]


def test_gears_with_other_teeth_are_not_alike():
    assert compared(parts.gear(11), parts.gear(12)) is None


@given(st.integers(0, 999))
def test_gaps_are_the_distances_to_the_nearest_triangle(seed):
    random = np.random.default_rng(seed)
    surface = Surface(Mesh(random.uniform(-0.5, 0.5, (33, 3)), np.arange(33).reshape(-1, 3)))
    point, triangles = random.uniform(-1, 1, (1, 3)), surface.details[surface.faces]
    nearest = trimesh.triangles.closest_point(triangles, point.repeat(len(triangles), axis=0))
    assert surface.gaps(point)[0] == pytest.approx(np.linalg.norm(nearest - point, axis=1).min(), abs=1e-9)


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
