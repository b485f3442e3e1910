"""One contract for every backbone, and models made with one or two of them."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import sketchshape
from sketchshape import InputError, Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.backbones.interface import EdgeBackbone, IncludedBackbone
from sketchshape.models.backbones.registry import register_backbone, registered_backbones
from sketchshape.models.config import ModelConfig
from sketchshape.models.folder import find_model, save_model
from sketchshape.models.network import Network, load_network
from sketchshape.sketches.normal import shrink
from sketchshape.sketches.reading import read_sketch
from tests.models.own_backbone import InkConfig
from tests.samples import SKETCHES, copy_examples, example_view, features_of

THINGS = ("chair_oak", "lamp_shade", "umbrella_open")
INK_HEADS = {"kind": "whitening", "semantic_size": 16, "cell_size": 16}


@pytest.mark.parametrize("kind", registered_backbones())
def test_a_backbone_describes_each_picture_alone_in_the_shape_that_it_declares(kind):
    backbone = registered_backbones()[kind]()
    assert type(backbone).model_validate_json(backbone.model_dump_json()) == backbone
    assert backbone.summary and backbone.kind == kind
    assert isinstance(backbone, FrozenBackbone) != isinstance(backbone, IncludedBackbone)

    size = backbone.side("lines")
    pictures = torch.tensor(np.stack([shrink(read_sketch(path), size) for path in sorted(SKETCHES.iterdir())])) / 255
    torch.manual_seed(0)
    network = backbone.load(size, Runtime()) if isinstance(backbone, FrozenBackbone) else backbone.build()
    if isinstance(backbone, EdgeBackbone):
        backbone.fit(network, pictures, 0)
    two = pictures[:2].requires_grad_()
    together, alone = network.eval()(two), network(two[1:])
    assert together.shape == (2, *backbone.descriptor_shape)
    assert together.isfinite().all() and not torch.equal(together[0], together[1])
    torch.testing.assert_close(together[1:], alone, atol=1e-3, rtol=1e-3)
    if isinstance(backbone, FrozenBackbone) or backbone.has_gradients:
        assert torch.autograd.grad(together.square().sum(), two)[0].abs().sum() > 0


def test_reading_the_registry_imports_no_torch():
    program = "import sys; from sketchshape.models.backbones.registry import registered_backbones as all_of; "
    program += "print(*all_of(), 'torch' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True)
        == "bow edgemac inception resnet siglip False\n"
    )


def test_a_kind_cannot_be_taken_twice():
    with pytest.raises(ValueError, match="ink already"):
        register_backbone(type("Another", (InkConfig,), {"__module__": __name__}))


def without_whitening(heads):
    """Untrained heads project onto nothing."""
    for name, weights in heads.state_dict().items():
        if name.endswith("projection"):
            weights.copy_(torch.eye(*weights.shape[-2:]))


@pytest.mark.slow
def test_a_backbone_of_ones_own_adds_and_searches(tmp_path):
    config = ModelConfig(name="mine", licence="CC0", backbone={"kind": "ink"}, heads=INK_HEADS)
    without_whitening((network := Network(config)).heads)
    save_model(tmp_path / "model", config, network.encode_weights(), "")
    with sketchshape.open(tmp_path / "library", model=tmp_path / "model") as library:
        library.add(copy_examples(tmp_path / "in", *THINGS))
    with sketchshape.open(tmp_path / "library") as library:
        for thing in THINGS:
            assert library.search(example_view(thing, 120, 22, "lines"), match="instance")[0].name == f"{thing}.glb"


@pytest.fixture
def two_backbones(tmp_path):
    """SigLIP for the kind, and ink for the look. Its shortlist by kind has one place."""
    untrained = find_model("untrained")
    views = [view for view in untrained.config.views if view.style == "lines" or view.azimuth == 45]
    changes = {"views": views, "look": {"backbone": {"kind": "ink"}, "heads": INK_HEADS}}
    config = ModelConfig(**dict(untrained.config) | changes | {"search": {"shortlist": 1, "shortlist_by_view": 1}})
    network = Network(config)
    network.heads = load_network(untrained).heads
    without_whitening(network.look.heads)
    save_model(tmp_path / "model", config, network.encode_weights(), "")
    return tmp_path / "model"


@pytest.mark.slow
def test_a_model_with_two_backbones_finds_a_kind_by_the_first_and_a_look_by_the_second(two_backbones, tmp_path):
    with sketchshape.open(tmp_path / "library", model=two_backbones) as library:
        library.add(copy_examples(tmp_path / "in", *THINGS))
        assert library.search(text="umbrella")[0].name == "umbrella_open.glb"
        assert library.search(SKETCHES / "lamp.png")[0].name == "lamp_shade.glb"
        # The words leave the chair out of the shortlist by kind, so only its look can find it.
        drawing = example_view("chair_oak", 120, 22, "lines")
        best = library.search(drawing, text="umbrella", match="instance")[0]
        assert (best.name, best.azimuth) == ("chair_oak.glb", 120)
        features = features_of(library, library.list()[0].id)
        assert (features["kind"].vectors.shape, features["look"].vectors.shape) == ((1, 256), (12, 256))


def test_a_model_whose_backbone_is_not_registered_is_refused_by_name(two_backbones):
    config = two_backbones / "config.json"
    config.write_text(config.read_text().replace('"ink"', '"pencil"'))
    with pytest.raises(InputError, match=r"look\.backbone.*one of bow"):
        find_model(two_backbones)
