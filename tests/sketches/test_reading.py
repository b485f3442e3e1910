import io
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from sketchshape.api.errors import InputError
from sketchshape.sketches import images, reading, strokes
from sketchshape.sketches.normal import draw_strokes
from sketchshape.sketches.reading import read_sketch, read_sketches
from sketchshape.sketches.strokes import parse_strokes

# A chair from the side, in a square of 100. No turn or mirror image of it is the same.
CHAIR = [[[25, 30, 28], [10, 55, 90]], [[30, 72, 75], [55, 52, 88]]]
RECORD = json.dumps({"word": "chair", "drawing": CHAIR})
NORMAL = draw_strokes([np.array(stroke, float).T for stroke in CHAIR])

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def drawn(mode="L", paper=255, ink=0, side=300, width=3):
    image = Image.new(mode, (side, side), paper)
    for stroke in CHAIR:
        ImageDraw.Draw(image).line((np.array(stroke).T * side / 100).ravel().tolist(), ink, width)
    return image


def saved(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def svg(page='viewBox="0 0 100 100"', more=""):
    lines = "".join(f'<polyline points="{" ".join(map(str, np.array(s).T.ravel()))}"/>' for s in CHAIR)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" {page}>'
        f'<g fill="none" stroke="currentColor">{lines}</g>{more}</svg>'
    ).encode()


def photographed(page):
    light = np.interp(np.add.outer(np.arange(300), np.arange(300)), [280, 330], [0.8, 0.4])
    grain = np.random.default_rng(0).normal(0, 3, light.shape)
    return saved(Image.fromarray((np.asarray(page) * light + grain).clip(0, 255).astype(np.uint8)), "JPEG")


def dusty():
    page = drawn(ink=130)
    page.paste(60, (280, 20, 283, 23))
    return photographed(page)


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(drawn().rotate(90), "JPEG", exif=exif)


def palette_with_alpha():
    image = drawn("P", 0, 1)
    image.putpalette([0] * 6)
    return saved(image, transparency=0)


def on_a_white_card():
    return ImageOps.expand(drawn("RGBA", "white", "black"), 20, (0, 0, 0, 0))


def in_two_colours():
    image = drawn("RGBA", (0, 0, 0, 0), "white")
    image.paste(drawn("RGBA", (0, 0, 0, 0), "red").crop((0, 0, 300, 100)))
    return image


def agreement(first, second, reach=9):
    """The lesser share of one picture's ink that lies near the other's."""
    near = [np.asarray(Image.fromarray(p).filter(ImageFilter.MinFilter(reach))) == 0 for p in (first, second)]
    return min(near[0][second == 0].mean(), near[1][first == 0].mean())


