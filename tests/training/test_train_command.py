"""`sketchshape train` on real Ray Train, with checkpoints in real MinIO."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sketchshape
from tests.commands import COMMAND, json_lines, run_process, set_flags
from tests.samples import SKETCHES, SMALL_PAPER, TINY_MODEL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(classes, stores, tmp_path_factory):
    """A run of two workers, one of which is killed after the second checkpoint."""
    out = tmp_path_factory.mktemp("run") / "model"
    variables = {"AWS_ACCESS_KEY_ID": stores["S3_ACCESS_KEY"], "AWS_SECRET_ACCESS_KEY": stores["S3_SECRET_KEY"]}
    place = f"s3://runs/a?endpoint_override={stores['S3_URL']}&region=us-east-1&allow_bucket_creation=true"
    arguments = ["train", out, "--preset", "paper", "--sketches", classes / "sketches", "--shapes", classes / "meshes"]
    arguments += ["--checkpoints", place, "--json", *set_flags(*SMALL_PAPER, "checkpoint_every=10")]
    command = [*COMMAND, *arguments, "--workers", "2", *set_flags("rendered_steps=50")]
    environment, lines = os.environ | variables | {"SKETCHSHAPE_DEVICE": "cpu"}, []
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        for line in map(json.loads, process.stdout):
            lines.append(line)
            if len(lines) == 3:
                os.kill(line["process"], signal.SIGKILL)
    assert process.returncode == 0
    return out, lines, lambda *more: run_process(*arguments, *more, env=environment)


def test_two_workers_end_with_equal_weights_and_a_falling_loss(trained):
    _, (*events, summary), _ = trained
    first, second = summary["weight_digests"]
    assert first == second
    assert events[-1]["losses"]["total"] < 0.7 * events[0]["losses"]["total"]


def test_a_killed_worker_is_replaced_and_goes_on_from_a_checkpoint(trained):
    _, (*events, _), _ = trained
    later = [event["step"] for event in events if event["process"] != events[0]["process"]]
    assert later[0] >= 30
    assert later[-1] == 50


def test_the_logs_hold_losses_and_predicted_views(trained):
    logs = EventAccumulator(str(trained[0] / "logs")).Reload()
    assert {"loss/total", "loss/view", "loss/kl"} <= set(logs.Tags()["scalars"])
    assert logs.Images("sketches and predicted views")[0].width == 3 * 64


def test_a_library_moves_to_the_trained_model_and_searches_in_both_modes(trained, classes, tmp_path):
    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as library:
        library.add(classes / "meshes")
        library.reindex(trained[0])
        for mode in ("fast", "refined"):
            assert len(library.search(SKETCHES / "chair.png", mode=mode, match="instance")) == 5


def test_resuming_is_explicit_and_keeps_to_the_same_settings(trained):
    out, _, again = trained
    assert "already holds a model" in again().stderr
    shutil.rmtree(out)
    assert "--resume" in again().stderr
    assert "other settings" in again("--resume", "--seed", "1").stderr
    *events, _ = json_lines(again("--resume", *set_flags("rendered_steps=52")).stdout)
    assert [event["step"] for event in events] == [52]


def test_sketch_mesh_pairs_train_the_default_preset(classes, tmp_path):
    for kind, mesh in {"chair": "chair_oak", "lamp": "lamp_shade", "cup": "cup_coffee"}.items():
        shutil.copy(classes / "meshes" / kind / f"{mesh}.glb", tmp_path)
        shutil.copy(SKETCHES / f"{kind}.png", tmp_path / f"{mesh}.png")
    (tmp_path / "words.txt").write_text("chair\r\nlamp\r\ncup\r\n")
    data = ["--sketches", tmp_path, "--shapes", tmp_path, "--match", "instance", "--words", tmp_path / "words.txt"]
    done = run_process("train", tmp_path / "out", *data, "--json", *set_flags("cached_steps=20", "rendered_steps=0"))
    first, last, _ = json_lines(done.stdout)
    assert last["losses"]["instance"] < 0.5  # chance among three shapes is 1.1
    assert last["losses"]["total"] < first["losses"]["total"]
    assert json.loads((tmp_path / "out/config.json").read_text())["heads"]["words"] == ["chair", "lamp", "cup"]
