"""The edgemac and bow presets, `whiten` and the revisited evaluation, as a researcher runs them."""

import json
import shutil

import pytest
import torch

import sketchshape
from sketchshape import InputError, Runtime
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, select_files
from sketchshape_training.initial import initial_network
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.recipes import make_recipe
from sketchshape_training.siamese import SiameseObjective
from tests.commands import json_lines, run, run_process, set_flags
from tests.samples import MODELS, SKETCHES, copy_examples, features_of

CPU = Runtime(device="cpu")
SMALL = ["model.backbone.size=64", "drawings=2", "siamese.tuples=3", "siamese.negatives=2", "siamese.pool=15"]


def siamese(classes, *settings, labelled=False, start=None):
    meshes = classes / "meshes"
    data = TrainingData([classes / "sketches"], meshes) if labelled else TrainingData(unlabelled=[meshes])
    recipe = make_recipe("edgemac", [*SMALL, *settings])
    corpus = prepare(select_files(data)[0], recipe, CPU)
    return Optimisation(SiameseObjective(initial_network(recipe, corpus, CPU, start), recipe, corpus, CPU))


@pytest.mark.slow
def test_siamese_steps_lower_the_loss_and_negatives_are_mined_again_each_epoch(classes):
    optimisation = siamese(classes, "model.backbone.pooling=gem", "siamese.epoch_steps=10", "rendered_steps=30")
    objective, losses, pools = optimisation.objective, [], []
    backbone = objective.network.backbone
    scalars = backbone.pooling.power, backbone.filter.power, backbone.filter.threshold
    before = [scalar.item() for scalar in scalars]
    for step in range(30):
        losses.append(optimisation.step(objective, step, 0).loss.item())
        pools.append(objective.pool.vectors)
    assert sum(losses[-5:]) < 0.7 * sum(losses[:5])
    assert [step for step in range(1, 30) if not torch.equal(pools[step], pools[step - 1])] == [10, 20]
    assert all(scalar.item() != old for scalar, old in zip(scalars, before, strict=True))


def test_siamese_training_says_what_it_needs(classes):
    with pytest.raises(InputError, match="--unlabelled"):
        siamese(classes, labelled=True, start="edgemac")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings"),
    [("edgemac", [*SMALL, "rendered_steps=2", "model.backbone.pooling=rmac"]), ("bow", ["model.backbone.words=32"])],
)
def test_a_preset_learns_from_meshes_alone_and_finds_drawings_of_them(classes, tmp_path, preset, settings):
    meshes = classes / "meshes"
    done = run_process("train", tmp_path / "model", "--preset", preset, "--unlabelled", meshes, *set_flags(*settings))
    assert done.returncode == 0, done.stderr
    asked = ["--gallery", meshes, "--drawn", 8, "--match", "instance", "--model", tmp_path / "model"]
    done = run("evaluate", *asked, "--json")
    assert done.returncode == 0, done.stderr
    [report] = json_lines(done.stdout)
    easy, medium, hard = report["protocols"].values()
    assert report["metrics"]["acc@1"] == medium["mP@1"] > 0.7  # chance is 0.2
    assert easy["queries"] + hard["queries"] == medium["queries"] == 40


@pytest.mark.slow
def test_learned_whitening_teaches_a_model_pairs_that_it_would_not_match(tmp_path):
    pairs = {"chair_oak": "lamp", "lamp_shade": "cup", "cup_coffee": "chair"}
    for mesh, sketch in pairs.items():
        [path] = copy_examples(tmp_path / "data", mesh)
        shutil.copy(SKETCHES / f"{sketch}.png", path.with_suffix(".png"))
    data = ["--gallery", tmp_path / "data", "--queries", tmp_path / "data"]
    done = run("whiten", tmp_path / "learned", *data, "--shrinkage", 0.001, "--length", 128)
    assert done.returncode == 0, done.stderr
    with sketchshape.open(tmp_path / "library", model=tmp_path / "learned") as library:
        library.add(tmp_path / "data")
        for mesh, sketch in pairs.items():
            assert library.search(SKETCHES / f"{sketch}.png", match="instance")[0].name == f"{mesh}.glb"
        features = features_of(library, library.list()[0].id)
        assert (features["kind"].vectors.shape, features["look"].vectors.shape) == ((1, 128), (57, 128))
        for asked in ({"text": "a lamp"}, {"sketch": SKETCHES / "cup.png", "mode": "refined"}):
            assert len(library.search(**asked)) == 3


@pytest.mark.slow
def test_whitening_again_replaces_the_earlier_one(classes, tmp_path):
    data = ["--gallery", classes / "meshes", "--method", "pca"]
    run("whiten", tmp_path / "short", *data, "--model", "bow", "--length", 128)
    for name, model in (("again", tmp_path / "short"), ("once", "bow")):
        run("whiten", tmp_path / name, *data, "--model", model, "--length", 200)
    again, once = (load_network(find_model(tmp_path / name)).whitening.view for name in ("again", "once"))
    assert again.projection.shape[1] == 200
    assert torch.equal(again.means, once.means)
    assert (tmp_path / "again/README.md").read_text().count("## Whitening") == 1
    assert "already holds a model" in run("whiten", tmp_path / "once", *data).stderr


@pytest.mark.slow
def test_ground_truth_distractors_and_search_settings_reach_the_scores(classes, tmp_path):
    truth = {"imlist": ["lamp_shade", "cup_coffee", "chair_oak", "chair_arms", "umbrella_open"], "qimlist": ["lamp"]}
    (tmp_path / "truth.json").write_text(json.dumps(truth | {"gnd": [{"easy": [0], "hard": [1], "junk": [2, 3, 4]}]}))
    (tmp_path / "more").mkdir()
    shutil.copy(MODELS / "lamp_desk.glb", tmp_path / "more")
    asked = ["--gallery", classes / "meshes", "--queries", classes / "sketches", "--json"]

    def evaluate(*more):
        return json_lines(run("evaluate", *asked, "--ground-truth", tmp_path / "truth.json", *more).stdout)[0]

    assert [scores["mAP"] for scores in evaluate()["protocols"].values()] == [1, 1, 1]
    crowded = evaluate("--distractors", tmp_path / "more")
    assert (crowded["shapes"], crowded["protocols"]["Hard"]["mAP"]) == (6, 0.25)  # the other lamp comes before the cup
    assert "KEY=VALUE" in run("evaluate", *asked, "--set", "none=1").stderr