FORMS = {
    "png": lambda: saved(drawn()),
    "webp": lambda: saved(drawn(), "WEBP", quality=60),
    "cmyk jpeg": lambda: saved(drawn("CMYK", (0, 0, 0, 0), (0, 0, 0, 255)), "JPEG"),
    "exif": sideways,
    "yellow pen": lambda: drawn("RGB", "white", "yellow"),
    "light on dark": lambda: drawn(paper=30, ink=220),
    "black in alpha": lambda: saved(drawn("RGBA", (0, 0, 0, 0), "black")),
    "white in alpha": lambda: saved(drawn("LA", (255, 0), (255, 255), width=12)),
    "white and red in alpha": in_two_colours,
    "card in alpha": on_a_white_card,
    "palette alpha": palette_with_alpha,
    "16 bits": lambda: saved(Image.fromarray(np.where(np.asarray(drawn()), 62000, 6000).astype(np.uint16))),
    "hairline": lambda: drawn(side=2000, width=1),
    "faint and thin": lambda: drawn(side=600, width=2).reduce(4),
    "marker": lambda: drawn(width=12),
    "in a corner": lambda: ImageOps.expand(drawn(), (0, 0, 900, 500), 255),
    "photo with shadow and dust": dusty,
    "photo of chalk": lambda: photographed(drawn(paper=90, ink=255)),
    "array": lambda: np.asarray(drawn("RGB", "white", "black")),
    "float array": lambda: np.asarray(drawn()) / 255,
    "mask": lambda: np.asarray(drawn()) == 0,
    "svg": svg,
    "svg in mm": lambda: svg('width="210mm" height="297mm" viewBox="0 0 100 100"'),
    "strokes": lambda: CHAIR,
    "raw strokes": lambda: [[np.multiply(x, 2.5) + 300, np.multiply(y, 2.5), [0, 9, 20]] for x, y in CHAIR],
    "record": RECORD.encode,
    "indented json": lambda: json.dumps([{"drawing": CHAIR}], indent=2).encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_drawing_has_the_same_normal_form(form):
    picture = read_sketch(FORMS[form]())
    assert (picture.dtype, picture.shape) == (np.uint8, (256, 256))
    assert agreement(picture, NORMAL) > 0.98


def test_the_format_is_told_by_content(tmp_path):
    path = tmp_path / "chair.png"
    path.write_bytes(saved(drawn(), "WEBP"))
    assert agreement(read_sketch(str(path)), NORMAL) > 0.98


REFUSED = {
    "empty": lambda: b"",
    "nothing is drawn": lambda: saved(Image.new("RGBA", (64, 64))),
    "too faint": lambda: photographed(drawn(ink=255)),
    "cut short": lambda: saved(drawn())[:300],
    "not a PNG": lambda: saved(drawn(), "PPM"),
    "web page": lambda: b"<!DOCTYPE html><p>Not found",
    "git lfs pull": lambda: b"version https://git-lfs.github.com/spec/v1",
    "not a valid SVG": lambda: svg()[:-9],
    "nest deeper": lambda: svg(more="<g>" * 200 + "</g>" * 200),
    "several drawings": lambda: f"{RECORD}\n{RECORD}".encode(),
    "not valid JSON": lambda: b"[" * 100_000,
    'no "drawing"': lambda: b"{}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, cause):
    path = tmp_path / "bad.png"
    path.write_bytes(REFUSED[cause]())
    with pytest.raises(InputError, match=rf"bad\.png: .*{cause}"):
        read_sketch(path)


@pytest.mark.parametrize("sketch", [None, np.zeros(9), np.zeros((0, 4)), np.full((9, 9), np.nan), "a\0b"])
def test_what_is_no_sketch_is_an_input_error(sketch):
    with pytest.raises(InputError):
        read_sketch(sketch)


@pytest.mark.parametrize(
    "element",
    [
        '<image href="{}" width="100" height="100"/>',
        '<image x:href="{}" width="100" height="100"/>',
        '<filter id="f"><feImage href="{}"/></filter><rect width="100" height="100" filter="url(#f)"/>',
    ],
)
def test_an_svg_cannot_show_a_file(tmp_path, element):
    path = tmp_path / "other.png"
    drawn().rotate(90).save(path)
    shown = read_sketch(svg(more=element.format(path)))
    path.unlink()
    assert np.array_equal(shown, read_sketch(svg(more=element.format(path))))


def test_pixels_are_counted_before_decoding(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 pixels"):
        read_sketch(saved(drawn())[:100])


def test_bytes_and_points_are_limited(monkeypatch):
    monkeypatch.setattr(images, "MAX_IMAGE_BYTES", 100)
    monkeypatch.setattr(strokes, "MAX_STROKE_POINTS", 5)
    with pytest.raises(InputError, match="limit of 100 bytes"):
        read_sketch(saved(drawn()))
    with pytest.raises(InputError, match="limit of 5 points"):
        read_sketch(CHAIR)


def test_strokes_become_points_without_times_or_empty_strokes():
    parsed = parse_strokes([[[1, 2], [3, 4], [0, 40]], [[], []]])
    assert [stroke.tolist() for stroke in parsed] == [[[1, 3], [2, 4]]]


@pytest.mark.parametrize("xs", [[1], [1, "2"], [1, None], [1, True], [1, float("nan")], [1, 10**400], [1, [2]], 3])
def test_a_malformed_stroke_is_named(xs):
    with pytest.raises(InputError, match="stroke 2"):
        parse_strokes([CHAIR[0], [xs, [1, 2]]])


def test_a_bad_line_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_RECORD_BYTES", 200)
    path = tmp_path / "many.ndjson"
    path.write_text(f"{RECORD}\n\n{'x' * 999}\n{RECORD}\n")
    results = dict(read_sketches(path))
    assert list(results) == [f"{path}:1", f"{path}:3", f"{path}:4"]
    assert str(results[f"{path}:3"]).startswith(f"{path}:3: it is not valid JSON")
    assert np.array_equal(results[f"{path}:4"].picture, NORMAL)


@pytest.mark.parametrize("name", ["one.ndjson", "one.json"])
def test_a_single_drawing_or_a_missing_file_is_labelled_by_its_path(tmp_path, name):
    path = tmp_path / name
    [(label, error)] = read_sketches(path)
    assert label == str(path) and isinstance(error, InputError)
    path.write_text(RECORD + "\n\n")
    [(label, drawing)] = read_sketches(path)
    assert label == str(path) and np.array_equal(drawing.picture, NORMAL)


@quick
@given(st.sampled_from(["png", "webp", "exif", "svg", "record"]), st.integers(0, 9999), st.binary(max_size=3))
def test_a_damaged_file_gives_a_picture_or_an_input_error(form, place, patch):
    data = FORMS[form]()
    place %= len(data)
    try:
        assert read_sketch(data[:place] + patch + data[place + 2 :]).min() == 0
    except InputError as error:
        assert str(error).startswith("the sketch: ")


@settings(quick, max_examples=25)
@given(st.tuples(*[st.integers(0, 255)] * 3), st.integers(0, 2))
def test_ink_is_found_on_paper_of_any_colour(paper, channel):
    ink = tuple(level ^ 64 if index == channel else level for index, level in enumerate(paper))
    assert np.array_equal(read_sketch(drawn("RGB", paper, ink)), read_sketch(drawn()))


def test_importing_loads_no_heavy_library():
    heavy = {"scipy", "numba", "torch", "resvg_py"}
    code = f"import sys, sketchshape.sketches.reading; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
