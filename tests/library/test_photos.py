"""Photos as entries, in a library whose model sees edges."""

import pytest
from PIL import ImageOps

import sketchshape
from sketchshape import InputError
from tests.samples import SKETCHES, TINY_MODEL, copy_examples, example_view

THINGS = {"chair_oak": "1.jpg", "lamp_shade": "2.PNG", "umbrella_open": "3.webp", "cup_coffee": "4.jpeg"}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Coloured renders, off centre, as a shop would show them. Their names say nothing."""
    folder = tmp_path_factory.mktemp("photos")
    for thing, name in THINGS.items():
        picture = ImageOps.colorize(example_view(thing, 30, 15), "navy", "white")
        ImageOps.expand(picture, (9, 0, 200, 40), "white").save(folder / name)
    return folder


@pytest.fixture(params=["embedded", "served"])
def edge_library(request, tmp_path):
    if request.param == "served":
        return request.getfixturevalue("team").emptied("edgemac")
    return sketchshape.open(tmp_path / "library", model="edgemac")


@pytest.mark.served_quickly
def test_a_sketch_finds_photos_beside_meshes(edge_library, photos, tmp_path):
    library = edge_library
    added = library.add([photos, *copy_examples(tmp_path / "meshes", "table_round")])
    assert [result.status for result in added] == ["added"] * 5
    for thing, name in THINGS.items():
        hits = library.search(example_view(thing, 36, 20, style="lines"), match="instance")
        assert hits[0].name == name
    assert {hit.name for hit in hits if hit.azimuth is not None} == {"table_round.glb"}
    assert library.search(photo=photos / "3.webp", match="instance")[0].score == pytest.approx(1, abs=0.01)
    assert len(library.search(like=hits[0].id)) == 4
    assert library.view(hits[0].id, size=64).size == (64, 64)

    (broken := tmp_path / "broken.jpg").write_bytes((photos / "1.jpg").read_bytes()[:900])
    [refused] = library.add(broken)
    assert "broken.jpg" in refused.error
    with pytest.raises(InputError, match="cannot read words"):
        library.search(text="lamp")


@pytest.mark.slow
def test_photos_outlast_an_archive_and_a_change_of_model(photos, two_view_model, tmp_path):
    with sketchshape.open(tmp_path / "first", model="bow") as library:
        library.add(photos)
        before = library.search(SKETCHES / "lamp.png", match="instance")
        library.export(tmp_path / "all.zip")
    with sketchshape.open(tmp_path / "second") as library:
        library.import_(tmp_path / "all.zip")
        assert library.search(SKETCHES / "lamp.png", match="instance") == before
        library.reindex(two_view_model)
        assert library.search(photo=photos / "1.jpg")[0].name == "1.jpg"


def test_to_other_models_a_picture_beside_a_mesh_is_its_texture(photos, tmp_path):
    [mesh] = copy_examples(tmp_path / "meshes", "cup_coffee")
    (mesh.parent / "wood.jpg").write_bytes((photos / "1.jpg").read_bytes())
    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as library:
        assert len(library.add(mesh.parent)) == 1
        assert "edgemac" in library.add(mesh.parent / "wood.jpg")[0].error
