import pytest
from matplotlib import cbook
from PIL import ImageDraw

from sketchshape.sketches.telling import is_a_photo
from tests.samples import example_view
from tests.sketches import test_paper, test_reading
from tests.sketches.test_reading import drawn, saved

NO_FILES = ("array", "float array", "mask", "strokes", "raw strokes")
DRAWINGS = {form: make for form, make in (test_reading.FORMS | test_paper.FORMS).items() if form not in NO_FILES}


@pytest.mark.parametrize("form", DRAWINGS)
def test_a_drawing_is_no_photo_however_it_was_saved(form):
    made = DRAWINGS[form]()
    assert not is_a_photo(made if isinstance(made, bytes) else saved(made))


def test_a_filled_drawing_is_no_photo():
    ImageDraw.Draw(picture := drawn()).ellipse([100, 60, 220, 150], "black")
    assert not is_a_photo(saved(picture))


@pytest.mark.parametrize("name", ["guitar_electric", "chair_oak", "horse_standing"])
def test_a_thing_on_a_plain_ground_is_a_photo(name):
    assert is_a_photo(saved(example_view(name, 30, 20), "JPEG"))


def test_a_portrait_is_a_photo():
    assert is_a_photo(cbook.get_sample_data("grace_hopper.jpg").read())
