"""The example files, and small meshes and models made from them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from sketchshape.geometry.files import parse_mesh, read_mesh_file
from sketchshape.geometry.mesh import normalise
from sketchshape.models.folder import SHIPPED

ROOT = Path(__file__).parents[1]
MODELS, SKETCHES = ROOT / "examples/models", ROOT / "examples/sketches"
COMMAND = [sys.executable, "-m", "sketchshape_services.cli.main"]


def example_mesh(name):
    return normalise(parse_mesh(read_mesh_file(MODELS / f"{name}.glb")))


def copy_examples(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(MODELS / f"{name}.glb", folder)) for name in names]


def write_wedge(path, height=1.0):
    """A four-triangle mesh, whose shape differs with `height`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"v 0 0 0\nv 2 0 0\nv 0 {height} 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n")
    return path


def write_quick_model(folder, azimuths=(30, 120), **sections):
    """The untrained model with only a few line views, for tests that add many shapes."""
    shutil.copytree(SHIPPED / "untrained", folder)
    config = json.loads((folder / "config.json").read_text()) | sections
    config["views"] = [{"azimuth": azimuth, "elevation": 20, "style": "lines"} for azimuth in azimuths]
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def run(*arguments, **options):
    """The command line, in a process of its own."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


# The paper preset at a size that takes a step in a tenth of a second.
SMALL_PAPER = [
    *("model.backbone.size=64", "model.backbone.thinning=8", "decoded_size=32", "decoder_width=32"),
    *("model.viewer.cameras=2", "model.viewer.layers=[16,16]", "model.viewer.head_sizes=[16]"),
    *("model.viewer.points=64", "model.viewer.edge_sizes=[8,8]", "model.viewer.surface_size=16"),
    "learning_rate=0.003",
]
