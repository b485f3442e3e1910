"""Sketches as scanners and paint programs save them."""

import io

import pytest
from PIL import Image, ImageOps

from sketchshape.api.errors import InputError, SeveralPagesError
from sketchshape.sketches.reading import read_drawing, read_sketch
from tests.samples import SKETCHES
from tests.sketches.test_reading import agreement

CHAIR = Image.open(SKETCHES / "chair.png").convert("L")
BLANK = Image.new("L", CHAIR.size, 255)


def saved(kind, first, *others, **options):
    first, *others = (page.copy() for page in (first, *others))  # Pillow leaves its options on what it saves
    first.save(data := io.BytesIO(), kind, **options, **({"save_all": True, "append_images": others} if others else {}))
    return data.getvalue()


FILES = {
    "BMP": saved("BMP", CHAIR.convert("RGB")),
    "transparent GIF": saved("GIF", Image.merge("RGBA", [ImageOps.invert(BLANK)] * 3 + [ImageOps.invert(CHAIR)])),
    "fax": saved(
        "TIFF",
        CHAIR.resize((4 * CHAIR.width, 2 * CHAIR.height)).convert("1", dither=0),
        compression="group4",
        dpi=(200, 100),
    ),
    "16 bits": saved("TIFF", CHAIR.convert("I").point(lambda level: level * 257).convert("I;16")),
    "both sides, TIFF": saved("TIFF", BLANK, CHAIR),
    "both sides, PDF": saved("PDF", BLANK, CHAIR),
}


@pytest.mark.parametrize("kind", FILES)
def test_it_is_the_same_sketch_as_its_png(kind):
    assert agreement(read_sketch(FILES[kind]), read_sketch(CHAIR)) > 0.95


def test_several_drawings_in_a_file_are_not_guessed_between():
    with pytest.raises(SeveralPagesError):
        read_drawing(pages := saved("TIFF", ImageOps.flip(CHAIR), CHAIR))
    assert agreement(read_drawing(pages, 2).picture, read_sketch(CHAIR)) > 0.99
    with pytest.raises(InputError, match="an animation"):
        read_drawing(saved("GIF", BLANK, CHAIR))
