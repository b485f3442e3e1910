"""Keeping a collection on the page, in a real Chromium: browsing, a model's own view, and changes."""

import io

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect

from tests.library.test_knowing import CONE, PEG, save, turned
from tests.samples import wedges, write_wedge
from tests.web.using import CHAIR, card, draw, names, open_model, press, ranked_names, settle, visit

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def bolts(shelf, tmp_path):
    for name, height in {"bolts/M10.obj": 10, "bolts/M8.obj": 8, "bolts/long/M9.obj": 90, "nuts/A.obj": 3}.items():
        write_wedge(tmp_path / "acme" / name, height)
    shelf[1].add(tmp_path / "acme", up="y", units="mm")
    return shelf


@pytest.mark.slow
def test_the_library_loads_as_it_is_scrolled_and_so_do_hits(page, shelf, tmp_path):
    address, library = shelf
    for number in range(70):
        write_wedge(tmp_path / f"in/{number}.obj")
    library.add(tmp_path / "in", up="y")
    visit(page, address)
    expect(names(page)).to_have_count(60)
    expect(page.locator(".hit img").first).to_have_js_property("naturalWidth", 224)
    assert page.locator(".hit img[src]").count() < 40
    names(page).last.scroll_into_view_if_needed()
    expect(names(page)).to_have_text([f"{number}.obj" for number in range(70)])
    page.locator(".hit img").last.scroll_into_view_if_needed()
    expect(page.locator(".hit img").last).to_have_js_property("naturalWidth", 224)
    page.evaluate("scrollTo(0, 0)")
    draw(page, CHAIR[:1])
    assert len(ranked_names(page)) == 36
    names(page).last.scroll_into_view_if_needed()
    expect(names(page)).to_have_count(70)


def test_sorting_and_filters_narrow_browsing_and_searching_alike(page, bolts):
    address, library = bolts
    library.update(library.get("M8.obj").id, tags=["Wood "])
    visit(page, address)
    expect(names(page)).to_have_text(["A.obj", "M8.obj", "M9.obj", "M10.obj"])
    expect(card(page, "M9.obj")).to_contain_text("2 × 90 × 1 mm")
    page.get_by_label("Sort by").select_option("largest")
    expect(names(page)).to_have_text(["M9.obj", "M10.obj", "M8.obj", "A.obj"])
    expect(page.locator("#folders option")).to_have_count(4)
    for label, value, left in [
        ("Folder", "acme/bolts", ["M9.obj", "M10.obj", "M8.obj"]),
        ("Greatest size", "20", ["M10.obj", "M8.obj"]),
        ("Tag", "wood", ["M8.obj"]),
    ]:
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(names(page)).to_have_text(left)
    press(page, "Remove the filter Wood")
    expect(page.get_by_role("button", name="Remove the filter In acme/bolts")).to_be_focused()
    draw(page, CHAIR[:1])
    assert sorted(ranked_names(page)) == ["M10.obj", "M8.obj"]
    page.get_by_role("link", name="Library").click()
    page.get_by_label("Words").fill("m8")  # this model reads no words
    expect(names(page)).to_have_text(["M8.obj"])


@pytest.mark.slow
def test_a_suggested_word_filters(page, ui):
    visit(page, ui)
    press(open_model(page, "umbrella_open.glb"), "Filter by umbrella")
    expect(page.locator("#chosen")).to_contain_text("Looks like umbrella")
    settle(page)
    assert "umbrella_open.glb" in names(page).all_text_contents()
    assert names(page).count() < 4


@pytest.mark.slow
def test_a_models_view_turns_steadily_and_shows_its_facts_its_duplicates_and_what_holds_it(page, shelf, tmp_path):
    address, library = shelf
    meshes = {
        "peg.stl": PEG,
        "twin.stl": turned(PEG),
        "large.stl": turned(PEG, 2),
        "plate.stl": turned(PEG, 1, 1) + CONE,
    }
    library.add([save(mesh, tmp_path / name) for name, mesh in meshes.items()], up="z", metadata={MARKUP: MARKUP})
    page.context.grant_permissions(["clipboard-read"])
    visit(page, address)
    model = open_model(page, "peg.stl")
    for fact in ("2 × 1.73 × 5, no units", "Triangles24", str(tmp_path / "peg.stl"), MARKUP * 2):
        expect(model.locator("dl")).to_contain_text(fact)
    expect(model.locator(".copies .name")).to_have_text(["twin.stl"])
    expect(model.locator(".variants .hit")).to_contain_text(["2 times the size"])
    expect(model.locator(".containers .name")).to_have_text(["plate.stl"])
    press(model, "Copy the path")
    assert page.evaluate("navigator.clipboard.readText()") == str(tmp_path / "peg.stl")

    large, widths = model.locator(".large"), []
    for pull in (140, -60):
        expect(large).to_have_js_property("naturalWidth", 640)
        shown = np.asarray(Image.open(io.BytesIO(large.screenshot())).convert("L"))[9:-9, 9:-9]
        widths.append(np.ptp(np.nonzero(shown < 240)[1]))
        before, box = large.get_attribute("src"), large.bounding_box()
        page.mouse.move(box["x"] + 200, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(
            box["x"] + 200, box["y"] + 100 + pull, steps=10
        )  # to look down on it, where a crop would zoom in
        page.mouse.up()
        expect(large).not_to_have_attribute("src", before)
    assert widths[1] == pytest.approx(widths[0], abs=3)

    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="peg.stl", exact=True)).to_be_focused()
    page.get_by_role("link", name="Duplicates").click()
    expect(page.locator("#groups")).to_contain_text("The same shape, 2 times")
    expect(page.locator("#state")).to_contain_text("with 1 spare model. 1 group of variants, of which none is spare")
    expect(names(page)).to_have_text(["peg.stl", "twin.stl", "large.stl", "peg.stl"])


