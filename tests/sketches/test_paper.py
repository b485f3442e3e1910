"""Drawings among things that are not drawn: ruling, dust, frames and tools."""

import base64

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw

from sketchshape.api.errors import InputError
from sketchshape.sketches.normal import redraw_ink
from sketchshape.sketches.reading import read_sketch
from tests.sketches.test_reading import NORMAL, agreement, drawn, saved, svg

WIDTH, HEIGHT = 600, 760
BLUE, PENCIL = (140, 180, 240), (110, 110, 110)


def page(*marks, pen="black"):
    paper = Image.new("RGB", (WIDTH, HEIGHT), "white")
    for mark in marks:
        mark(ImageDraw.Draw(paper))
    paper.paste(pen, (150, 230), ImageChops.invert(drawn()))
    return paper


def ruling(colour=BLUE, width=2, squared=False):
    def mark(draw):
        for y in range(12, HEIGHT, 22):
            draw.line([0, y, WIDTH, y], colour, width)
        for x in range(12, WIDTH, 22) if squared else [60]:
            draw.line([x, 0, x, HEIGHT], colour if squared else "red", width)

    return mark


def dust(count):
    places = np.random.default_rng(0).integers(0, (WIDTH, HEIGHT), (count, 2)).tolist()
    return lambda draw: [draw.ellipse([x, y, x + 3, y + 3], "black") for x, y in places]


def buttons(draw):
    draw.text((8, 4), "9:41", "black")
    for number, colour in enumerate(["black", "blue", "red"]):
        draw.ellipse([200 + 50 * number, 715, 226 + 50 * number, 741], colour)


def icons(draw):
    for x in range(50, 550, 70):
        draw.rectangle([x, 20, x + 24, 44], outline="black", width=2)


def photo(paper, degrees):
    """Only the ruling is askew."""
    ruled = np.asarray(paper.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white"))
    light = np.linspace(0.95, 0.55, WIDTH)[:, None] * np.minimum(ruled, np.asarray(page(pen=PENCIL)))
    grain = np.random.default_rng(0).normal(0, 3, light.shape)
    return saved(Image.fromarray((light + grain).clip(0, 255).astype(np.uint8)), "JPEG", quality=85)


def blank(mark):
    mark(ImageDraw.Draw(paper := Image.new("RGB", (WIDTH, HEIGHT), "white")))
    return paper


def wrapped(image, more=""):
    uri = "data:image/png;base64," + base64.b64encode(saved(image)).decode()
    picture = f'<image width="100" height="100" href="{uri}"/>'
    return (
        svg(more=picture)
        if more
        else f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{picture}</svg>'.encode()
    )


FORMS = {
    "ruled": lambda: page(ruling()),
    "squared": lambda: page(ruling(width=1, squared=True)),
    "photo of ruled paper": lambda: photo(blank(ruling()), 5),
    "photo of squared paper": lambda: photo(blank(ruling(width=1, squared=True)), -8),
    "a little dust": lambda: page(dust(3)),
    "much dust": lambda: page(dust(80)),
    "a frame": lambda: page(lambda draw: draw.rectangle([20, 20, WIDTH - 20, HEIGHT - 20], outline="black", width=2)),
    "a scanner's edge": lambda: page(lambda draw: draw.rectangle([0, 0, 2, HEIGHT], "black")),
    "buttons": lambda: page(buttons),
    "icons": lambda: page(icons),
    "pdf": lambda: saved(page(), "PDF"),
    "draw.io": lambda: svg().replace(b'stroke="currentColor"', b'style="stroke: light-dark(rgb(0, 0, 0), #fff);"'),
    "a variable": lambda: svg().replace(b'stroke="currentColor"', b'style="stroke: var(--ink, #123)"'),
    "a bitmap in an svg": lambda: wrapped(drawn()),
    "strokes over a traced bitmap": lambda: wrapped(drawn().rotate(90), more="strokes"),
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_drawing_counts(form):
    assert agreement(read_sketch(FORMS[form]()), NORMAL) > 0.97


def test_black_ruling_goes_too_and_takes_only_what_runs_along_it():
    assert agreement(read_sketch(page(ruling("black", 1))), NORMAL) > 0.85


def bookcase(draw):
    draw.rectangle([25, 30, 575, 730], outline="black", width=3)
    for y in range(100, 730, 70):
        draw.line([25, y, 575, y], "black", 3)


def plate(draw):
    draw.rectangle([30, 110, 570, 650], outline="black", width=3)
    draw.ellipse([250, 330, 350, 430], outline="black", width=3)


def face_under_a_cloud(draw):
    draw.ellipse([150, 300, 450, 600], outline="black", width=3)
    draw.ellipse([200, 20, 400, 80], outline="black", width=3)
    for x in (250, 350):
        draw.ellipse([x, 400, x + 4, 404], "black")


@pytest.mark.parametrize("drawing", [bookcase, plate, face_under_a_cloud])
def test_a_drawing_that_resembles_paper_or_clutter_is_left_whole(drawing):
    picture = blank(drawing).convert("L")
    assert np.array_equal(read_sketch(picture), redraw_ink(np.asarray(picture) < 128))


def test_a_pdf_of_several_drawings_or_of_none_is_refused():
    with pytest.raises(InputError, match="2 of its pages"):
        read_sketch(saved(page(), "PDF", save_all=True, append_images=[page()]))
    with pytest.raises(InputError, match="not a PDF that can be opened"):
        read_sketch(b"%PDF-1.4 and no more")
