"""Scoring a library as it stands, and tuning a model on its meshes and pairs."""

import os
import shlex
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape.models.search_config import BlendConfig
from sketchshape.search.scoring import look_share
from sketchshape.sketches.reading import read_sketch
from sketchshape_training.joining.blend import Task, fit_blend
from sketchshape_training.look_whitening import with_whitened_look
from sketchshape_training.tuning import held_out
from tests.commands import json_lines, run, run_process, set_flags
from tests.samples import RENDERER, SKETCHES, TINY_MODEL, example_mesh

BRIEFLY = set_flags("rendered_steps=3", "outline.parts=8", "outline.sets=2", "outline.set_size=3")
MEANT = {"chair": "chair/chair_oak.glb", "lamp": "lamp/lamp_shade.glb", "cup": "cup/cup_coffee.glb"}


@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.floats(0.01, 0.9))
def test_no_entry_is_both_taught_and_held_out_and_some_are_taught(entries, share):
    taught, held = held_out(pairs := list(enumerate(entries)), share)
    assert sorted(taught + held) == pairs and taught and bool(held) == (len(set(entries)) > 1)
    assert {entry for _, entry in taught}.isdisjoint(entry for _, entry in held)


def test_a_tuned_blend_trusts_look_more_for_drawings_like_the_pairs_and_for_no_others():
    first, (own, other) = BlendConfig(bias=-1.5, look_gain=1.5, query_gains=(0.2, -0.4)), np.eye(2) / 2
    kinds, looks = np.array([0.4, 0.5]), np.array([0.6, 0.5])
    tuned = fit_blend([Task(own[None], kinds[None], looks[None], np.array([[True, False]]))], first, 0.02)
    assert look_share(own, kinds, looks, tuned) > 0.5 > look_share(own, kinds, looks, first)
    assert look_share(other, kinds, looks, tuned) == pytest.approx(look_share(other, kinds, looks, first))


def test_whitened_look_tells_a_collections_shapes_further_apart_and_the_verdicts_follow_its_lower_scores():
    first, meshes = load_network(find_model("default")), list(map(example_mesh, ["chair_oak", "cup_coffee"]))
    whitened = with_whitened_look(first, meshes, [read_sketch(SKETCHES / "chair.png")])
    views = torch.tensor(RENDERER.pictures(meshes[0], np.array([[30, 20], [60, 20]]), "lines", 128)) / 255
    with torch.no_grad():
        before, after = (each.look.last_heads().sketch(each.look.backbone(views))[1] for each in (first, whitened))
    assert after[0] @ after[1] < before[0] @ before[1] - 0.05
    old, new = first.config.search, whitened.config.search
    fall, query, scores = old.good.look - new.good.look, np.zeros(len(old.blend.query_gains)), np.array([0.6, 0.5])
    assert 0.02 < fall < 0.4
    assert look_share(query, scores, scores - fall, new.blend) == pytest.approx(
        look_share(query, scores, scores, old.blend)
    )


def test_a_library_is_scored_on_imitations_until_it_has_pairs_and_a_copy_counts_as_right(classes, tmp_path):
    def evaluated():
        [line] = json_lines(run("evaluate", "--library", tmp_path / "library", "--match=instance", "--json").stdout)
        return line["queries"], line["shapes"], line["metrics"]["acc@1"]

    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as library:
        library.add(classes / "meshes")
        assert evaluated()[:2] == (5, 5)
        first, *_, last = library.search(SKETCHES / "lamp.png", match="instance")
        library.add(shutil.copy(first.source, tmp_path / "copy.glb"), id="copy")
        for entry_id in ("copy", first.id, last.id):
            library.add_pair(SKETCHES / "lamp.png", entry_id)
        assert evaluated() == (3, 6, pytest.approx(2 / 3))
    assert run("evaluate", "--library", tmp_path / "library", "--text").returncode == 2


@pytest.mark.slow
def test_tuning_changes_only_look_and_its_blend_and_prints_the_command_that_switches(classes, tmp_path):
    place, out = tmp_path / "my library", tmp_path / "tuned"
    with sketchshape.open(place) as library:
        library.add(classes / "meshes")
        for kind, name in MEANT.items():
            library.add_pair(SKETCHES / f"{kind}.png", name)
        revision = library.overview().revision
        *_, summary = json_lines(run_process("train", out, "--library", place, "--json", *BRIEFLY, check=True).stdout)
        assert library.overview().revision == revision
    assert {name: row["queries"] for name, row in summary["scores"].items()} == {
        "held-out pairs": 1,
        "imitation drawings": 5,
    }
    tuned, first = find_model(out), find_model("default")
    assert [name for name in first.channels if tuned.channels[name] != first.channels[name]] == ["look"]
    assert tuned.config.reader and "5 meshes and 2 drawings" in (out / "README.md").read_text()
    assert run(*shlex.split(summary["switch"])[1:]).returncode == 0
    with sketchshape.open(place) as library:
        assert library.model().fingerprint == tuned.fingerprint and len(library.pairs()) == 3


@pytest.mark.slow
def test_pairs_in_folders_tune_the_outline_network_too(classes, tmp_path):
    data = "--sketches", classes / "sketches", "--shapes", classes / "meshes", "--match=instance", "--init=default"
    assert "held-out pairs" in run_process("train", tmp_path, *data, *BRIEFLY, check=True).stdout
    assert find_model(tmp_path).channels["look"] != find_model("default").channels["look"]


@pytest.mark.slow
def test_a_served_library_is_scored_and_tuned_on(served, team, classes, tmp_path):
    served.add(classes / "meshes")
    for kind, name in MEANT.items():
        served.add_pair(SKETCHES / f"{kind}.png", name)
    place, variables = ("--server", team.address, "--json"), {"SKETCHSHAPE_API_KEY": team.key}
    assert json_lines(run("evaluate", *place, **variables).stdout)[0]["queries"] == 3
    done = run_process("train", tmp_path, *place, *BRIEFLY, check=True, env=os.environ | variables)
    assert json_lines(done.stdout)[-1]["switch"].endswith(f"--server {team.address}")
