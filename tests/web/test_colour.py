"""Painted models on the page, and models that are still being added."""

import pytest
from playwright.sync_api import expect

from tests.library.test_passes import Stopped, stop
from tests.painted import BLUE, GREEN, RED, write_obj
from tests.samples import wedges, write_wedge
from tests.web.using import CHAIR, card, draw, names, press, visit

REDDEST = """(image) => {
  const pen = new OffscreenCanvas(32, 32).getContext("2d");
  pen.drawImage(image, 0, 0, 32, 32);
  const { data } = pen.getImageData(0, 0, 32, 32);
  return Math.max(...data.map((level, n) => (n % 4 ? 0 : level - data[n + 1])));
}"""


def test_a_family_is_one_painted_card_that_opens_and_a_colour_filters_it(page, shelf, tmp_path):
    address, library = shelf
    for name, colour in {"1 red": RED, "3 green": GREEN, "4 blue": BLUE}.items():
        library.add(write_obj(tmp_path / name, colour, f"{name}.obj"), up="z")
    library.add(write_wedge(tmp_path / "2 plain.obj"))
    visit(page, address)
    expect(names(page)).to_have_text(["1 red.obj", "2 plain.obj"])
    expect(card(page, "1 red.obj").locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert card(page, "1 red.obj").locator("img").evaluate(REDDEST) > 80
    press(page, "3 versions")
    expect(names(page)).to_have_text(["1 red.obj", "3 green.obj", "4 blue.obj", "2 plain.obj"])
    press(page, "Fold 3")
    expect(names(page)).to_have_count(2)
    page.get_by_label("Colour", exact=True).fill("Green")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["3 green.obj"])


def test_the_page_lists_what_is_still_being_added_and_says_how_much_a_search_has_not_seen(page, shelf, tmp_path):
    (address, library), files = shelf, wedges(tmp_path / "in", 3)
    with pytest.raises(Stopped):
        library.add(files, on_waiting=stop)
    visit(page, address)
    expect(names(page)).to_have_count(3)
    expect(page.locator("#waiting")).to_contain_text("3 models cannot yet be found by drawing")
    draw(page, CHAIR[:2])
    expect(page.locator("#state span")).to_have_text("3 models could not be searched yet.")
    library.add(files)
    expect(page.locator("#waiting")).to_be_hidden()
    expect(names(page)).to_have_count(3)  # without another stroke
