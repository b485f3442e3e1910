"""A channel from outside the product, and what a change of one channel costs."""

import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape.api.errors import SetupError
from sketchshape.catalog.features import Features
from sketchshape.channels.interface import Channel
from sketchshape.channels.registry import register_channel
from sketchshape.models.folder import SHIPPED, find_model
from sketchshape.models.loading import Networks
from sketchshape.search.scoring import as_its_peers, with_further
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.vectors.rows import ChannelLayout
from tests.painted import RED, write_example
from tests.samples import SKETCHES, features_of, wedges, write_model


@register_channel
class Slenderness(Channel):
    """How much of a view from the front is empty. It answers to no other query than a shape."""

    name, layout = "slender", ChannelLayout(1, 2)

    def make(self, sitting):
        empty = (sitting.views("shaded", np.zeros((1, 2)), 32) == 255).mean(axis=(1, 2, 3))
        return [Features(np.array([[share, 1 - share]])) for share in empty]

    def wants(self, probe):
        return np.array([self.settings["weight"], 0])


def test_a_channel_of_ones_own_is_made_stored_indexed_and_searched_with(tmp_path, monkeypatch):
    def model(name, weight):
        search = {"shortlist": 1, "diffusion": None}  # so only the channel's own index can find the others
        return write_model(tmp_path / name, more_channels={"slender": {"weight": weight}}, search=search)

    library = sketchshape.open(tmp_path / "library", model=model("slender", 1000))
    *others, asked = (result.id for result in library.add(wedges(tmp_path / "in", 6), up="y"))
    assert features_of(library, asked)["slender"].vectors.shape == (1, 2)
    assert [hit.id for hit in library.search(like=asked)] == others  # the lowest leaves the most of its view empty

    monkeypatch.setattr(LocalEmbedder, "embed", None)  # kind and look are the same, and are not made again
    library.reindex(model("stout", -1000))
    assert [hit.id for hit in library.search(like=asked)] == others[::-1]
    assert (library.check(), len(list(tmp_path.glob("library/features/*/*")))) == ([], 3 * 6)


def test_a_model_with_a_channel_that_is_not_registered_says_so(tmp_path):
    library = sketchshape.open(tmp_path / "library", model=write_model(tmp_path / "model", more_channels={"smell": {}}))
    with pytest.raises(SetupError, match="channel smell"):
        library.add(wedges(tmp_path / "in", 1))


def test_changing_only_the_outline_network_runs_no_siglip(tmp_path, monkeypatch):
    library, ran = sketchshape.open(tmp_path / "library"), set()
    [chair] = library.add(write_example(tmp_path / "chair.glb", "chair_oak", RED))
    before = features_of(library, chair.id)
    file = write_model(tmp_path / "model", SHIPPED / "default") / "weights.safetensors"
    weights = safetensors.numpy.load_file(file)
    safetensors.numpy.save_file(
        weights | {"look.backbone.stem.weight": weights["look.backbone.stem.weight"][::-1].copy()}, file
    )
    old, new = (find_model(name).channels for name in ("default", file.parent))
    assert [name for name in old if old[name] != new[name]] == ["look"]

    def once(own, key, load, real=Networks._once):
        ran.add(own.channel)  # every network is reached through this
        return real(own, key, load)

    monkeypatch.setattr(Networks, "_once", once)
    library.reindex(file.parent)
    after = features_of(library, chair.id)
    assert ran == {"look"}
    assert [name for name in before if before[name].encode() != after[name].encode()] == ["look"]


def test_a_changed_search_setting_reaches_a_process_that_has_the_library_open(tmp_path):
    running = sketchshape.open(tmp_path / "library", model=write_model(tmp_path / "model"))
    running.add(wedges(tmp_path / "in", 3))
    before, embedder = running.search(SKETCHES / "chair.png"), running.engine.live().pipeline.embedder
    search = json.loads((tmp_path / "model/config.json").read_text())["search"] | {"blend": {"bias": 9}}
    sketchshape.open(tmp_path / "library").reindex(write_model(tmp_path / "model", search=search))
    after = running.search(SKETCHES / "chair.png")
    assert after[0].score != pytest.approx(before[0].score, abs=1e-3)
    assert after[0].score == pytest.approx(running.search(SKETCHES / "chair.png", match="instance")[0].score, abs=1e-3)
    assert running.engine.live().pipeline.embedder is embedder


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-9, 9) | st.just(np.nan)), min_size=1, max_size=30))
def test_what_a_channel_has_not_seen_keeps_its_order_and_stays_first_if_it_was(pairs):
    scores, further = np.array(pairs).T
    whole = with_further(scores, as_its_peers(further, scores))
    assert whole.max() == scores.max() >= whole.min() >= scores.max() - 1 - 1e-9
    unseen = np.flatnonzero(np.isnan(further))
    assert (np.diff(whole[unseen[np.argsort(scores[unseen])]]) >= -1e-9).all()
    assert whole[unseen[scores[unseen] == scores.max()]] == pytest.approx(scores.max())
