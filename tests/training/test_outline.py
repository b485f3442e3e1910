"""Training an outline network, and joining it to a kind model."""

import numpy as np
import pytest
import torch

import sketchshape
from sketchshape import Runtime
from sketchshape.models.backbones.frozen import load_frozen_backbone
from sketchshape.models.backbones.siglip.student import Corrections
from sketchshape.models.folder import find_model
from sketchshape.models.heads.latent import SKETCH
from sketchshape.models.network import load_network
from sketchshape.sketches.reading import read_sketch
from sketchshape_training.data.pairs import Subjects
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, select_files
from sketchshape_training.initial import initial_network
from sketchshape_training.joining.assembling import assemble
from sketchshape_training.joining.distilling import distilled
from sketchshape_training.losses import info_nce
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.outline import OutlineObjective
from sketchshape_training.recipes import make_recipe
from tests.commands import run, run_process, set_flags
from tests.samples import SKETCHES, example_view

CPU = Runtime(device="cpu")
SMALL = "model.backbone.size=64", "outline.parts=16", "outline.sets=2", "outline.set_size=3"


class Here:
    """Takes a run's steps in this process. `test_loop` takes them on Ray."""

    runtime = CPU

    def fit(self, goal, network, recipe, data, name):
        optimisation = Optimisation(goal(network, recipe, data, CPU))
        for step in range(recipe.steps):
            optimisation.step(optimisation.objective, step, 0)


def test_a_pair_that_looks_the_same_is_no_negative():
    vectors, same = torch.eye(2)[[0, 0, 1]], torch.tensor([[1, 1, 0], [1, 1, 0], [0, 0, 1]]).bool()
    assert info_nce(vectors, vectors, same, 0.05) < 1e-6 < 0.4 < info_nce(vectors, vectors, ~same & same, 0.05)


def test_the_outline_network_learns_a_batch_and_goes_on_from_a_checkpoint_as_if_never_stopped(classes, tmp_path):
    recipe = make_recipe("outline", [*SMALL, "annealed=false"])
    corpus = prepare(select_files(TrainingData(unlabelled=[classes / "meshes"]))[0], recipe, CPU)
    subjects = Subjects(corpus.shapes.meshes, [(read_sketch(SKETCHES / "chair.png"), 0, np.array([30.0, 20, 0]))])
    first, second = (
        Optimisation(OutlineObjective(initial_network(recipe, corpus, CPU, "default"), recipe, subjects, CPU))
        for _ in range(2)
    )

    def losses(optimisation):
        return [optimisation.step(optimisation.objective, 0, 0).loss.item() for _ in range(3)]

    before = losses(first)
    first.save(tmp_path, 3)
    assert second.restore(tmp_path) == 3
    after = losses(first)
    assert after[-1] < before[0] / 2
    assert losses(second) == pytest.approx(after, rel=1e-4)


@pytest.mark.slow
def test_a_student_comes_nearer_to_its_teacher_and_is_the_same_once_merged():
    network = assemble(*(load_network(find_model(name)) for name in ("classic", "default")))
    pictures = [read_sketch(SKETCHES / "chair.png")]
    backbone, inputs = network.config.backbone, network.config.as_input(pictures[0])[None]
    wanted = torch.tensor(load_frozen_backbone(backbone, backbone.size, CPU)(inputs))

    def likeness(student):
        with torch.no_grad():
            made = student(torch.tensor(inputs) / 255)
        return torch.cosine_similarity(*(network.heads.centred(each, SKETCH) for each in (made, wanted))).item()

    taught = distilled(network, pictures * 48, Here(), 1)
    size, rank = taught.config.student.size, taught.config.student.rank
    before = likeness(backbone.student(Corrections(size, rank), size, CPU))
    after = likeness(student := backbone.student(taught.student, size, CPU))
    student.merge()
    assert before + 0.1 < after == pytest.approx(likeness(student), abs=1e-3)
    assert taught.config.student.drawings == 48


@pytest.mark.slow
def test_a_trained_outline_network_joins_a_kind_model_and_the_two_search(classes, tmp_path):
    outline, joined, meshes = tmp_path / "outline", tmp_path / "joined", ["--unlabelled", classes / "meshes"]
    settings = set_flags(*SMALL, "rendered_steps=4", "checkpoint_every=2")
    run_process("train", outline, "--preset", "outline", "--init", "default", *meshes, *settings, check=True)
    sizes = set_flags("parts=8", "drawings=3")
    done = run_process(
        "join", joined, "--kind", "classic", "--look", outline, "--sketches", classes / "sketches", *meshes, *sizes
    )
    assert done.returncode == 0, done.stderr
    with sketchshape.open(tmp_path / "library", model=joined) as library:
        library.add(classes / "meshes")
        assert library.search(SKETCHES / "lamp.png")[0].name == "lamp/lamp_shade.glb"
        drawn = example_view("chair_arms", 40, 25, "lines")
        assert library.search(drawn, match="instance", mode="refined")[0].name == "chair/chair_arms.glb"


@pytest.mark.parametrize(
    ("kind", "look", "cause"), [("edgemac", "default", "vocabulary"), ("classic", "untrained", "must see edges")]
)
def test_models_that_cannot_be_joined_are_refused_by_their_cause(classes, tmp_path, kind, look, cause):
    data = "--sketches", classes / "sketches", "--unlabelled", classes / "meshes"
    refused = run("join", tmp_path / "model", "--kind", kind, "--look", look, *data)
    assert (refused.returncode, cause in " ".join(refused.stderr.split())) == (1, True)


@pytest.mark.slow
def test_training_the_defaults_kind_further_keeps_its_look(classes, tmp_path):
    data = ["--sketches", classes / "sketches", "--shapes", classes / "meshes"]
    done = run("train", tmp_path, "--init", "default", *data, *set_flags("cached_steps=0", "rendered_steps=0"))
    trained, shipped = load_network(find_model(tmp_path)), load_network(find_model("default"))
    assert trained.config.has_viewer, done.stderr
    torch.testing.assert_close(trained.look.state_dict(), shipped.look.state_dict())


@pytest.mark.slow
def test_whitening_the_default_shortens_both_backbones_vectors(classes, tmp_path):
    assert run("whiten", tmp_path / "short", "--gallery", classes / "meshes", "--length", 128).returncode == 0
    config = find_model(tmp_path / "short").config
    assert (config.semantic_size, config.view_size) == (128, 128)
    with sketchshape.open(tmp_path / "library", model=tmp_path / "short") as library:
        library.add(classes / "meshes")
        best = library.search(example_view("chair_arms", 25, 20, "lines"), match="instance", mode="refined")[0]
        assert (best.name, best.good) == ("chair/chair_arms.glb", None)
