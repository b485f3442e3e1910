import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import sketchshape
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import UPRIGHT, normalise, turn
from sketchshape.stages.standing import find_up
from sketchshape.upright.choosing import AXES, agreed_up, choose_up
from sketchshape.upright.cues import geometric_cues, standing_turn
from sketchshape_training.evaluation.turning import ORIENTATIONS
from tests.samples import TINY_MODEL, example_mesh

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


@given(st.sampled_from(ORIENTATIONS))
def test_the_cues_of_an_axis_go_with_it_when_a_shape_is_turned(rotation):
    upright, lying = geometric_cues(CHAIR)[AXES.index("y")], geometric_cues(turn(CHAIR, rotation))
    assert AXES[np.abs(lying - upright).sum(axis=1).argmin()] == true_up(rotation)


def generated_furniture(random):
    """A table, or with a back a chair, that the perceptron never saw."""
    width, depth, height, leg = random.uniform([0.8, 0.8, 0.8, 0.08], [2, 1.2, 1.2, 0.15])
    boxes = [((width, 0.1, depth), (0, height, 0))]
    boxes += [((leg, height, leg), (x * width, height / 2, z * depth)) for x in (-0.4, 0.4) for z in (-0.4, 0.4)]
    if random.random() < 0.5:
        boxes.append(((width, height, 0.1), (0, 1.5 * height, -depth / 2)))
    whole = trimesh.util.concatenate([trimesh.creation.box(sides).apply_translation(at) for sides, at in boxes])
    return normalise(Mesh(whole.vertices, whole.faces))


@pytest.mark.parametrize("looks", [False, True])
def test_new_shapes_are_stood_up_from_any_side_more_often_than_by_chance(gallery, looks):
    """This guards the wiring, and docs/results.md has the measure. Any fixed answer is right one time in six."""
    pipeline, random, right = gallery.engine.live().pipeline, np.random.default_rng(0), 0
    for rotation in ORIENTATIONS:
        lying = turn(generated_furniture(random), rotation)
        right += (find_up(pipeline, lying) if looks else choose_up(lying, None)) == true_up(rotation)
    assert binomtest(right, len(ORIENTATIONS), 1 / 6, alternative="greater").pvalue < 0.001


def test_where_geometry_leaves_a_doubt_the_best_recognised_way_up_wins():
    block = trimesh.creation.box((1, 1.01, 1.02))
    block, shown = normalise(Mesh(block.vertices, block.faces)), []

    def preferring(place):
        def recognise(standing):
            shown.append(len(standing))
            return np.eye(len(standing))[place]

        return recognise

    first = choose_up(block, preferring(0))
    others = {choose_up(block, preferring(place)) for place in range(1, shown[0])}
    assert len({first, *others}) == shown[0] > 1


def furniture(count, ups):
    random = np.random.default_rng(1)
    return [turn(generated_furniture(random), np.transpose(UPRIGHT[ups[n % len(ups)]])) for n in range(count)]


@pytest.mark.parametrize(("ups", "agreed"), [("y", "y"), ("z", "z"), ("yz", None), ("yzzzzz", "z")])
def test_files_agree_on_an_axis_only_if_most_stand_on_it(ups, agreed):
    assert agreed_up(furniture(18, ups), 6) == agreed


def test_a_shape_that_could_stand_any_way_stands_as_its_folder_does(tmp_path):
    block = trimesh.creation.box((1, 1.01, 1.02))
    for up in "yz":
        (folder := tmp_path / "models" / up).mkdir(parents=True)
        (folder / "broken.ply").write_text("ply")
        for number, mesh in enumerate([Mesh(block.vertices * (1 + (up == "z")), block.faces), *furniture(7, up)]):
            (folder / f"{number}.ply").write_bytes(as_ply(mesh).data)
    library = sketchshape.open(tmp_path / "library", model=TINY_MODEL)
    library.add(tmp_path / "models")
    assert [library.get(f"{up}/0.ply").up for up in "yz"] == ["y", "z"]


def test_a_flat_triangle_gets_an_axis():
    assert choose_up(Mesh(np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.int32([[0, 1, 2]])), None) in UPRIGHT
