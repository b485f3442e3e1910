import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from sketchshape.sketches.normal import CANVAS, FILL, STROKE, draw_strokes, redraw_ink

HOUSE = np.array([[0, 4], [0, 10], [8, 10], [8, 4], [4, 0], [0, 4], [8, 4]], float)


def distance(a, b):
    """How far, in pixels, nearly all the ink of each picture is from the other's."""
    return max(np.quantile(ndimage.distance_transform_edt(x)[y == 0], 0.98) for x, y in ((a, b), (b, a)))


@given(st.floats(1e-3, 1e4), st.floats(-1e4, 1e4))
def test_strokes_are_cropped_and_centred(scale, shift):
    rows, columns = np.nonzero(draw_strokes([HOUSE * scale + shift]) == 0)
    assert np.ptp(rows) + 1 == pytest.approx(FILL * CANVAS + STROKE - 1, abs=1.5)
    assert (columns.min() + columns.max()) / 2 == pytest.approx(CANVAS / 2, abs=1.5)


@pytest.mark.parametrize(("scale", "pen"), [(8, 1), (25, 3), (40, 20), (150, 1)])
def test_a_bitmap_of_any_size_and_pen_is_redrawn_like_its_strokes(scale, pen):
    image = Image.new("1", (14 * scale, 12 * scale))
    ImageDraw.Draw(image).line(((HOUSE + 1) * scale).ravel().tolist(), fill=1, width=pen, joint="curve")
    redrawn, drawn = redraw_ink(np.asarray(image)), draw_strokes([HOUSE])
    assert distance(redrawn, drawn) <= 3
    assert (redrawn == 0).sum() == pytest.approx((drawn == 0).sum(), rel=0.1)


def test_a_filled_area_becomes_its_outline():
    square = np.array([[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]], float)
    assert distance(redraw_ink(np.ones((50, 50), bool)), draw_strokes([square])) <= 3
