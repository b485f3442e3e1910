import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import cbook
from PIL import Image, ImageOps

from sketchshape import InputError, Runtime
from sketchshape.concealment import losses
from sketchshape.concealment.carrier import Carrier, as_image, luminance
from sketchshape.concealment.disguise import Disguise
from sketchshape.concealment.mismatch import conceal
from sketchshape.models.folder import find_model
from sketchshape.sketches.normal import shrink
from sketchshape.sketches.photos import read_photo
from sketchshape.sketches.reading import read_sketch
from tests.commands import json_lines, run
from tests.samples import SKETCHES

PORTRAIT = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)  # Matplotlib's, in the public domain
CHAIR = SKETCHES / "chair.png"


@pytest.mark.slow
def test_a_concealed_query_looks_like_its_carrier_and_finds_what_the_sketch_does(whole_gallery, tmp_path):
    def top(**asked):
        return {hit.id for hit in whole_gallery.search(**asked, top_k=10, match="category")}

    [report] = json_lines(run("conceal", CHAIR, PORTRAIT, tmp_path / "query.png", "--json").stdout)
    assert len(top(sketch=CHAIR) & top(photo=PORTRAIT)) < 5
    assert len(top(sketch=CHAIR) & top(photo=tmp_path / "query.png")) >= 7
    saved = Image.open(tmp_path / "query.png")
    pair = (saved, Image.open(PORTRAIT).resize(saved.size, Image.Resampling.LANCZOS))
    likeness = losses.ssim(*(torch.tensor(np.asarray(image.convert("L"))) / 255 for image in pair)).item()
    assert 0.85 <= likeness < 0.999
    assert report["ssim"] == pytest.approx(likeness, abs=0.01)


def test_a_few_steps_bring_a_carrier_nearer_to_the_sketch():
    model, sketch = find_model("default"), read_sketch(CHAIR)
    first, later = (conceal(sketch, PORTRAIT, model, Disguise(steps=steps), Runtime()) for steps in (1, 4))
    assert later.cosine > first.cosine
    assert Disguise().ssim <= later.ssim < 1


@pytest.mark.slow
def test_each_loss_resolution_and_blur_changes_the_result_within_the_likeness_asked_for():
    settings = [{}, {"loss": "tensor"}, {"loss": "histogram"}, {"resolutions": (128,)}, {"blur": 2}]
    model, sketch = find_model("default"), read_sketch(CHAIR)
    made = [conceal(sketch, PORTRAIT, model, Disguise(ssim=0.97, steps=2, **s), Runtime()) for s in settings]
    assert len({each.image.tobytes() for each in made}) == len(settings)
    assert all(0.97 <= each.ssim < 1 for each in made)


@given(st.integers(0, 999), st.integers(64, 300), st.integers(64, 300), st.integers(0, 60))
def test_the_differentiable_preprocessing_gives_what_the_real_one_does(seed, width, height, margin):
    random = np.random.default_rng(seed)
    subject = Image.fromarray(random.integers(30, 180, (8, 8, 3), np.uint8)).resize((width, height))
    carrier = Carrier(ImageOps.expand(subject, (margin, 2 * margin), "white"), "cpu")
    colours = carrier.changed(torch.tensor(random.normal(0, 0.03, carrier.no_change().shape)).float())
    real = shrink(read_photo(as_image(colours)).picture, 192)
    np.testing.assert_allclose(255 * carrier.as_backbone_input(luminance(colours), 192), real, atol=2.5)


def test_what_cannot_be_concealed_is_refused_by_its_cause(tmp_path):
    for model, carrier, message in (
        ("bow", PORTRAIT, "frozen"),
        ("default", Image.open(PORTRAIT).reduce(16), "larger"),
    ):
        with pytest.raises(InputError, match=message):
            conceal(read_sketch(CHAIR), carrier, find_model(model), Disguise(), Runtime())
    assert ".png" in run("conceal", CHAIR, PORTRAIT, tmp_path / "query.jpg").stderr
    Image.open(PORTRAIT).save(tmp_path / "own.png")
    assert "exists" in run("conceal", CHAIR, tmp_path / "own.png", tmp_path / "own.png").stderr