def test_one_model_is_renamed_tagged_described_and_stood_up_and_its_text_stays_text(page, shelf, tmp_path):
    address, library = shelf
    [added] = library.add(save(trimesh.creation.box((1, 2, 5)), tmp_path / "post.stl"), up="y")
    visit(page, address)
    model, question = open_model(page, "post.stl"), page.locator("#question")
    for button, answers in {
        "Rename…": {"Name": MARKUP},
        "Tag…": {"Tags to add": f" Wood , {MARKUP}"},
        "Metadata…": {"Value": "oak", "Field": "wood"},
    }.items():
        press(model, button)
        for label, text in answers.items():
            question.get_by_label(label).first.fill(text)
        page.keyboard.press("Enter")
        expect(question).to_be_hidden()
        expect(model.get_by_role("button", name=button)).to_be_focused()
    press(model, "Turn upright…")
    choice = question.locator("label", has=page.get_by_label("Z up", exact=True))
    expect(choice.locator("img")).to_have_js_property("naturalWidth", 224)
    rows, columns = np.nonzero(
        np.asarray(Image.open(io.BytesIO(choice.locator("img").screenshot())).convert("L")) < 240
    )
    assert np.ptp(rows) > 1.5 * np.ptp(columns)
    choice.click()
    press(question, "Turn upright")
    expect(model.locator("dl")).to_contain_text("UpZ")
    entry = library.get(added.id)
    assert (entry.name, entry.tags, entry.metadata, entry.up) == (MARKUP, (MARKUP, "Wood"), {"wood": "oak"}, "z")
    expect(page.locator("#model-name")).to_have_text(MARKUP)
    press(model, f"Filter by {MARKUP}")
    expect(names(page)).to_have_text([MARKUP])
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.slow
def test_many_are_tagged_stood_up_and_removed_and_undo_brings_them_back_whole(page, bolts):
    address, library = bolts
    visit(page, address)
    page.get_by_label("Select M8.obj").click()
    page.get_by_label("Select M10.obj").click(modifiers=["Shift"])
    bar = page.locator("#selection")
    expect(bar).to_contain_text("3 selected")
    press(bar, "Tag…")
    page.keyboard.type("steel\n")
    expect(page.locator(".hit .labels .chip")).to_have_count(3)
    press(bar, "Turn upright…")
    page.get_by_label("−X up").check()
    page.keyboard.press("Enter")
    expect(page.locator("#question")).to_be_hidden()
    before = library.list()
    assert [(entry.tags, entry.up) for entry in before] == [(("steel",), "-x")] * 3 + [((), "y")]
    press(bar, "Remove")
    expect(names(page)).to_have_text(["A.obj"])
    assert library.count() == 1
    expect(page.locator("#notice").get_by_role("button", name="Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(names(page)).to_have_count(4)
    assert library.list() == before
    press(open_model(page, "A.obj"), "Remove")
    expect(names(page)).to_have_count(3)


@pytest.mark.slow
def test_what_someone_else_adds_appears_and_the_keyboard_keeps_its_place(page, bolts, tmp_path):
    address, library = bolts
    visit(page, address)
    names(page).last.focus()
    library.add(wedges(tmp_path / "more", 2))
    expect(page.locator("#size")).to_have_text("6 models")
    expect(names(page)).to_have_count(6)
    expect(page.get_by_role("button", name="M10.obj", exact=True)).to_be_focused()


@pytest.mark.slow
def test_a_failed_download_is_told_in_sight_and_trying_again_downloads(page, shelf, tmp_path):
    address, library = shelf
    library.add(path := write_wedge(tmp_path / "a.obj"), link=True)
    visit(page, address)
    path.rename(tmp_path / "away")
    press(page, "Download")
    expect(page.locator("#notice")).to_contain_text("a.obj was not downloaded")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    (tmp_path / "away").rename(path)
    with page.expect_download() as download:
        press(page.locator("#notice"), "Try again")
    assert download.value.path().read_bytes() == path.read_bytes()
