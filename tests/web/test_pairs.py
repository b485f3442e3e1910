"""This is it, on the page and by the server's own calls."""

import pytest
from playwright.sync_api import expect

import sketchshape
from sketchshape import AccessError
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.ports import free_port
from tests import drawings
from tests import mesh_files as saved
from tests.commands import run
from tests.library.test_drawings import assert_same, kinds
from tests.samples import SKETCHES, TINY_MODEL
from tests.service.test_api import failure
from tests.stack import KEY
from tests.web.using import CHAIR, card, choose, draw, open_model, press, ranked_names, running_ui, sign_in, visit

NAME = "<img src=x onerror=alert(1)>.obj"


def offers(page):
    return page.get_by_role("button", name="This is it")


def test_this_is_it_keeps_the_drawing_which_can_be_undone_shown_and_deleted(page, shelf):
    (address, library), notice = shelf, page.locator("#notice")
    entry = library.upload(NAME, saved.obj())
    visit(page, address)
    expect(offers(page)).to_have_count(0)
    draw(page, CHAIR[:1])
    ranked_names(page)
    assert library.pairs() == []
    press(card(page, NAME), "This is it")
    expect(notice).to_contain_text(f"Your drawing is kept with {NAME}")
    assert [pair.entry for pair in library.pairs()] == [entry.id]
    press(notice, "Undo")
    expect(notice).to_contain_text("The drawing is deleted")
    assert library.pairs() == []

    press(model := open_model(page, NAME), "This is it")
    expect(model.locator(".pairs img")).to_have_js_property("naturalWidth", 256)
    expect(model.locator(".history")).to_contain_text("drawing kept")
    press(model, "This is it")
    expect(notice).to_contain_text("already kept")
    expect(notice.get_by_role("button", name="Undo")).to_have_count(0)  # which would delete the earlier one
    model.get_by_role("button", name="Delete the drawing").click()
    press(page.locator("#question"), "Delete for good")
    expect(model.locator(".pairs")).to_be_hidden()
    assert library.pairs() == []


@pytest.mark.slow
def test_a_sheet_is_kept_without_the_views_that_were_dropped_and_a_photo_is_not_offered(page, tmp_path):
    library = drawings.add_parts(sketchshape.open(tmp_path / "library"))
    with running_ui(tmp_path / "library") as address:
        visit(page, address)
        choose(page, "File…", {"sheet.svg": drawings.plate_sheet(10)})
        expect(views := page.get_by_role("switch")).to_have_count(3)
        with page.expect_response("**/search") as response:
            views.nth(1).click()
        ranked_names(page)
        offers(page).first.click()
        expect(page.locator("#notice")).to_contain_text("is kept")
        [pair], shown = library.pairs(), {hit["id"]: hit["score"] for hit in response.value.json()["hits"]}
        assert (pair.entry, kinds((drawing := library.pair_drawing(pair.id)).views)) == (
            next(iter(shown)),
            ["view"] * 2,
        )
        assert {hit.id: hit.score for hit in library.search(drawing)} == pytest.approx(shown, abs=1e-5)

        choose(page, "File…", {"chair.png": (SKETCHES / "chair.png").read_bytes()})
        press(page, "Read as a sketch. Try it as a photo")
        expect(offers(page)).to_have_count(0)


@pytest.mark.slow
def test_a_key_that_searches_sees_pairs_and_only_one_that_writes_changes_them(page, tmp_path):
    folder, port, sketch = tmp_path / "library", free_port(), SKETCHES / "chair.png"
    sketchshape.open(folder, model=TINY_MODEL).upload("a.obj", saved.obj(), id="a")
    keys = {it: run("keys", "add", it, "--scope", it, "--library", folder).stdout.strip() for it in ("search", "write")}
    with running_ui(folder, "--grpc-port", port) as address:
        guest, writer = (sketchshape.connect(f"127.0.0.1:{port}", api_key=key) for key in keys.values())
        pair = writer.add_pair(sketch, "a")
        for change in (lambda: guest.add_pair(sketch, "a"), lambda: guest.remove_pairs(pair.id)):
            with pytest.raises(AccessError, match="write scope"):
                change()
        assert [(event.action, event.by) for event in writer.history(count=1)] == [("paired", "write")]
        page.goto(address)
        sign_in(page, keys["search"])
        expect(page.locator("#size")).to_have_text("1 model")
        draw(page, CHAIR[:1])
        ranked_names(page)
        expect(offers(page)).to_have_count(0)
        expect(open_model(page, "a.obj").locator(".pairs img")).to_have_js_property("naturalWidth", 256)
        expect(page.get_by_role("button", name="Delete the drawing")).to_have_count(0)


@pytest.mark.slow
def test_a_grpc_caller_sends_a_page_as_it_is_and_the_server_reads_it(stack, served_default):
    library, sheet = drawings.add_parts(served_default), drawings.plate_sheet(10)
    connection = Connection(stack.address, KEY, 30)
    request = pb.UpdateEntryRequest(entry={"id": "plate"}, add_pair=[{"image": sheet}])
    [pair] = connection.finish(connection.call("UpdateEntry", request).job).entry.pairs
    assert_same(library.search(library.pair_drawing(pair.id)), library.search(sheet))
    for wrong in ([{"normal_form": bytes(8192)}], [{"normal_form": b"short"}], [{"image": sheet}] * 5):
        request = pb.UpdateEntryRequest(entry={"id": "plate"}, add_pair=wrong)
        refusal = failure(lambda: connection.stub.UpdateEntry(request, metadata=connection.metadata))  # noqa: B023
        assert refusal == ("INVALID_ARGUMENT", "INVALID_INPUT")
