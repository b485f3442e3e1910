"""The page where it is easy to get wrong, in a real Chromium."""

import io
import json
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import mesh_files as saved
from tests import painted, scenes
from tests.library.test_collections import write
from tests.library.test_downloads import THINGIVERSE, textured
from tests.library.test_knowing import CONE, PEG, save, turned
from tests.packed import PACKERS
from tests.samples import SKETCHES, wedges, write_wedge
from tests.web.using import CHAIR, card, choose, draw, drop, names, open_model, press, ranked_names, settle, visit


def tick(page, *titles):
    for title in titles:
        card(page, title).get_by_role("checkbox").check()


def downloaded(page, within, button):
    with page.expect_download() as waiting:
        press(within, button)
    return waiting.value.suggested_filename, waiting.value.path().read_bytes()


def test_the_best_hits_are_on_a_small_laptops_screen_whatever_is_clicked(page, shelf, tmp_path):
    for number in range(30):
        write_wedge(tmp_path / f"in/{number}.obj")
    shelf[1].add(tmp_path / "in", up="y")
    page.set_viewport_size({"width": 1366, "height": 657})
    visit(page, shelf[0])
    for ask in (lambda: page.get_by_label("Words").fill("obj"), lambda: draw(page, CHAIR[:2])):
        page.evaluate("scrollTo(0, 900)")
        ask()
        page.wait_for_function("() => scrollY === 0")
        settle(page)
    for label in ("This kind", "Hide copies", "This very shape"):
        page.locator("#options").get_by_text(label).click()
        settle(page)
        assert page.evaluate("scrollY") == 0
        expect(names(page).first).to_be_in_viewport()
    expect(page.get_by_role("application")).to_be_in_viewport(ratio=0.9)
    model = open_model(page, names(page).first.text_content())
    model.locator(".history li").scroll_into_view_if_needed()
    expect(model.get_by_label("Close")).to_be_in_viewport()


def test_undo_after_back_brings_the_whole_drawing_and_erasing_all_brings_the_library(page, ui):
    visit(page, ui)
    draw(page, CHAIR[:3])
    page.go_back()
    expect(page.locator("#state")).to_contain_text("All ")
    press(page, "Undo")
    assert page.url.count("mark=") == 3
    press(page, "Clear")
    draw(page, CHAIR[2:3])
    press(page, "Eraser")
    draw(page, CHAIR[2:3])
    expect(page.locator("#state")).to_contain_text("All ")
    expect(page.locator("#invitation")).to_be_visible()
    press(page, "Undo")
    assert page.url.count("mark=") == 1


def test_pictures_that_failed_are_asked_for_again(page, ui):
    failed = []
    page.route("**/view?*", lambda route: failed.append(route.abort()))
    visit(page, ui)
    large = open_model(page, names(page).first.text_content()).locator(".large")
    while len(failed) < 3:
        page.wait_for_timeout(50)
    page.unroute("**/view?*")
    expect(large).to_have_js_property("naturalWidth", 640)
    expect(page.locator("#hits img").first).to_have_js_property("naturalWidth", 224)


def test_a_cards_folder_can_be_typed_and_a_name_can_hold_a_slash_or_an_article(page, shelf, tmp_path):
    write_wedge(tmp_path / "home/seats/bench.obj", 2)
    write_wedge(tmp_path / "home/lamp.obj", 3)
    shelf[1].add(tmp_path / "home", up="y")
    visit(page, shelf[0])
    page.get_by_label("Folder").fill(card(page, "bench.obj").locator(".folder").text_content())
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["bench.obj"])
    press(open_model(page, "bench.obj"), "Rename…")
    page.get_by_label("Name", exact=True).fill("bench 1/2 scale")
    page.keyboard.press("Enter")
    expect(page.locator("#model-name")).to_have_text("bench 1/2 scale")
    expect(card(page, "bench 1/2 scale").locator(".folder")).to_have_text("seats")
    visit(page, f"{shelf[0]}/#words=the+bench")
    expect(names(page)).to_have_text(["bench 1/2 scale"])
    expect(page.locator("#state")).to_contain_text("1 of 2")


def test_cards_tell_namesakes_apart_and_a_holder_at_another_size(page, shelf, tmp_path):
    meshes = {"projA/stl/clip.stl": PEG, "projB/stl/clip.stl": PEG, "true.stl": turned(PEG, 1, 1) + turned(CONE, 1, 2)}
    for name, mesh in (meshes | {"large.stl": turned(PEG, 3, 1) + turned(CONE, 1, 3)}).items():
        save(mesh, tmp_path / "in" / name)
    shelf[1].add(tmp_path / "in")
    visit(page, shelf[0])
    assert sorted(card(page, "clip.stl").locator(".folder").all_text_contents()) == ["projA/stl", "projB/stl"]
    model = open_model(page, "clip.stl")
    expect(model.locator(".copies .folder")).to_contain_text("proj")
    expect(model.locator(".containers h3")).to_have_text("A part of 1 model, and in 1 model at another size")
    expect(model.locator(".containers .difference")).to_have_text(["", "Holds it at 3× its size"])


