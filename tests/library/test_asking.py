"""The ways to ask besides a sketch, in every library."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from sketchshape import InputError, NotFoundError
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import UPRIGHT, turn
from tests.samples import MODELS, SKETCHES, copy_examples, example_mesh, example_view


def names(hits):
    return [hit.name.removesuffix(".glb") for hit in hits]


def test_words_a_photo_and_a_shape_each_find_their_thing_within_the_tags(default_library, tmp_path):
    library = default_library
    chair, *_ = library.add(copy_examples(tmp_path, "chair_oak", "chair_arms", "bed_wooden"), tags="indoors")
    library.add(copy_examples(tmp_path, "umbrella_open", "horse_standing"))
    deer = ImageOps.colorize(example_view("deer_standing", 70, 10), "brown", "white")
    photo = ImageOps.expand(deer, (9, 0, 200, 40), "white")
    queries = [
        ({"text": "An Umbrella!"}, "umbrella_open"),
        ({"photo": photo}, "horse_standing"),
        ({"like": MODELS / "horse_rocking.glb"}, "horse_standing"),
        ({"like": chair.id}, "chair_arms"),
    ]
    for asked, expected in queries:
        assert names(library.search(**asked))[0] == expected, asked
        assert {hit.tags for hit in library.search(**asked, tags="indoors")} == {("indoors",)}
    assert chair.id not in [hit.id for hit in library.search(like=chair.id)]

    for match in ("category", "instance", "best"):
        plain, worded = (names(library.search(SKETCHES / "chair.png", text=t, match=match)) for t in (None, "horse"))
        assert worded.index("horse_standing") < plain.index("horse_standing")


@pytest.mark.slow
def test_a_mesh_file_finds_its_duplicate_in_another_format_and_on_its_side(default_library, tmp_path):
    library = default_library
    library.add(copy_examples(tmp_path, "chair_oak", "chair_arms", "chair_antique"))
    copy = tmp_path / "copy.ply"
    copy.write_bytes(as_ply(turn(example_mesh("chair_oak"), np.transpose(UPRIGHT["z"]))).data)
    for path in (tmp_path / "chair_oak.glb", copy):
        best, second, _ = library.search(like=path, match="instance")
        assert (best.name, best.score) == ("chair_oak.glb", pytest.approx(1, abs=0.01))
        assert second.score < 0.9
    assert library.count() == 3


@pytest.mark.slow
def test_three_shapes_are_enough_to_search(default_library, tmp_path):
    default_library.add(copy_examples(tmp_path, "chair_oak", "lamp_shade", "umbrella_open"))
    for kind in ("chair", "lamp", "umbrella"):
        hits = default_library.search(SKETCHES / f"{kind}.png")
        assert len(hits) == 3
        assert hits[0].name.startswith(kind)
        assert [hit.good for hit in hits] == [True, False, False]

    oak = default_library.search(SKETCHES / "chair.png")[0].id
    front, side = (default_library.view(oak, azimuth, 0, style="lines", roll=90) for azimuth in (0, 90))
    for mode in ("fast", "refined"):
        best = default_library.search(front, other_sides=[side], mode=mode)[0]
        assert (best.id, best.roll) == (oak, pytest.approx(90, abs=10))


def test_a_mesh_on_its_side_is_stood_up_and_its_entry_says_how(default_library):
    library = default_library
    lying = as_ply(turn(example_mesh("bed_wooden"), np.transpose(UPRIGHT["-x"])))
    entry = library.upload("bed.ply", lying.data, tags=["t"])
    assert (entry.up, entry.tags) == ("-x", ("t",))
    assert library.get(entry.id) == entry
    assert library.files(entry.id) == {"bed.ply": lying.data}
    original = library.upload("bed.glb", (MODELS / "bed_wooden.glb").read_bytes())
    np.testing.assert_allclose(*(np.asarray(library.view(e.id), float).mean(axis=1) for e in (entry, original)), atol=2)


@pytest.mark.parametrize(
    ("asked", "error", "message"),
    [
        ({}, InputError, "needs a sketch"),
        ({"text": "chair", "other_sides": [SKETCHES / "chair.png"]}, InputError, "go with a sketch"),
        ({"sketch": SKETCHES / "cup.png", "other_sides": [SKETCHES / "cup.png"] * 4}, InputError, "at most 4"),
        ({"sketch": SKETCHES / "cup.png", "other_sides": SKETCHES / "cup.png"}, InputError, "in a list"),
        ({"text": " ?! "}, InputError, "no words"),
        ({"text": "a" * 1025}, InputError, "1024 bytes"),
        ({"sketch": SKETCHES / "chair.png", "like": "x"}, InputError, "one of a sketch"),
        ({"photo": Image.new("RGB", (9, 9))}, InputError, "nothing can be seen"),
        ({"like": "absent"}, NotFoundError, "neither an entry's id nor a mesh file"),
    ],
)
def test_a_query_that_cannot_be_asked_is_refused_by_its_cause(library, asked, error, message):
    with pytest.raises(error, match=message):
        library.search(**asked)
