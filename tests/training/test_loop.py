"""Every shipped network on the one loop: two workers on two Ray nodes, of which one is killed. And `make models`."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import sketchshape
from sketchshape.models.folder import find_model
from tests.commands import COMMAND, set_flags
from tests.ray_node import ray_node
from tests.samples import ROOT, SKETCHES

pytestmark = pytest.mark.slow

SHORT = "rendered_steps=6", "checkpoint_every=2"
OUTLINE = "model.backbone.size=64", "outline.parts=16", "outline.sets=2", "outline.set_size=3"
TUPLES = "siamese.tuples=2", "siamese.pool=8", "siamese.epoch_steps=2", "model.backbone.size=64"
JOIN = "parts=2", "drawings=2", "checkpoint_every=2"
NETWORKS = {
    "heads": ["train", "--init=classic", *set_flags("cached_steps=5", "rendered_steps=1", "checkpoint_every=2")],
    "outline": ["train", "--preset=outline", "--init=default", *set_flags(*SHORT, *OUTLINE)],
    "reader": ["train", "--preset=reader", "--init=default", *set_flags(*SHORT, "pages.squares=2")],
    "edgemac": ["train", "--preset=edgemac", "--init=edgemac", *set_flags(*SHORT, *TUPLES)],
    "student": ["join", *set_flags(*JOIN, "distilled_imitations=50", "viewer_passes=1")],
    "viewer": ["join", *set_flags(*JOIN, "viewer_passes=60")],
}
UPRIGHT = """
import json, sys, numpy as np, safetensors.torch
from pathlib import Path
from sketchshape_training import upright
from sketchshape_training.trainer import Cluster, Trainer

out, address = Path(sys.argv[1]), sys.argv[-1]
tell = lambda event: print(json.dumps({"step": event.steps_done, "process": event.process}), flush=True)
recipe = upright.SCHEDULE.model_copy(update={"cached_steps": 8, "checkpoint_every": 2})
cues = np.random.default_rng(0).random((20, 6, 5), np.float32)
weights = upright.fit(cues, recipe, trainer := Trainer(out, Cluster(2, address), on_event=tell))
safetensors.torch.save_file(weights, out / "weights.safetensors")
print(json.dumps({"weight_digests": trainer.digests}))
"""


@pytest.mark.parametrize("name", [*NETWORKS, "upright"])
def test_a_network_that_loses_a_worker_ends_with_the_same_weights(name, classes, isolated_environment, tmp_path):
    def train(out, address, kill):
        command = [sys.executable, "-c", UPRIGHT, out]
        if name in NETWORKS:
            data = "--sketches", classes / "sketches", "--unlabelled", classes / "meshes"
            command = [*COMMAND, NETWORKS[name][0], out, *NETWORKS[name][1:], *data, "--json", "--workers=2"]
        lines, environment = [], isolated_environment | {"SKETCHSHAPE_DEVICE": "cpu"}
        with subprocess.Popen([*command, "--address", address], stdout=subprocess.PIPE, env=environment) as process:
            for line in (json.loads(line) for line in process.stdout if line.startswith(b"{")):
                if kill and not lines:
                    os.kill(line["process"], signal.SIGKILL)
                lines.append(line)
        *events, summary = lines
        assert process.returncode == 0 and len(summary["weight_digests"]) == 2
        return len({event["process"] for event in events}), (out / "weights.safetensors").read_bytes()

    # Each node has one CPU, and so one worker.
    with ray_node(isolated_environment) as head, ray_node(isolated_environment, head.address):
        processes, weights = train(tmp_path / "straight", head.address, kill=False)
        more_processes, resumed = train(tmp_path / "killed", head.address, kill=True)
    assert more_processes == processes + 1
    assert resumed == weights


def test_make_models_makes_a_default_that_searches(classes, tmp_path):
    for name in ("kenney", "sweethome3d", "quaternius"):
        shutil.copytree(classes / "meshes", tmp_path / name)
    shutil.copytree(SKETCHES, tmp_path / "quickdraw")
    (tmp_path / "wordnet").write_text("table\nzebra\n")
    command = ["make", "--old-file=install", "models", "TRIAL=1", f"DATA={tmp_path}", f"RUNS={tmp_path}/runs"]
    subprocess.run(command, cwd=ROOT, check=True)
    made, shipped = find_model(tmp_path / "runs/shipped/default").config, find_model("default").config
    assert (made.look, made.reader, made.views, made.channels) == (
        shipped.look, shipped.reader, shipped.views, shipped.channels
    )  # fmt: skip
    with sketchshape.open(tmp_path / "library", model=tmp_path / "runs/shipped/default") as library:
        library.add(classes / "meshes")
        assert made.student and len(library.search(SKETCHES / "chair.png", mode="refined")) == 5
