import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sketchshape import InputError, Runtime
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape_training.data.corpus import NONE, Corpus, Shapes, Sketches
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, select_files
from sketchshape_training.heads import HeadsObjective
from sketchshape_training.initial import initial_network, with_vocabulary
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.recipes import make_recipe
from sketchshape_training.tasks import TaskSampler
from sketchshape_training.trainer import RECIPE, RUN, Cluster, Trainer
from sketchshape_training.viewing import telling_views
from tests.samples import SKETCHES, SMALL_PAPER

CPU = Runtime(device="cpu")


def begin(classes, preset, *settings, unlabelled=False, start=None):
    meshes = classes / "meshes"
    given = {"unlabelled": [meshes]} if unlabelled else {"shapes": meshes}
    files, _ = select_files(TrainingData([classes / "sketches"], **given))
    recipe = make_recipe(preset, settings)
    corpus = prepare(files, recipe, CPU)
    recipe = with_vocabulary(recipe, corpus.labels, ["zebra"], start)
    return Optimisation(HeadsObjective(initial_network(recipe, corpus, CPU, start), recipe, corpus, CPU))


def step(optimisation, number):
    return optimisation.step(optimisation.objective, number, 0)


@pytest.mark.slow
def test_the_full_size_paper_preset_learns_through_the_renderer(classes):
    # Without the spread term, the viewer's only way to the loss is through rendered pixels.
    optimisation = begin(classes, "paper-full", "losses.spread=0", "rendered_classes=2")
    viewer = optimisation.objective.network.viewer
    assert sum(weights.numel() for weights in viewer.learner.parameters()) > 330e6
    watched = [viewer.learner.layers[0].alpha.bias, viewer.learner.layers[2].head[0].weight]
    watched += [viewer.surface.layers[0].theta.weight, next(optimisation.objective.network.backbone.parameters())]
    before = [weights.detach().clone() for weights in watched]
    results = [step(optimisation, number) for number in range(2)]
    assert results[1].pictures.shape == (2, 1 + 12, 224, 224)
    assert all(result.loss.isfinite() for result in results)
    for old, new in zip(before, watched, strict=True):
        assert new.grad.abs().sum() > 0
        assert not torch.equal(old, new)


@pytest.mark.slow
def test_the_default_viewer_also_learns_through_the_renderer(classes):
    settings = "cached_steps=0", "losses.camera=0", "drawings=2", "rendered_classes=2"
    optimisation = begin(classes, "default", *settings, unlabelled=True)
    step(optimisation, 0)
    viewer = optimisation.objective.network.viewer
    assert viewer.learner.layers[0].alpha.weight.grad.abs().sum() > 0
    assert viewer.surface.layers[0].theta.weight.grad.abs().sum() > 0


def test_the_default_preset_learns_words_and_cameras_from_cached_descriptors(classes):
    optimisation = begin(classes, "default", "cached_steps=40", "rendered_steps=0", "drawings=2", unlabelled=True)
    first, *_, last = (step(optimisation, number).terms for number in range(40))
    for term in ("word", "camera", "reconstruction"):
        assert last[term] < 0.7 * first[term]
    assert optimisation.objective.network.heads.drawn.tolist() == [1, 1, 1, 1, 0]


@pytest.mark.slow
def test_a_run_can_start_from_the_shipped_weights(classes):
    network = begin(classes, "default", "rendered_steps=0", start="default").objective.network
    assert torch.equal(network.heads.sketch_adapter, load_network(find_model("default")).heads.sketch_adapter)


@pytest.mark.slow
def test_training_further_on_a_few_classes_keeps_what_was_known_of_others(classes):
    files, _ = select_files(TrainingData([SKETCHES], unlabelled=[classes / "meshes"]))
    corpus = prepare(files, make_recipe("default", ["drawings=0"]), CPU)
    is_other = [not (classes / "sketches" / corpus.labels[label]).exists() for label in corpus.sketches.label]
    others = torch.tensor(corpus.sketches.inputs[is_other]).float()

    def kept(*settings):
        optimisation = begin(classes, "default", "cached_steps=30", "rendered_steps=0", *settings, start="default")
        heads = optimisation.objective.network.heads
        before = heads.eval().sketch(others)[0]
        heads.train()
        first, *_, last = (step(optimisation, number).terms["word"] for number in range(30))
        assert last < first
        return (heads.eval().sketch(others)[0] * before).sum(dim=1).mean().item()

    assert kept() > 0.9 > kept("losses.anchor=0")