def test_removing_what_is_ticked_passes_over_one_that_is_gone_and_undo_leaves_that_gone(page, shelf, tmp_path):
    address, library = shelf
    library.add(wedges(tmp_path / "in", 4), up="y")
    visit(page, address)
    draw(page, CHAIR[:2])
    *ticked, other = ranked_names(page)
    tick(page, *ticked)
    library.remove(ticked[1])
    press(page.locator("#selection"), "Remove")
    expect(page.locator("#notice")).to_contain_text("Removed 2 models to the trash. 1 other had been removed already.")
    assert [entry.name for entry in library.list()] == [other]
    press(page.locator("#notice"), "Undo")
    expect(page.locator("#notice")).to_contain_text("2 models are back")
    assert [entry.name for entry in library.trash()] == [ticked[1]]


@pytest.mark.parametrize("width", [1366, 390])
def test_the_manual_breaks_no_field_name(page, ui, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{ui}/docs/")
    expect(page.locator("td").first).to_be_visible()
    lines = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    assert set(page.locator("td:first-child").evaluate_all(f"cells => cells.map({lines})")) == {1}
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_pad_shows_a_file_that_a_browser_cannot(page, ui):
    files = {"chair.json": json.dumps([list(zip(*stroke, strict=True)) for stroke in CHAIR]).encode()}
    for kind in ("pdf", "tiff"):
        Image.open(SKETCHES / "chair.png").convert("L").save(data := io.BytesIO(), kind)
        files[f"chair.{kind}"] = data.getvalue()
    visit(page, ui)
    for name, data in files.items():
        choose(page, "File…", {name: data})
        expect(page.locator("#subject figcaption")).to_have_text(name)
        expect(page.locator("#subject img")).to_be_visible()
        page.wait_for_function("() => document.querySelector('#subject img').naturalWidth > 100")


def test_a_dropped_download_keeps_its_texture_and_credit_and_says_what_was_left_out(page, shelf):
    files = textured("../maps/a.png") | {"maps/a.png": painted.picture(), **THINGIVERSE}
    files["more.7z"] = PACKERS["p.7z"]({"b.obj": scenes.obj({"b": PEG, "UCX_b": CONE})})
    visit(page, shelf[0])
    drop(page, {f"pack/{name}": data for name, data in files.items()})
    expect(page.locator("#uploads strong")).to_have_text("2 added, 4 kept with a model")
    model = open_model(page, "a.obj")
    expect(model.locator("dl")).to_contain_text("LicenceCreative Commons - Attribution")
    expect(model.get_by_role("link")).to_have_attribute("href", "https://www.thingiverse.com/thing:1")
    assert shelf[1].get("a.obj").colours == ("red",)
    press(model, "Close")
    expect(open_model(page, "b.obj").locator("dl")).to_contain_text("Left outcollision meshes")


def test_what_is_ticked_comes_as_one_zip_and_any_model_ready_for_a_slicer(page, shelf, tmp_path):
    files = textured("../maps/a.png") | {
        "maps/a.png": painted.picture(),
        "b.stl": saved.text_stl(),
        "b.off": saved.off(),
    }
    shelf[1].add(write(tmp_path / "in", files | THINGIVERSE))
    shelf[1].add(gone := write_wedge(tmp_path / "gone.obj"), link=True)
    gone.unlink()
    visit(page, shelf[0])
    tick(page, "a.obj", "b.stl", "b.off", "gone.obj")
    for label, expected in {
        "As they came": [
            "in/models/a/model/a.obj",
            "in/models/a/maps/a.png",
            "in/models/a/model/a.mtl",
            "in/b.stl",
            "in/b.off",
        ],
        "As STL": ["in/models/a.stl", "in/b.stl", "in/b (2).stl"],
    }.items():
        press(page.locator("#selection"), "Download…")
        page.get_by_label(label).check()
        packed = zipfile.ZipFile(io.BytesIO(downloaded(page, page.locator("#question"), "Download")[1]))
        assert sorted(packed.namelist()) == sorted([*expected, "credits.txt", "left out.txt"])
        assert b"gone.obj" in packed.read("left out.txt") and b"maker_7" in packed.read("credits.txt")
        expect(page.locator("#notice")).to_contain_text("1 model could not be had")
    name, data = downloaded(page, open_model(page, "a.obj"), "As 3MF")
    assert (name, zipfile.ZipFile(io.BytesIO(data)).read("3D/3dmodel.model").count(b"<triangle ")) == ("a.3mf", 3)
