"""One contract for every kind of model."""

import json
import shutil

import numpy as np
import pytest
import torch

from sketchshape import InputError, Runtime
from sketchshape.channels.registry import Channels
from sketchshape.channels.sitting import Sitter
from sketchshape.geometry.mesh import encode_mesh
from sketchshape.models.folder import SHIPPED, find_model
from sketchshape.models.loading import Networks
from sketchshape.models.network import load_network
from sketchshape.models.runtime.runners import torch_runner
from sketchshape.sketches.reading import read_sketch
from sketchshape.stages.local import local_pipeline
from tests.samples import RENDERER, SKETCHES, TINY_MODEL, example_mesh, one_quick

HEADS, VIEWER = ["sketch", "shape"], ["surface", "cameras"]
PARTS = {
    "untrained": [*HEADS, "text"],
    "classic": [*HEADS, *VIEWER, "text", "recognise"],
    "default": [*HEADS, "cameras", "text", "recognise"],
    "edgemac": ["backbone", "photo", *HEADS],
    "bow": ["backbone", *HEADS],
    "paper": ["backbone", *HEADS, *VIEWER],
}


@pytest.mark.parametrize(("name", "part"), [(name, part) for name, parts in PARTS.items() for part in parts])
def test_the_cpu_export_computes_what_torch_does_at_other_batch_sizes(name, part):
    model = find_model(TINY_MODEL if name == "paper" else name)
    module, examples = load_network(model).traceable(part)
    exported = Networks(model, Runtime(device="cpu")).runner(part)
    for size in (1, 3):
        shapes = [[size if length == 2 else length for length in example.shape] for example in examples]
        inputs = [np.random.default_rng(size).random(shape, np.float32) for shape in shapes]
        for ours, theirs in zip(exported(*inputs), torch_runner(module, "cpu")(*inputs), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_the_outline_network_in_eight_bits_keeps_a_cosine_of_98_percent_whatever_its_batch():
    model = find_model("default")
    views = RENDERER.pictures(example_mesh("piano_grand"), model.config.angles("lines")[::9], "lines", 128)
    pictures = np.concatenate([views, [model.config.as_input(read_sketch(path)) for path in SKETCHES.iterdir()]])
    look, exact = Networks(model, Runtime(device="cpu"), channel="look"), load_network(model).look
    descriptors = look.describe(pictures, "lines")
    expected = exact.last_heads().sketch(exact.backbone(torch.tensor(pictures) / 255))[1].detach().numpy()
    cosines = (look.run("sketch", descriptors)[1] * expected).sum(axis=1)
    assert 0.98 < cosines.min() < 0.9999
    np.testing.assert_allclose(look.describe(pictures[1:2], "lines")[0], descriptors[1], atol=1e-6)


def test_the_shipped_models_are_small_and_say_where_they_come_from():
    for folder in SHIPPED.iterdir():
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 25e6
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
    "sections",
    one_quick(
        {"rendering": {"stroke_width": 5}},
        {"rendering": {"crease_degrees": 120}},
        {"rendering": {"key_direction": [0.4, -0.7, 0.59]}},
        {"backbone": {"kind": "siglip", "grid_layer": 4}},
    ),
    ids=str,
)
def test_a_setting_of_preprocessing_changes_both_the_features_and_the_fingerprint(edited, sections):
    def features(model):
        channels = Channels(local_pipeline(model, None, Runtime()))
        [made] = channels.make([(Sitter(encode_mesh(example_mesh("chair_oak"))), channels)])
        return [each.encode() for each in made.values()]

    views = [{"azimuth": 30, "elevation": 20, "style": style} for style in ("lines", "shaded")]
    plain = edited(views=views)
    before = plain.fingerprint, features(plain), set(plain.channels.values())
    changed = edited(views=views, **sections)
    assert changed.fingerprint != before[0]
    assert features(changed) != before[1]
    assert before[2].isdisjoint(changed.channels.values())


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"format": 99}, r"format 99.*upgrade"),
        ({"views": []}, "line view"),
        ({"backbone": {"kind": "x"}}, "one of .*siglip"),
        ({"heads": {"kind": "x"}}, "heads"),
    ],
)
def test_a_config_that_cannot_be_used_is_refused_by_its_cause(edited, sections, message):
    with pytest.raises(InputError, match=message):
        edited(**sections)
