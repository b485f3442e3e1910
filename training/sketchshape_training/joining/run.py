"""A whole join, from two models and folders of files to a model folder. `sketchshape join` only calls `join`."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from sketchshape.api.errors import InputError
from sketchshape.api.options import COLOUR
from sketchshape.api.results import Progress
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.files import read_mesh_file
from sketchshape.models.config import GOOD_BY_WORDS, LookViewerConfig, ModelConfig
from sketchshape.models.folder import find_model, save_model
from sketchshape.models.network import Network, load_network
from sketchshape.sketches.normal import Picture
from sketchshape_training.card import card
from sketchshape_training.data.folders import find_shapes, find_sketches
from sketchshape_training.data.parts import generate_part
from sketchshape_training.data.preparation import load_upright
from sketchshape_training.joining.assembling import as_model, assemble
from sketchshape_training.joining.blend import fit_blend, good_look, tasks
from sketchshape_training.joining.distilling import distilled, some_of_each
from sketchshape_training.joining.examples import Amounts, Examples, imitations, make_examples
from sketchshape_training.joining.viewer import BATCH, SCHEDULE, ViewerObjective, viewer_data
from sketchshape_training.trainer import Trainer

FIRST_PART = 1_000_000  # a seed beyond those that training uses
# docs/results.md says how these were chosen.
GOOD_WITH_LOOK = {"kind": 0.56, "look_share": 0.5, "lead": 0.09, "least_look": 0.45}

log = logging.getLogger("sketchshape")


def join(
    trainer: Trainer,
    kind: str,
    look: str,
    sketches: Sequence[Path],
    unlabelled: Sequence[Path],
    up: Axis | None,
    amounts: Amounts,
    progress: Progress,
) -> None:
    """Write a model folder, whose name is the model's. `kind` and `look` are models, and neither is changed."""
    first = find_model(kind), find_model(look)
    network = assemble(*map(load_network, first))
    trainer.claim(amounts, *first)
    doodles = [sketch for folder in sketches for sketch in find_sketches(folder, split="validation")]
    meshes = list(islice(_shuffled_meshes(unlabelled, up), amounts.shapes))
    meshes += [generate_part(FIRST_PART + number) for number in range(amounts.parts)]
    if len(meshes) < 2:
        raise InputError("a blend is fitted on two meshes or more; give more with --unlabelled")
    if amounts.distilled_doodles or amounts.distilled_imitations:
        network = distilled(network, _lessons(network, sketches, meshes, amounts), trainer, amounts.checkpoint_every)
    examples = make_examples(as_model(network), meshes, doodles, amounts, trainer.runtime, progress)
    network = fitted(network, examples, amounts, trainer)
    save_model(trainer.out, network.config, network.encode_weights(), _card(network.config, examples, amounts))


def fitted(network: Network, examples: Examples, amounts: Amounts, trainer: Trainer) -> Network:
    """With a viewpoint predictor, a blend and a rule for good matches."""
    config, poses, all_tasks = network.config, network.config.poses, tasks(examples, network.config)
    assert config.look
    good = GOOD_BY_WORDS.model_copy(update=GOOD_WITH_LOOK | {"look": good_look(all_tasks[0])})
    search = config.search.model_copy(update={"blend": fit_blend(all_tasks, config.search.blend), "good": good})
    look = config.look.model_copy(update={"viewer": (viewer := LookViewerConfig())})
    torch.manual_seed(0)
    whole = network.altered(name=trainer.out.resolve().name, look=look, search=search)
    assert whole.look_viewer
    likeness = np.einsum("sdte,sve->sdtv", examples.drawn_views, examples.views, optimize=True)
    of_each_drawing = examples.drawn_views[:, :, 0], likeness[:, :, poses.turn, poses.view], examples.drawn_axes
    data = viewer_data(viewer.cameras, poses, *map(np.concatenate, of_each_drawing))
    steps = math.ceil(amounts.viewer_passes * len(data[0]) / BATCH)
    recipe = SCHEDULE.model_copy(update={"cached_steps": steps, "checkpoint_every": amounts.checkpoint_every})
    trainer.fit(ViewerObjective, whole.look_viewer, recipe, data, "viewer")
    return whole


def _lessons(network: Network, folders: Sequence[Path], meshes: Sequence[Mesh], amounts: Amounts) -> list[Picture]:
    """For a student. They are other drawings than the blend is fitted on."""
    seen, model = network.config.student.drawings if network.config.student else 0, as_model(network)
    sketches = [sketch for folder in folders for sketch in find_sketches(folder, split="train")]
    pictures = some_of_each(sketches, amounts.distilled_doodles, seen)
    for number in range(amounts.distilled_imitations):
        drawings = imitations(meshes[-number % len(meshes)], len(meshes) + seen + number, model)
        pictures.append(next(islice(drawings, int(number % 3 == 2), None))[0])  # every third is a careful one
    return pictures


def _shuffled_meshes(folders: Sequence[Path], up: Axis | None) -> Iterator[Mesh]:
    paths = [shape.path for folder in folders for shape in find_shapes(folder)]
    for number in np.random.default_rng(0).permutation(len(paths)):
        try:
            yield load_upright(read_mesh_file(paths[number]), up)
        except InputError as error:
            log.warning("left out %s", error)


def _card(model: ModelConfig, examples: Examples, amounts: Amounts) -> str:
    assert model.look and model.look.viewer
    shapes, drawings = examples.drawn_views.shape[:2]
    rows = {
        "Licence": model.licence,
        "Kind": f"{model.backbone.summary}, with {model.heads.kind} heads; {len(model.angles('shaded'))} shaded views",
        "Look": f"{model.look.backbone.summary}; {len(model.angles('lines'))} line views",
        "Viewpoint predictor": f"{model.look.viewer.cameras} cameras, from {shapes * drawings:,} imitation sketches",
        "Blend": f"Fitted on {shapes:,} meshes, of which {amounts.parts:,} are generated parts, with an imitation "
        f"sketch of each and {len(examples.doodle_word):,} validation sketches",
    }
    if COLOUR in model.channels:
        rows["Colour"] = "The kind backbone on one painted view, and a palette of 11 names; nothing is learned"
    if model.reader:
        rows["Page reader"] = (
            f"A U-Net at {model.reader.size} px, which learned only from pages that a program composed"
        )
    if student := model.student:
        rows["Student"] = (
            f"The kind backbone at {student.size} px for sketches, corrected on {student.drawings:,} drawings"
        )
    return card(model, rows, amounts.model_dump_json(indent=2))
