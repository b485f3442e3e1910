"""The example files, and small meshes and models made from them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from sketchshape.api.commands import Remove
from sketchshape.api.filters import Lookup
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import parse_mesh
from sketchshape.geometry.mesh import normalise
from sketchshape.models.folder import SHIPPED
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import mesh_renderer

ROOT = Path(__file__).parents[1]
MODELS, SKETCHES = ROOT / "examples/models", ROOT / "examples/sketches"
# The paper's model at a toy size, for tests in which the model is not what is tested. It reads no words.
TINY_MODEL = ROOT / "tests/released/format1/model"
TWO_AZIMUTHS = {200, 250}
RENDERER = mesh_renderer(Appearance(), "numba")


def empty(library):
    """Of its trash too, and of the notes that keep files out of a sync."""
    library._carry_out([Remove(entry.id, for_good=True) for entry in library.list()])
    for _ in ("the trash", "the notes that it leaves"):
        library._carry_out(
            [Remove(each.entry.id, item=each.place) for each in library._records(Lookup(shelf="anywhere"))]
        )
    return library


def features_of(library, entry_id):
    """By channel, in an embedded library."""
    catalog = library.engine.catalog
    return catalog.features(catalog.generation(), catalog.find(entry_id))


def one_quick(first, *others):
    """Cases for `parametrize`, of which all but the first are left to `make test-slow`."""
    values = (case if isinstance(case, tuple) else (case,) for case in others)
    return [first, *(pytest.param(*each, marks=pytest.mark.slow) for each in values)]


def example_mesh(name):
    return normalise(parse_mesh(read_mesh_file(MODELS / f"{name}.glb")))


def example_view(name, azimuth, elevation, style="shaded"):
    return Image.fromarray(RENDERER.pictures(example_mesh(name), np.array([[azimuth, elevation]]), style, 256)[0])


def copy_examples(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(MODELS / f"{name}.glb", folder)) for name in names]


def write_wedge(path, height=1.0):
    """A four-triangle mesh, whose shape differs with `height`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"v 0 0 0\nv 2 0 0\nv 0 {height} 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n")
    return path


def wedges(folder, count):
    return [write_wedge(folder / f"{n:03}.obj", height=1 + n / 8) for n in range(count)]


def write_model(folder, base=TINY_MODEL, **sections):
    """A copy of a model's folder, with some sections of its config replaced."""
    shutil.copytree(base, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text()) | sections
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def write_unwhitened_model(folder):
    """The tiny model as the paper has it. Its whitening, fitted to a few pairs, magnifies every rounding."""
    file = write_model(folder, whitening=None) / "weights.safetensors"
    weights = safetensors.numpy.load_file(file)
    safetensors.numpy.save_file({name: each for name, each in weights.items() if "whitening" not in name}, file)
    return folder


def write_two_view_model(folder, **sections):
    """The untrained model with only the line views at `TWO_AZIMUTHS`, which the tiny model lacks. It has no viewer."""
    views = [{"azimuth": azimuth, "elevation": 20, "style": "lines"} for azimuth in sorted(TWO_AZIMUTHS)]
    return write_model(folder, SHIPPED / "untrained", views=views, **sections)


# The paper preset at a size that takes a step in a tenth of a second.
SMALL_PAPER = [
    *("model.backbone.size=64", "model.backbone.thinning=8", "decoded_size=32", "decoder_width=32"),
    *("model.viewer.cameras=2", "model.viewer.layers=[16,16]", "model.viewer.head_sizes=[16]"),
    *("model.viewer.points=64", "model.viewer.edge_sizes=[8,8]", "model.viewer.surface_size=16"),
    "learning_rate=0.003",
]
