"""What keeps a user's work on the page, in a real Chromium."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests import mesh_files as saved
from tests.library.test_collections import write
from tests.samples import wedges
from tests.web.test_routes import client
from tests.web.using import drop, names, open_model, press, visit


def test_twenty_tags_that_are_sent_at_once_all_stay(shelf):
    address, library = shelf
    entry, tags = library.upload("a.obj", saved.obj()), [f"{number:02}" for number in range(20)]
    with client(address) as api, ThreadPoolExecutor(20) as pool:
        replies = pool.map(lambda tag: api.post("update", json={"ids": [entry.id], "add_tags": [tag]}), tags)
        assert {reply.status_code for reply in replies} == {200}
        assert list(library.get(entry.id).tags) == tags
        stale = api.post("update", json={"ids": [entry.id], "metadata": {"k": "v"}, "revision": entry.revision})
    assert (stale.status_code, stale.json()["reason"]) == (409, "CONFLICT")


def test_saving_metadata_keeps_what_someone_else_has_saved_since_the_form_opened(page, shelf):
    address, library = shelf
    entry = library.upload("a.obj", saved.obj(), metadata={"shared": "old"})
    visit(page, address)
    press(open_model(page, "a.obj"), "Metadata…")
    library.update(entry.id, metadata={"shared": "new", "theirs": "1"})
    page.get_by_label("Value").last.fill("2")
    page.get_by_label("Field").last.fill("ours")
    press(page.locator("#question"), "Save")
    expect(page.locator("#question")).to_be_hidden()
    assert library.get(entry.id).metadata == {"ours": "2", "shared": "new", "theirs": "1"}


def test_replace_shows_each_model_of_that_name_and_can_be_undone(page, shelf, tmp_path):
    address, library = shelf
    files = {"a/clip.obj": saved.obj(), "b/clip.obj": saved.obj(faces=saved.TRIANGLES[1:])}
    _, second = library.add(write(tmp_path / "in", files))
    visit(page, address)
    drop(page, {"other/clip.obj": (new := saved.obj(faces=saved.TRIANGLES[:1]))})
    choices = page.locator("#uploads .namesake")
    expect(choices.locator("b")).to_have_text(list(files))
    expect(choices.last.locator("img")).to_have_js_property("naturalWidth", 224)
    press(choices.last, "Replace")
    expect(page.locator("#uploads strong")).to_have_text("1 replaced")
    assert library.files(second.id) == {"clip.obj": new}
    press(page.locator("#uploads"), "Undo")
    expect(page.locator("#notice")).to_contain_text("The earlier clip.obj is back")
    assert library.files(second.id) == {"clip.obj": files["b/clip.obj"]}


def test_the_trash_shows_restores_and_is_emptied(page, shelf, tmp_path):
    address, library = shelf
    library.remove([result.id for result in library.add(wedges(tmp_path, 3), tags=["kept"])])
    visit(page, address)
    page.get_by_role("link", name="Trash").click()
    rows = page.locator("#trash li")
    expect(rows.locator("strong")).to_have_text(["002.obj", "001.obj", "000.obj"])
    expect(rows.first.locator("img")).to_have_js_property("naturalWidth", 224)
    press(rows.first, "Restore")
    expect(rows).to_have_count(2)
    press(rows.first, "Delete for good")
    press(page.locator("#question"), "Delete for good")
    expect(rows).to_have_count(1)
    press(page, "Empty the trash")
    press(page.locator("#question"), "Delete for good")
    expect(page.locator("#state")).to_contain_text("The trash is empty")
    assert [(entry.name, entry.tags) for entry in library.list()] == [("002.obj", ("kept",))]


@pytest.mark.slow
def test_a_filter_can_say_not_and_any_of(page, shelf, tmp_path):
    address, library = shelf
    for path, tag in zip(wedges(tmp_path, 3), "abc", strict=True):
        library.add(path, tags=[tag])
    visit(page, address)
    for how, tag, shown in [("any", "a", ["000"]), ("any", "b", ["000", "001"]), ("not", "a", ["001"])]:
        page.locator("#how").select_option(how)
        page.get_by_label("Tag", exact=True).fill(tag)
        page.keyboard.press("Enter")
        expect(names(page)).to_have_text([f"{name}.obj" for name in shown])
    page.reload()
    expect(names(page)).to_have_text(["001.obj"])
