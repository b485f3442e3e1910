import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from sketchshape import InputError
from sketchshape.sketches.photos import read_photo


def thing(mode="RGB", ground="white", ink="black"):
    """An L, 60 wide and 120 high."""
    image = Image.new(mode, (100, 160), ground)
    image.paste(ink, (20, 20, 40, 140))
    image.paste(ink, (20, 120, 80, 140))
    return image


def saved(image, kind, **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(thing().rotate(90, expand=True), "JPEG", exif=exif, quality=95)


@given(st.tuples(*[st.integers(0, 300)] * 4))
def test_a_thing_on_a_plain_ground_is_framed_as_a_view_wherever_it_is(margins):
    rows, columns = np.nonzero(read_photo(ImageOps.expand(thing(), margins, "white")).picture < 128)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (13, 242, 70, 184)


@pytest.mark.parametrize(
    "photo",
    [
        sideways(),
        saved(thing("RGBA", (0, 0, 0, 0)), "PNG"),
        saved(thing("CMYK", (0, 0, 0, 0), (0, 0, 0, 255)), "JPEG", quality=95),
        saved(Image.fromarray(np.asarray(thing("L")).astype(np.uint16) * 257), "PNG"),
        np.asarray(thing()) / 255,
    ],
    ids=["exif", "alpha", "cmyk", "16 bits", "floats"],
)
def test_every_form_of_a_photo_has_the_same_normal_form(photo):
    assert np.abs(read_photo(photo).picture - read_photo(thing()).picture.astype(float)).mean() < 2


def test_a_scene_is_kept_whole():
    scene = np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)
    np.testing.assert_array_equal(read_photo(scene).picture, scene)


@pytest.mark.parametrize(("data", "cause"), [(b"<svg/>", "not a PNG"), (sideways()[:700], "cut short"), (b"", "empty")])
def test_a_refusal_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.jpg: .*{cause}"):
        read_photo(tmp_path / "bad.jpg")
