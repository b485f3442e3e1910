"""Composed pages, and training the page reader on them."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sketchshape import Runtime
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape.sketches.pages import BODIES, CUTS, LINES, Square
from sketchshape_training.data.batches import Batches
from sketchshape_training.data.pages.composing import compose_drawing
from sketchshape_training.data.pages.styles import random_style
from sketchshape_training.data.parts import generate_part
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, select_files
from sketchshape_training.initial import initial_network
from sketchshape_training.muon import orthogonal
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.reading import ReaderObjective
from sketchshape_training.recipes import make_recipe
from tests.commands import run_process, set_flags

CPU = Runtime(device="cpu")
SMALL = "model.reader.size=64", "pages.squares=4", "uses=1"


@given(st.integers(0, 2**32 - 1), st.booleans())
@settings(max_examples=12)
def test_a_pages_labels_lie_on_its_ink_and_within_its_views(seed, held_out):
    page = compose_drawing(generate_part(seed), np.random.default_rng(seed), held_out)
    side = max(page.sides)
    maps, ink = (
        page.maps(Square(0, 0, side), side)[: page.sides[1], : page.sides[0]] > 200,
        page.ink("part").any(axis=2),
    )
    assert maps[..., LINES].any() and ink[maps[..., LINES]].mean() > 0.9
    assert ndimage.maximum_filter(maps[..., BODIES], 9)[maps[..., LINES] | maps[..., CUTS]].mean() > 0.9


def test_no_held_out_style_is_trained_on():
    random = np.random.default_rng(0)
    usual, held = ([random_style(random, held_out) for _ in range(200)] for held_out in (False, True))
    for choice in ("font", "end", "hatch", "title_place"):
        assert not {getattr(style, choice) for style in usual} & {getattr(style, choice) for style in held}


@pytest.mark.parametrize("loaders", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_a_batch_is_made_once_for_all_its_uses_and_is_the_same_after_a_resume(loaders):
    def numbers(steps, *settings):
        batches = Batches(lambda random: (random.integers(1 << 60, size=1),), make_recipe("reader", settings), "cpu")
        return [int(batches.at(step, 0)[0]) for step in steps]

    whole = numbers(range(600), f"loaders={loaders}")
    assert len(set(whole)) == 200 and whole.count(whole[300]) == 3 and whole[300] != whole[301]
    assert numbers(range(301, 600), f"loaders={loaders}") == whole[301:]


@given(st.integers(2, 20), st.integers(0, 1000), st.booleans())
def test_muons_step_keeps_a_gradients_directions_and_evens_their_lengths(rows, seed, is_tall):
    gradient = torch.tensor(np.random.default_rng(seed).normal(size=(rows, 40)) * np.arange(1, rows + 1)[:, None])
    gradient = gradient.T if is_tall else gradient
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    np.testing.assert_allclose(left.T @ orthogonal(gradient) @ right.T, np.eye(rows), atol=0.35)


def test_the_reader_learns_a_batch_alone_and_goes_on_from_a_checkpoint_as_if_never_stopped(classes, tmp_path):
    recipe = make_recipe("reader", [*SMALL, "annealed=false"])
    corpus = prepare(select_files(TrainingData(unlabelled=[classes / "meshes"]))[0], recipe, CPU)
    first, second = (
        Optimisation(ReaderObjective(initial_network(recipe, corpus, CPU, "default"), recipe, corpus, CPU))
        for _ in range(2)
    )

    def losses(optimisation):
        return [optimisation.step(optimisation.objective, 0, 0).loss.item() for _ in range(4)]

    before = losses(first)
    first.save(tmp_path, 4)
    second.restore(tmp_path)
    after = losses(first)
    assert after[-1] < 0.8 * before[0]
    assert losses(second) == pytest.approx(after, rel=1e-3)
    shipped = load_network(find_model("default")).look
    torch.testing.assert_close(first.objective.network.backbone.state_dict(), shipped.backbone.state_dict())


@pytest.mark.slow
def test_the_train_command_teaches_a_reader(classes, tmp_path):
    data = "--unlabelled", classes / "meshes", "--sketches", classes / "sketches"
    flags = set_flags(*SMALL, "rendered_steps=3")
    run_process("train", tmp_path, "--preset", "reader", "--init", "default", *data, *flags, check=True)
    trained, shipped = (load_network(find_model(model)) for model in (tmp_path, "default"))
    assert 0 < (trained.reader.segmenter.maps.weight - shipped.reader.segmenter.maps.weight).abs().max() < 0.1
    torch.testing.assert_close(trained.heads.grid.projection, shipped.look.heads.grid.projection)
