"""The page in a real Chromium."""

import re

from playwright.sync_api import expect

from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import Mesh
from tests.samples import MODELS, SKETCHES, copy_examples, example_mesh

# In hundredths of the pad.
CHAIR = [
    [(30, 88), (30, 10), (58, 10), (58, 50)],
    [(30, 50), (58, 50), (74, 60), (44, 60), (30, 50)],
    [(44, 60), (44, 95)],
    [(74, 60), (74, 94)],
    [(58, 60), (58, 84)],
    [(30, 22), (58, 22)],
    [(30, 34), (58, 34)],
]
MARKUP, QUOTED = "<img src=x onerror=alert(1)>.ply", "a\"] or true or ['b"


def draw(page, strokes):
    box = page.get_by_role("application").bounding_box()
    for stroke in strokes:
        for number, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x * box["width"] / 100, box["y"] + y * box["height"] / 100, steps=3)
            if not number:
                page.mouse.down()
        page.mouse.up()


def settled_names(page):
    expect(page.locator("#state")).to_contain_text("best first")
    return page.locator(".hit .name").all_text_contents()


def first_name(page):
    return page.locator(".hit .name").first


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button, exact=True).click()
    chooser.value.set_files(files)


def in_memory(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_drawing_a_chair_shows_chairs_that_turn_download_and_lead_to_more(page, ui):
    page.goto(ui)
    expect(page.locator("#state")).to_contain_text("Draw a thing")
    draw(page, CHAIR)
    names = settled_names(page)
    assert names[0].startswith("chair")
    assert sum(name.startswith("chair") for name in names[:6]) >= 4  # a stool has a back too

    picture = page.locator(".hit img").first
    expect(picture).to_have_js_property("naturalWidth", 224)
    before = picture.get_attribute("src")
    picture.press("ArrowLeft")
    expect(picture).not_to_have_attribute("src", before)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    assert download.value.suggested_filename == names[0]
    assert download.value.path().read_bytes() == (MODELS / names[0]).read_bytes()

    page.get_by_role("button", name="More like this").first.click()
    expect(page.locator("#subject")).to_contain_text(f"Like {names[0]}")
    assert names[0] not in settled_names(page)
    page.get_by_role("button", name="Undo").click()
    assert settled_names(page) == names
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".hit")).to_have_count(0)


def test_an_upload_is_found_and_its_name_and_tag_stay_text(page, ui):
    page.goto(ui)
    page.get_by_label("Tag", exact=True).fill(QUOTED)
    page.keyboard.press("Enter")
    guitar = example_mesh("guitar_electric")
    wider = as_ply(Mesh(guitar.vertices * [1.2, 1, 1], guitar.faces))
    choose(page, "Add models", [in_memory(MARKUP, wider.data), in_memory("points.obj", b"v 0 0 0")])
    expect(page.locator("#uploads")).to_contain_text("1 of 2 added, 1 refused")
    expect(page.locator("#uploads")).to_contain_text("points.obj was refused: it has no faces")

    page.get_by_label("Words").fill("guitar")
    expect(page.locator(".hit .name")).to_have_text([MARKUP])
    expect(page.locator(".hit .chip")).to_have_text([QUOTED])
    page.get_by_role("button", name="Remove the filter").click()
    assert set(settled_names(page)[:2]) == {MARKUP, "guitar_electric.glb"}
    assert page.locator("img[src=x]").count() == 0


def test_a_stale_reply_never_replaces_a_newer_one(page, ui):
    page.add_init_script(
        """const real = fetch;
        window.fetch = async (address, { signal, ...options }) => {
          const reply = await real(address, options);
          if (options.body?.get("text") === "umbrella") await new Promise((go) => (window.release = go));
          return reply;
        };"""
    )
    page.goto(ui)
    page.get_by_label("Words").fill("umbrella")
    page.wait_for_function("() => 'release' in window")
    page.get_by_label("Words").fill("piano")
    expect(first_name(page)).to_have_text("piano_grand.glb")
    page.evaluate("() => { release(); return new Promise((done) => setTimeout(done, 300)); }")
    assert settled_names(page)[0] == "piano_grand.glb"


def test_a_sketch_file_and_the_switches_reach_the_server_and_a_bad_file_says_why(page, ui):
    page.goto(ui)
    choose(page, "Sketch…", SKETCHES / "table.svg")
    expect(first_name(page)).to_have_text(re.compile("^table"))
    scores = [page.locator(".score").all_text_contents()]
    for switch in ("This very shape", "Refined"):
        page.get_by_label(switch).check()
        settled_names(page)
        scores.append(page.locator(".score").all_text_contents())
    assert scores[0] != scores[1] != scores[2]
    choose(page, "Photo…", in_memory("cat.png", b"not a picture"))
    expect(page.locator("#state")).to_contain_text("not a PNG, JPEG or WebP file")


def test_a_phone_fits_the_page_and_a_finger_or_the_keyboard_draws(page, ui):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(ui)
    page.get_by_role("application").tap()
    assert len(settled_names(page)) == 12
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("application").press("Backspace")
    expect(page.locator(".hit")).to_have_count(0)
    for key in ("Space", "ArrowRight", "ArrowDown", "Space"):
        page.keyboard.press(key)
    assert len(settled_names(page)) == 12


def test_the_routes_have_docs(page, ui):
    page.goto(f"{ui}/docs/")
    expect(page.locator("body")).to_contain_text("/api/v1/search")


def test_the_stacks_page_asks_for_a_key_and_offers_only_what_it_allows(page, stack, served_default, tmp_path):
    served_default.add(copy_examples(tmp_path, "chair_oak", "lamp_shade"))
    page.goto(f"http://127.0.0.1:{stack.http_port}")
    for key, shown in (("wrong", "does not know that key"), (stack.key("search"), "2 models")):
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")
        expect(page.locator("body")).to_contain_text(shown)
    draw(page, CHAIR)
    assert settled_names(page) == ["chair_oak.glb", "lamp_shade.glb"]
    expect(page.get_by_role("button", name=re.compile("Download|Add models"))).to_have_count(0)