def test_a_run_resumes_only_from_its_own_model_and_settings_of_which_those_not_stored_have_their_defaults(tmp_path):
    def claim(resume, *settings, first="classic"):  # it connects to nothing yet
        trainer = Trainer(tmp_path / "out", Cluster(1, "auto", str(tmp_path), resume))
        trainer.claim(make_recipe("default", settings), find_model(first))

    claim(False)
    (tmp_path / RUN).mkdir()
    stored = json.loads((tmp_path / RECIPE).read_text())
    del stored["losses"]["anchor"]
    (tmp_path / RECIPE).write_text(json.dumps(stored))
    claim(True)
    with pytest.raises(InputError, match="other settings"):
        claim(True, "losses.anchor=1")
    with pytest.raises(InputError, match="another model"):
        claim(True, first="untrained")


@pytest.mark.parametrize(
    ("settings", "views"),
    [
        (["model.viewer=null"], 12),
        (["model.viewer.cameras=1", "model.viewer.layers=[16]"], 1),
        (["losses.view=0", "losses.pixel=1", "sketch_fraction=0.5"], 2),
    ],
)
def test_the_ablations_are_settings(classes, settings, views):
    result = step(begin(classes, "paper", *SMALL_PAPER, *settings), 0)
    assert result.pictures.shape[1] == 1 + views
    assert result.loss.isfinite()


def test_a_choosing_viewer_learns_the_views_that_a_search_found(classes):
    search = "model.viewer.chooses=true", "model.viewer.cameras=1", "viewing.searches=[1]", "viewing.random_steps=1"
    optimisation = begin(classes, "paper", *SMALL_PAPER, *search, "annealed=false")
    _, first, *_, last = (step(optimisation, number).terms["choice"] for number in range(12))
    assert last < first / 4 and len(optimisation.objective.targets.unique()) > 1


def test_the_telling_view_is_the_one_that_no_other_class_is_like():
    views = torch.tensor([[[1.0, 1, 0], [1, 0, 1.5]], [[0, 1, 0], [1, 0, 0]]])
    assert telling_views(views, torch.eye(3)[:2], [([0], [0]), ([1], [1])], 1).tolist() == [[1], [0]]


def test_offsets_from_the_fixed_cameras_can_start_at_zero(classes):
    viewer = begin(classes, "paper", *SMALL_PAPER, "viewing.from_fixed=true").objective.network.viewer
    cameras = viewer(torch.rand(1, 64), torch.rand(1, 16), None)
    assert cameras.round().tolist() == [[[0, 22], [180, 22]]]


def test_a_restored_run_takes_the_steps_that_it_would_have_taken(classes, tmp_path):
    straight, resumed = (begin(classes, "paper", *SMALL_PAPER) for _ in range(2))
    step(straight, 0)
    straight.save(tmp_path, 1)
    assert resumed.restore(tmp_path) == 1
    for number in (1, 2):
        assert step(resumed, number).loss.item() == pytest.approx(step(straight, number).loss.item(), rel=1e-4)


@pytest.mark.parametrize("setting", ["steps=3", "seed", "seed=x", "seed=-1", "support=4", "model.viewer.none=1"])
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=setting.partition("=")[0]):
        make_recipe("paper", [setting])


@given(st.integers(0, 999), st.integers(2, 5), st.integers(0, 1))
def test_a_task_pairs_sketches_and_shapes_of_one_class_and_keeps_support_apart(seed, count, support):
    random, nothing = np.random.default_rng(seed), np.zeros(0)
    sketches, shapes = random.permutation(np.arange(20) % 5), random.permutation(np.arange(8) % 4)
    corpus = Corpus(
        list("abcde"),
        Sketches(nothing, nothing, sketches, np.full(20, NONE), nothing),
        Shapes([], shapes, nothing, nothing, nothing),
    )
    task = TaskSampler(corpus).sample(random, count, 3, support, 1)
    assert len(task.sketch) == min(count, 4) * (3 - support)
    assert sketches[task.sketch].tolist() == shapes[task.shape].tolist() == sketches[task.support].tolist()
    assert set(task.support).isdisjoint(task.sketch) if support else (task.support == task.sketch).all()


def test_held_out_classes_and_test_folders_never_reach_training(classes, tmp_path):
    (held := tmp_path / "map.csv").write_text("shape,sketch,unseen\nchair,chair,1\nlamp,lamp,0\n")
    (tmp_path / "more/cup/test").mkdir(parents=True)
    (tmp_path / "more/cup/test/1.png").touch()
    (tmp_path / "more/cup/2.png").touch()
    folders = [classes / "sketches", tmp_path / "more"]
    files, _ = select_files(TrainingData(folders, unlabelled=[classes / "meshes"], hold_out=held))
    assert sorted(item.path.name for item in files.sketches) == ["2.png", "cup.png", "lamp.png", "umbrella.png"]
