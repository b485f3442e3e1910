"""Training from Python, on real Ray Train. The program has a process of its own, as Ray must not be imported first."""

import json
import subprocess
import sys

import pytest

import sketchshape
from sketchshape.models.folder import find_model
from sketchshape.models.network import load_network
from sketchshape_training.recipes import make_recipe
from sketchshape_training.runs import TrainingData, train
from tests.samples import SMALL_PAPER

PROGRAM = """
import json, os, sys
from pathlib import Path
from sketchshape_training.recipes import make_recipe
from sketchshape_training.runs import TrainingData, train

out, classes, *settings = sys.argv[1:]
data, home, losses = TrainingData([Path(classes, "sketches")], Path(classes, "meshes")), os.environ["HOME"], []
digests = train(Path(out), make_recipe("paper", settings), data, on_event=lambda e: losses.append(e.losses["total"]))
print(json.dumps({"digests": digests, "losses": losses, "home_is_back": os.environ["HOME"] == home}))
"""


def test_a_program_trains_a_model_and_hears_of_its_steps(classes, tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "model", classes, *SMALL_PAPER, "rendered_steps=20"]
    report = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert (len(report["digests"]), report["home_is_back"]) == (1, True)
    assert report["losses"][-1] < report["losses"][0]
    assert load_network(find_model(tmp_path / "model")).viewer.config.cameras == 2
    with pytest.raises(sketchshape.InputError, match="already holds a model"):
        train(tmp_path / "model", make_recipe("paper", SMALL_PAPER), TrainingData(shapes=classes / "meshes"))
