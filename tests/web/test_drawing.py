"""Asking on the page, in a real Chromium: drawing, words and files, and what becomes of the query."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import drawings
from tests.samples import MODELS, SKETCHES, example_view, one_quick
from tests.sketches.test_reading import saved
from tests.web.using import CHAIR, choose, draw, drop, names, press, ranked_names, settle, visit, watched_page


def ink(page):
    """How much of the pad stands out from its corner."""
    pad = Image.open(io.BytesIO(page.get_by_role("application").screenshot())).convert("L")
    levels = np.asarray(pad, int)[12:-12, 12:-12]
    return np.mean(np.abs(levels - levels[0, 0]) > 150)


def test_drawing_a_chair_shows_chairs_that_turn_download_and_lead_to_more(page, ui):
    visit(page, ui)
    draw(page, CHAIR)
    found = ranked_names(page)
    assert found[0].startswith("chair")
    assert sum(name.startswith("chair") for name in found[:6]) >= 4  # a stool has a back too
    assert page.locator("#hits .name").count() < len(found)
    expect(page.locator("#weak")).to_contain_text("umbrella_open.glb")

    picture = page.locator(".hit img").first
    expect(picture).to_have_js_property("naturalWidth", 224)
    before = picture.get_attribute("src")
    picture.press("ArrowLeft")
    expect(picture).not_to_have_attribute("src", before)
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == found[0]
    assert download.value.path().read_bytes() == (MODELS / found[0]).read_bytes()

    page.get_by_role("button", name="More like this").first.dblclick(delay=300)
    expect(page.locator("#steering")).to_have_text(f"More like {found[0]} ×")
    steered = ranked_names(page)
    press(page, "Not like this")
    expect(page.locator("#steering")).to_contain_text(f"Not like {steered[0]}")
    assert ink(page) and not {found[0], steered[0]} & set(ranked_names(page))
    press(page, f"Take back: More like {found[0]}")
    press(page, f"Take back: Not like {steered[0]}")
    assert ranked_names(page) == found

    page.get_by_label("Words").fill("umbrella_open")
    expect(page.locator("#named .name")).to_have_text(["umbrella_open.glb"])
    press(page, "Clear")
    press(page.locator("#named"), "More like this")
    expect(page.locator("#subject")).to_contain_text("Like umbrella_open.glb")
    assert "umbrella_open.glb" not in ranked_names(page)


def test_a_sheet_shows_the_views_that_were_found_and_one_click_drops_one_or_uses_it_as_it_came(page, ui):
    def answer(act):
        with page.expect_response("**/search") as response:
            act()
        settle(page)
        return response.value.json()

    visit(page, ui)
    read = answer(lambda: choose(page, "File…", {"sheet.svg": drawings.plate_sheet(10)}))
    views = page.get_by_role("switch")
    expect(views).to_have_count(3)
    expect(views.locator("img").first).to_have_js_property("naturalWidth", 256)
    fewer = answer(views.first.click)
    page.reload()
    expect(views.first).not_to_be_checked()
    drawn = answer(lambda: press(page, "Use the drawing as it came"))
    expect(views).to_have_count(0)
    assert len({found["hits"][0]["score"] for found in (read, fewer, drawn)}) == 3
    assert answer(lambda: press(page, "Find its views"))["hits"] == fewer["hits"]


@pytest.mark.slow
def test_a_pdf_opens_at_its_first_drawing_and_its_other_pages_can_be_chosen(page, ui):
    visit(page, ui)
    book = drawings.pdf_of(drawings.text_page(), drawings.bush_section(), drawings.plate_sheet(10))
    choose(page, "File…", {"book.pdf": book})
    expect(page.get_by_role("switch")).to_have_text(["Section 1"])
    expect(page.get_by_label("Page", exact=True)).to_have_value("2")
    page.get_by_label("Page", exact=True).select_option("3")
    expect(page.get_by_role("switch")).to_have_count(3)
    press(page, "Clear")
    expect(page.locator("#reading")).to_be_hidden()


@pytest.mark.slow
def test_the_eraser_undo_redo_and_saving(page, ui):
    def saved_ink():
        with page.expect_download() as download:
            press(page, "Save")
        return int((np.asarray(Image.open(download.value.path()).convert("L")) < 128).sum())

    visit(page, ui)
    draw(page, [[(20, 20), (80, 20)], [(20, 60), (80, 60)]])
    whole = saved_ink()
    press(page, "Eraser")
    draw(page, [[(15, 60), (85, 60)]])
    assert saved_ink() == pytest.approx(whole / 2, rel=0.05)
    ranked_names(page)
    press(page, "Undo")
    assert saved_ink() == whole
    page.keyboard.press("Control+Shift+Z")
    assert saved_ink() < whole
    expect(page.get_by_role("button", name="Redo")).to_be_disabled()


@pytest.mark.slow
def test_undo_after_clear_brings_back_the_drawing_and_leaves_the_words(page, ui):
    visit(page, ui)
    draw(page, CHAIR[:2])
    press(page, "Clear")
    expect(page.locator("#state")).to_contain_text("All ")
    page.get_by_label("Words").fill("piano")
    ranked_names(page)
    press(page, "Undo")
    expect(page.locator("#invitation")).to_be_hidden()
    expect(page.get_by_label("Words")).to_have_value("piano")


@pytest.mark.slow
def test_a_models_outline_goes_on_the_pad_and_finds_it(page, ui):
    visit(page, f"{ui}#name=piano")
    press(page, "Start from this")
    assert ranked_names(page)[0] == "piano_grand.glb"
    before = ink(page)
    page.reload()
    ranked_names(page)
    draw(page, [[(5, 5), (95, 5), (95, 95)]])
    assert ink(page) > before > 0.01


@pytest.mark.slow
def test_the_query_lives_through_reload_back_and_forward(page, ui):
    visit(page, ui)
    draw(page, CHAIR)
    drawn = ranked_names(page)
    choose(page, "File…", {"table.svg": (SKETCHES / "table.svg").read_bytes()})
    expect(names(page).first).to_have_text(re.compile("^table"))
    page.get_by_label("This very shape").check()
    from_file = ranked_names(page)
    page.reload()
    assert ranked_names(page) == from_file
    expect(page.get_by_label("This very shape")).to_be_checked()
    page.go_back()
    page.go_back()
    assert ranked_names(page) == drawn
    page.go_back()
    expect(page.locator("#state")).to_contain_text("All ")
    page.go_forward()
    assert ranked_names(page) == drawn


@pytest.mark.slow
def test_one_box_finds_names_and_descriptions_and_says_when_nothing_is_alike(page, ui):
    visit(page, ui)
    page.get_by_label("Words").fill("oak")
    expect(page.locator("#named .name")).to_have_text(["chair_oak.glb"])
    page.get_by_label("Words").fill("parasol")
    expect(page.locator("#named")).to_be_hidden()
    assert ranked_names(page)[0] == "umbrella_open.glb"
    page.get_by_label("Words").fill("submarine")
    expect(page.locator("#state")).to_contain_text("Nothing like this")
    expect(page.locator("#hits .hit")).to_have_count(0)


@pytest.mark.slow
def test_what_has_no_effect_is_disabled_and_what_has_reaches_the_server(page, ui):
    visit(page, f"{ui}#words=chair")
    for control in ("This kind", "Look closer", "Sort by"):
        expect(page.get_by_label(control)).to_be_disabled()
    draw(page, CHAIR[:2])
    for control, field in {"This kind": "category", "Look closer": "refined", "Hide copies": "true"}.items():
        ranked_names(page)
        page.evaluate("""() => {
          const real = fetch;
          fetch = (to, how) => (how.body && (window.sent = [...how.body.values()]), real(to, how));
        }""")
        page.get_by_label(control).check()
        page.wait_for_function("(field) => window.sent?.includes(field)", arg=field)
    press(page, "Clear")
    press(page, "More like this")
    expect(page.get_by_label("Look closer")).to_be_disabled()


@pytest.mark.slow
def test_a_photo_or_a_mesh_that_is_dropped_on_the_pad_is_searched_as_what_it_is(page, ui):
    visit(page, ui)
    count = page.locator("#size").text_content()
    drop(page, {"guitar.jpg": saved(example_view("guitar_electric", 20, 10), "JPEG")}, on="#pad")
    expect(page.locator("#reread")).to_contain_text("Read as a photo")
    assert ranked_names(page)[0] == "guitar_electric.glb"
    page.locator("#reread").click()
    expect(page.locator("#reread")).to_contain_text("Read as a sketch")
    drop(page, {"lamp.png": (SKETCHES / "lamp.png").read_bytes()})
    expect(names(page).first).to_have_text("lamp_shade.glb")
    expect(page.locator("#reread")).to_contain_text("Read as a sketch")
    drop(page, {"table.glb": (MODELS / "table_round.glb").read_bytes()}, on="#pad")
    expect(names(page).first).to_have_text("table_round.glb")
    expect(page.locator("#uploads")).to_be_hidden()
    expect(page.locator("#size")).to_have_text(count)


def test_a_bad_file_says_why_without_changing_its_name(page, ui):
    visit(page, ui)
    choose(page, "File…", {"cat.png": b"not a picture"})
    expect(page.locator("#state")).to_contain_text("The sketch is not a PNG")
    choose(page, "File…", {"iPart.stl": b""})
    expect(page.locator("#state")).to_contain_text("iPart.stl: it is empty")


@pytest.mark.slow
def test_a_stale_reply_never_replaces_a_newer_one(page, ui):
    page.add_init_script(
        """const real = fetch;
        window.fetch = async (address, { signal, ...options }) => {
          const reply = await real(address, options);
          if (options.body?.get("text") === "parasol") await new Promise((go) => (window.release = go));
          return reply;
        };"""
    )
    visit(page, ui)
    page.get_by_label("Words").fill("parasol")
    page.wait_for_function("() => 'release' in window")
    page.get_by_label("Words").fill("pony")
    expect(names(page).first).to_have_text("horse_standing.glb")
    page.evaluate("() => { release(); return new Promise((done) => setTimeout(done, 300)); }")
    assert ranked_names(page)[0] == "horse_standing.glb"


@pytest.mark.parametrize("size", one_quick([320, 640], [640, 320]))
def test_a_phone_fits_the_page_either_way_up_and_a_finger_or_the_keyboard_draws(page, ui, size):
    def fits():
        return page.evaluate(
            "[...document.querySelectorAll('html, dialog')].every((e) => e.scrollWidth <= e.clientWidth)"
        )

    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    visit(page, ui)
    expect(page.get_by_role("application")).to_be_in_viewport(ratio=1)
    page.get_by_role("application").tap()
    assert len(ranked_names(page)) > 12
    assert fits()
    page.get_by_role("application").press("Backspace")
    expect(page.locator("#state")).to_contain_text("All ")
    for key in ("Space", "ArrowRight", "ArrowDown", "Space"):
        page.keyboard.press(key)
    ranked_names(page)
    names(page).first.click()
    expect(page.locator("#model")).to_contain_text("Triangles")
    assert fits()


@pytest.mark.parametrize(
    ("colours", "is_dark"),
    [({}, False), ({"color_scheme": "dark"}, True), ({"color_scheme": "dark", "forced_colors": "active"}, True)],
)
@pytest.mark.slow
def test_the_ink_shows_in_every_theme(browser, ui, colours, is_dark):
    def brightness():
        return np.asarray(Image.open(io.BytesIO(page.get_by_role("application").screenshot())).convert("L")).mean()

    with watched_page(browser, **colours) as page:
        visit(page, ui)
        draw(page, CHAIR)
        assert ink(page) > 0.01
        assert (brightness() < 80) == is_dark
        if not colours:
            page.get_by_label("Menu").click()
            page.get_by_label("Theme").select_option("dark")
            page.reload()
            settle(page)
            assert brightness() < 80
            assert ink(page) > 0.01
