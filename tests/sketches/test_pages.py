"""The files that drawings come in, and what is made of a network's maps of a page."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from sketchshape import InputError
from sketchshape.sketches import pdf
from sketchshape.sketches.pages import BODIES, CUTS, LINES, find_views
from sketchshape.sketches.reading import read_drawing, read_sketch, read_sketches
from tests import drawings
from tests.samples import one_quick

SIZE = 256


def by_colour(inks):
    """Segments a page whose part is red, whose bodies are green and whose cuts are blue."""
    maps = np.empty((len(inks), 3, SIZE, SIZE))
    maps[:, [LINES, BODIES, CUTS]] = np.moveaxis(inks, 3, 1) / 10 - [[[8]], [[0.3]], [[0.3]]]
    return maps


def page_of(boxes, cut=None, skew=0):
    page = Image.new("RGB", (1000, 700))
    pen = ImageDraw.Draw(page)
    pen.rectangle((60, 60, 940, 640), outline=(70, 0, 0), width=6)  # a frame, too faint to be the part's
    for box in boxes:
        pen.rectangle(box, fill=(0, 12, 12 * (box == cut)), outline=(255, 12, 0), width=5)
    return page.rotate(skew, Image.Resampling.BILINEAR)


def sides(view):
    return np.ptp(np.argwhere(view.picture < 128), axis=0)


@given(st.floats(-7, 7))
def test_views_come_level_and_the_largest_first_without_their_neighbours(skew):
    wide, tall, speck = (150, 200, 550, 400), (590, 200, 690, 400), (800, 500, 830, 530)
    first, second = find_views(page_of([tall, speck, wide], tall, skew), SIZE, by_colour)
    assert (first.kind, second.kind) == ("view", "section")
    np.testing.assert_allclose([sides(first), sides(second)], [(115, 231), (231, 115)], atol=9)


def test_a_lone_view_with_no_notation_is_left_as_it_came_and_a_page_may_have_none():
    assert find_views(page_of([(150, 200, 550, 400)]).crop((100, 100, 900, 600)), SIZE, by_colour) is None
    assert find_views(page_of([]), SIZE, by_colour) == []


def test_an_svgs_text_is_on_its_page_and_not_in_its_normal_form():
    plain = drawings.clean_plate()
    captioned = plain.replace(b"</svg>", b'<text x="60" y="120" font-family="Some Font">A PLATE</text></svg>')
    assert np.array_equal(read_sketch(captioned), read_sketch(plain))
    assert read_drawing(captioned).page().height > 1.4 * read_drawing(plain).page().height


@pytest.mark.parametrize("is_binary", one_quick(False, True))
def test_a_dxf_shows_its_lines_and_blocks_without_its_dimensions_and_text(is_binary):
    height, width = sides(read_drawing(drawings.angle_dxf(is_binary)))
    assert height / width == pytest.approx(45 / 120, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"  0\nSECTION\n  2\nENTITIES\n  0\nENDSEC\n  0\nEOF\n", "no lines"),
        (b"0\r\nSECTION\r\nand no more", "not a DXF drawing that can be opened"),
        (b"AC1032\0\0\0", "save it as DXF"),
        (b"0\nSECTION\n" + b" " * (16 << 20), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_dxf_that_cannot_be_used_is_refused_by_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_sketch(data)


@pytest.mark.slow
def test_each_page_of_a_pdf_that_is_not_blank_is_a_drawing_of_its_own(tmp_path):
    blank = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"/>'
    (path := tmp_path / "book.pdf").write_bytes(drawings.pdf_of(drawings.clean_plate(), blank, drawings.bush_section()))
    pages = dict(read_sketches(path))
    assert list(pages) == [f"{path}:1", f"{path}:3"]
    assert np.array_equal(pages[f"{path}:3"].picture, read_drawing(path, 3).picture)
    with pytest.raises(InputError, match="no page 4; its last is 3"):
        read_drawing(path, 4)
    with pytest.raises(InputError, match="only a PDF or a TIFF has several"):
        read_drawing(drawings.clean_plate(), 2)
    dot = Image.new("1", (9, 9))
    dot.save(path, save_all=True, append_images=[dot] * pdf.MAX_PAGES)
    with pytest.raises(InputError, match="101 pages, and the limit is 100"):
        read_drawing(path)


def test_a_lone_line_is_no_view_beside_others():
    box, rule = (150, 200, 550, 400), (150, 500, 750, 504)
    assert [len(find_views(page_of(boxes), SIZE, by_colour)) for boxes in ([box, rule], [rule])] == [1, 1]
