"""Adding on the page, in a real Chromium."""

import pytest
import trimesh
from playwright.sync_api import expect

from tests import mesh_files as saved
from tests.web.using import choose, drop, names, press, visit


def summary(page):
    return page.locator("#uploads strong")


def test_every_file_of_a_drop_is_accounted_for_in_plain_words(page, shelf):
    address, library = shelf
    visit(page, address)
    files = {
        "kit/a.obj": b"mtllib a.mtl\n" + saved.obj(),
        "kit/a.mtl": b"map_Kd maps/oak.png",
        "kit/maps/oak.png": b"oak",
        "kit/b.off": saved.off(),
        "kit/same as b.off": saved.off(),
        "kit/iPoints.obj": b"v 0 0 0",
        "kit/pack.zip": saved.zipped({"c.ply": saved.ply(), "d.blend": b"x"}),
        "kit/preview.png": b"x",
        "kit/source.blend": b"x",
    }
    drop(page, files)
    expect(summary(page)).to_have_text("1 refused, 3 added, 1 already there, 3 skipped, 2 kept with a model")
    for line in ("kit/same as b.off: already there, as kit/b.off", "kit/iPoints.obj: refused: It has no faces"):
        expect(page.locator("#uploads")).to_contain_text(line)
    assert "--" not in page.locator("#uploads").text_content()
    expect(names(page)).to_have_text(["a.obj", "b.off", "c.ply"])
    assert list(library.files(library.get("a.obj").id)) == ["a.obj", "a.mtl", "maps/oak.png"]


@pytest.mark.slow
def test_each_gltf_gets_the_buffer_of_its_own_folder(page, shelf):
    address, library = shelf
    visit(page, address)
    outer, inner = (trimesh.creation.box(size).scene().export(file_type="gltf") for size in [(1, 2, 3), (4, 5, 9)])
    drop(page, outer | {f"inner/{name}": data for name, data in inner.items()})
    expect(summary(page)).to_have_text("2 added, 4 kept with a model")
    assert {entry.name: entry.size[2] for entry in library.list()} == {"model.gltf": 3000, "inner/model.gltf": 9000}


def test_adding_again_keeps_labels_and_an_edited_file_asks(page, shelf):
    address, library = shelf
    entry = library.upload("a.obj", saved.obj())
    entry = library.update(entry.id, name="mine", tags=["kept"], metadata={"k": "v"})
    visit(page, address)
    for data, answer, outcome in [
        (saved.obj(), None, "1 already there"),
        (saved.obj(faces=saved.TRIANGLES[:2]), "Skip", "1 skipped"),
        (saved.obj(faces=saved.TRIANGLES[:2]), "Replace", "1 replaced"),
        (saved.obj(faces=saved.TRIANGLES[1:]), "Keep both", "1 added"),
    ]:
        drop(page, {"a.obj": data})
        if answer:
            press(page.locator("#uploads"), answer)
        expect(summary(page)).to_have_text(outcome)
        now = library.get(entry.id)
        assert (now.name, now.tags, now.metadata) == ("mine", ("kept",), {"k": "v"})
        assert now.triangles == (2 if answer in ("Replace", "Keep both") else 3)
        press(page.locator("#uploads"), "Close")
    assert library.count() == 2


@pytest.mark.slow
def test_an_upload_gets_the_tags_of_its_own_field_and_not_the_filters(page, shelf):
    address, library = shelf
    visit(page, f"{address}#tag=filtered")
    drop(page, {"a.off": saved.off()})
    expect(summary(page)).to_have_text("1 added")
    page.get_by_label("Tags for these models").fill("Wood , oak")
    choose(page, "Choose files", {"b.ply": saved.ply()})
    expect(summary(page)).to_have_text("2 added")
    assert [entry.tags for entry in library.list()] == [(), ("Wood", "oak")]


@pytest.mark.slow
def test_leaving_midway_warns_and_what_was_cancelled_or_failed_can_be_sent_again(page, shelf):
    address, library = shelf
    visit(page, address)
    press(page, "Add models")
    page.route("**/add", lambda route: None)  # which holds it
    choose(page, "Choose files", {"a.off": saved.off(), "b.ply": saved.ply()})
    expect(summary(page)).to_have_text("2 to go")
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    warning.value.dismiss()
    press(page.locator("#uploads"), "Cancel")
    expect(summary(page)).to_have_text("2 cancelled")
    page.route("**/add", lambda route: route.abort(), times=2)
    press(page, "Send the failed ones again")
    expect(summary(page)).to_have_text("2 failed")
    page.unroute("**/add")
    press(page, "Send the failed ones again")
    expect(summary(page)).to_have_text("2 added")
    assert library.count() == 2
