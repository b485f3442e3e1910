"""One contract for every kind of model."""

import json
import shutil

import numpy as np
import pytest
import torch

from sketchshape import InputError, Runtime
from sketchshape.models.backbone import load_siglip_backbone
from sketchshape.models.folder import SHIPPED, find_model, save_model
from sketchshape.models.loading import Networks
from sketchshape.models.network import Network, load_network
from sketchshape.models.runners import torch_runner
from sketchshape_training.recipes import make_recipe
from tests.samples import SMALL_PAPER

HEADS, VIEWER = ["sketch", "shape"], ["surface", "cameras"]
PARTS = {
    "untrained": [*HEADS, "text"],
    "default": [*HEADS, *VIEWER, "text", "recognise"],
    "edgemac": ["backbone", "photo", *HEADS],
    "bow": ["backbone", *HEADS],
    "paper": ["backbone", *HEADS, *VIEWER],
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("paper"), make_recipe("paper", SMALL_PAPER).model
    torch.manual_seed(0)
    save_model(folder, config, Network(config).encode_weights(), "")
    return {name: find_model(folder if name == "paper" else name) for name in PARTS}


@pytest.mark.parametrize(("name", "part"), [(name, part) for name, parts in PARTS.items() for part in parts])
def test_the_cpu_export_computes_what_torch_does_at_other_batch_sizes(models, name, part):
    module, examples = load_network(models[name]).traceable(part)
    exported = Networks(models[name], Runtime(device="cpu"), load_siglip_backbone).runner(part)
    for size in (1, 3):
        shapes = [[size if length == 2 else length for length in example.shape] for example in examples]
        inputs = [np.random.default_rng(size).random(shape, np.float32) for shape in shapes]
        for ours, theirs in zip(exported(*inputs), torch_runner(module, "cpu")(*inputs), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_the_shipped_models_are_small_and_say_where_they_come_from():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) <= 25e6
    for folder in SHIPPED.iterdir():
        config = find_model(folder.name).config
        assert config.licence == "Apache-2.0"
        assert config.sources
        assert all(source in (folder / "README.md").read_text() for source in config.sources)


@pytest.fixture
def edited(tmp_path):
    def edit(**sections):
        shutil.copytree(SHIPPED / "untrained", tmp_path, dirs_exist_ok=True)
        config = json.loads((tmp_path / "config.json").read_text()) | sections
        (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8-sig")
        return find_model(tmp_path)

    return edit


def test_a_fingerprint_covers_what_features_depend_on_and_nothing_else(edited):
    original = find_model("untrained").fingerprint
    assert edited(name="mine", search={"shortlist": 9}).fingerprint == original
    assert edited(views=[{"azimuth": 0, "elevation": 0, "style": "lines"}]).fingerprint != original
    assert edited(backbone={"kind": "siglip", "size": 192}).fingerprint != original


@pytest.mark.parametrize(
    ("sections", "message"),
    [({"format": 99}, r"format 99.*upgrade"), ({"views": []}, "line view"), ({"heads": {"kind": "x"}}, "heads")],
)
def test_a_config_that_cannot_be_used_is_refused_by_its_cause(edited, sections, message):
    with pytest.raises(InputError, match=message):
        edited(**sections)
