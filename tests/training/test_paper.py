"""The paper's experiments, on a cut-down copy of SHREC's layout."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import sketchshape
from sketchshape import Runtime
from sketchshape.geometry.mesh import decode_mesh, sample_surface
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape.sketches.reading import read_sketch
from sketchshape.stages.local import LocalViewpointPredictor
from sketchshape_training.data.corpus import Shapes
from sketchshape_training.paper.plans import PLANS, PUBLISHED
from sketchshape_training.paper.runs import similarities
from sketchshape_training.paper.tables import interval
from sketchshape_training.recipes import make_recipe
from tests.benchmarks.gradients import descend
from tests.commands import set_flags
from tests.ray_node import ray_node
from tests.samples import ROOT, SKETCHES, SMALL_PAPER, example_mesh, write_unwhitened_model

KINDS = {"chair": ("chair_oak", "chair_arms"), "lamp": ("lamp_shade",), "cup": ("cup_coffee",)}
SMALL = [*SMALL_PAPER, "rendered_steps=2", "rendered_classes=2", "pairs=2", "model.viewer.layers=[8,8,8]"]


@pytest.fixture
def download(tmp_path):
    """The options that name its parts."""
    lines, numbers = ["PSB 1", f"{len(KINDS)} 4"], iter(range(4))
    (tmp_path / "models").mkdir()
    for kind, names in KINDS.items():
        lines += [f"{kind} 0 {len(names)}"]
        for mesh, number in zip(map(example_mesh, names), numbers, strict=False):
            rows = [*mesh.vertices.tolist(), *([3, *face] for face in mesh.faces.tolist())]
            text = "\n".join(" ".join(map(str, row)) for row in rows)
            (tmp_path / f"models/m{number}.off").write_text(f"OFF\n{len(mesh.vertices)} {len(mesh.faces)} 0\n{text}\n")
            lines += [str(number)]
        for split in ("train", "test"):
            (tmp_path / "sketches" / kind / split).mkdir(parents=True)
            shutil.copy(SKETCHES / f"{kind}.png", tmp_path / "sketches" / kind / split / "1.png")
    (tmp_path / "classes.cla").write_text("\n".join(lines))
    return {"models": tmp_path / "models", "classes": tmp_path / "classes.cla", "sketches": tmp_path / "sketches"}


@pytest.mark.slow
def test_an_experiment_prints_each_gain_with_its_interval_and_trains_nothing_twice(download, tmp_path):
    program = (
        "import sys; from sketchshape_training.paper import __main__ as experiment;"
        "experiment.PLANS['small'] = experiment.PLANS['small'][3:5]; experiment.main(experiment.parse(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", program, "small", "--preset=paper", "--seeds=2", "--at-once=2", "--rounding=15"]
    command += [f"--out={tmp_path}/out", *set_flags(*SMALL), *(f"--{name}={path}" for name, path in download.items())]
    printed = subprocess.check_output(command, text=True)
    [gain] = [line for line in printed.splitlines() if line.startswith("| the view")]
    assert "1 predicted by search, turned" in gain and " to " in gain
    made = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}
    assert subprocess.check_output(command, text=True) == printed
    assert made == {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}


@pytest.mark.slow
def test_gradients_through_a_frozen_encoder_lead_a_near_camera_to_the_best_view_if_the_lines_are_blurred():
    _, off = descend([example_mesh(name) for names in KINDS.values() for name in names], 2, [8, 12])
    assert np.median(off) < 4


def test_the_interval_is_students():
    assert interval([1, 2, 3]) == "-0.5 to +4.5"


def test_every_variant_is_a_recipe_of_its_own():
    for plan in PLANS.values():
        recipes = [make_recipe("paper-full", variant.settings((1024, 512, 512))) for variant in plan]
        assert len({(repr(recipe), variant.turned) for recipe, variant in zip(recipes, plan, strict=True)}) == len(plan)


def test_a_setting_may_change_a_default_of_a_section_that_an_earlier_one_replaced():
    backbone = make_recipe("paper-full", ['model.backbone={"kind":"resnet"}', "model.backbone.size=64"]).model.backbone
    assert (backbone.kind, backbone.size) == ("resnet", 64)


@pytest.mark.slow
def test_the_protocol_scores_as_refined_mode_does(download, tmp_path, monkeypatch):
    """Both round their cameras, as a library's surfaces have 16 bits and this model notices a single pixel."""
    real = LocalViewpointPredictor.predict
    monkeypatch.setattr(LocalViewpointPredictor, "predict", lambda *given: (real(*given) / 15).round() * 15)
    model, sketch = write_unwhitened_model(tmp_path / "model"), SKETCHES / "chair.png"
    library = sketchshape.open(tmp_path / "library", model=model)
    library.add(download["models"], up="y")
    hits, catalog = library.search(sketch, match="category", mode="refined"), library.engine.catalog
    meshes = [decode_mesh(catalog.normal_form(catalog.find(hit.id).shape)) for hit in hits]
    network = load_network(find_model(model))
    points = np.stack([sample_surface(mesh, network.config.viewer.points) for mesh in meshes])
    pictures, runtime = network.config.as_input(read_sketch(sketch))[None], Runtime("cpu", precision="fp32")
    [scores] = similarities(network, pictures, Shapes(meshes, None, points, None, None), runtime, 15)
    assert scores == pytest.approx([hit.score for hit in hits], abs=0.002) and np.ptp(scores) > 0.01


@pytest.mark.slow
def test_the_make_target_runs_every_table_on_a_cluster(download, isolated_environment, tmp_path):
    more = " ".join(["--device cpu --seeds 1", *(f"--set '{setting}'" for setting in SMALL)])
    places = [f"{name.upper()}={path}" for name, path in download.items()]
    with ray_node(isolated_environment) as head:
        command = [
            "make",
            "--silent",
            "--old-file=install",
            "paper",
            *places,
            f"RUNS={tmp_path}",
            f"RAY={head.address}",
            f"PAPER={more}",
        ]
        printed = subprocess.check_output(command, cwd=ROOT, env=isolated_environment, text=True)
    assert printed.count("| ours |") == printed.count("| the paper |") == len(PUBLISHED["shrec13"])
    assert "| the viewer | 12 predicted |" in printed and "| +4.2 |" in printed
