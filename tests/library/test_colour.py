"""Painted models: how they are shown, found and told apart."""

import numpy as np
import pytest
import trimesh

from sketchshape import InputError
from tests import painted
from tests.painted import BLUE, GREEN, RED, write_example, write_obj
from tests.samples import SKETCHES, copy_examples, write_wedge

COLOURS = {"red": RED, "green": GREEN, "blue": BLUE}


def names(found):
    return [each.name for each in found]


def commonest(image):
    """Of its colours other than the ground, as the strongest primary."""
    _, colour = max(each for each in image.getcolors(1 << 20) if each[1] != (255,) * 3)
    return "rgb"[np.argmax(colour)]


@pytest.mark.served_quickly
def test_an_entry_is_shown_and_filtered_by_its_paint_which_follows_its_material_file(library, tmp_path):
    [first] = library.add(write_obj(tmp_path / "in"), up="z")
    [plain] = library.add(write_wedge(tmp_path / "plain.obj"))
    assert [library.view(each.id, style="painted").mode for each in (first, plain)] == ["RGB", "L"]
    assert (commonest(library.view(first.id, 0, 80, style="painted")), library.view(first.id).mode) == ("r", "L")
    assert (names(library.list(colour="red")), names(library.list(not_colours="red"))) == (["a.obj"], ["plain.obj"])
    assert names(library.search(like=plain.id, any_colours=["red", "pink"])) == ["a.obj"]
    assert library.labels().colours.keys() == {"red", "blue"}
    with pytest.raises(InputError, match="one of red, orange"):
        library.list(colour="reddish")

    assert library.add(write_obj(tmp_path / "in", GREEN))[0].status == "updated"
    library.update(first.id, up="-z")
    assert commonest(library.view(first.id, 0, -80, style="painted", steady=True)) == "g"
    library.restore(library.trash()[0].trashed.key)
    assert ("red" in library.get(first.id).colours, library.check()) == (True, [])


def test_an_upload_without_its_materials_leaves_the_paint_and_an_export_carries_it(library, tmp_path):
    file = painted.obj(painted.obj_materials())
    entry = library.upload("a.obj", file.data, side_files=file.attachments, up="z")
    assert library.upload("a.obj", file.data, units="cm").colours == entry.colours != ()
    before = np.asarray(library.view(entry.id, style="painted"))
    library.export(tmp_path / "all.zip")
    library.remove(entry.id, undoable=False)
    library.import_(tmp_path / "all.zip")
    np.testing.assert_array_equal(library.view(entry.id, style="painted"), before)


def test_versions_in_other_paint_are_variants_of_one_family_and_never_copies(library, tmp_path):
    for name, colour in COLOURS.items():
        write_obj(tmp_path / "in" / name, colour)
    write_example(tmp_path / "in/chair_red.glb", "chair_oak", RED)
    write_example(tmp_path / "in/chair_blue.glb", "chair_oak", BLUE)
    turned = trimesh.load(tmp_path / "in/chair_blue.glb").apply_transform(
        trimesh.transformations.rotation_matrix(1, (0, 1, 0))
    )
    turned.export(tmp_path / "in/chair_blue_turned.glb")
    trimesh.load_mesh(tmp_path / "in/chair_red.glb").export(tmp_path / "in/chair.stl")
    library.add(tmp_path / "in")
    groups = library.duplicates()
    copies = [set(group.names) - {"chair.stl"} for group in groups if group.kind != "variant"]
    assert {"chair_blue.glb", "chair_blue_turned.glb"} in copies
    assert all(len(each) == 1 or "chair_blue.glb" in each for each in copies)
    assert any("chair.stl" in group.names for group in groups if group.kind != "variant")  # which has no say in paint
    assert sorted(group.differences for group in groups if group.kind == "variant") == [
        ("", *["differs in paint"] * n) for n in (1, 2)
    ]
    kept = set(names(library.search(like=tmp_path / "in/chair.stl", distinct=True)))
    assert (len(kept), {f"{name}/a.obj" for name in COLOURS} <= kept) == (5, True)
    assert len({library.get(f"{name}/a.obj").family for name in COLOURS} - {""}) == 1


def test_words_photos_and_examples_notice_colour_and_a_drawing_alone_does_not(default_library, tmp_path):
    library = default_library
    for name, colour in COLOURS.items():
        write_example(tmp_path / f"in/chair_{name}.glb", "chair_oak", colour)
    write_example(tmp_path / "in/lamp_red.glb", "lamp_shade", RED)
    library.add([tmp_path / "in", *copy_examples(tmp_path / "grey", "umbrella_open")])
    for name, colour in COLOURS.items():
        wanted = [f"chair_{name}.glb"]
        assert names(library.search(text=f"a {name} chair", top_k=1)) == wanted
        assert names(library.search(SKETCHES / "chair.png", text=name, top_k=1)) == wanted
        assert (
            names(library.search(photo=library.view(library.get(wanted[0]).id, 70, 10, style="painted"), top_k=1))
            == wanted
        )
        other = write_example(tmp_path / f"other_{name}.glb", "chair_arms", colour)
        assert names(library.search(like=other, top_k=1)) == wanted
    assert names(library.search(text="umbrella", top_k=1)) == ["umbrella_open.glb"]
    assert names(library.search(SKETCHES / "chair.png", more_like="lamp_red.glb", top_k=1)) == ["chair_red.glb"]
    assert names(library.search(like="chair_red.glb", text="in blue", top_k=1)) == ["chair_blue.glb"]
    assert library.search(like=tmp_path / "in/chair_green.glb")[0].score == pytest.approx(1, abs=0.01)
    assert np.ptp([hit.score for hit in library.search(SKETCHES / "chair.png", top_k=3)]) < 1e-3
