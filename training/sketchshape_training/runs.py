"""A whole training run, from folders of files to a model folder. `sketchshape train` only calls `train`."""

import copy
import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sketchshape.api.options import Runtime
from sketchshape.api.results import Progress
from sketchshape.models.folder import CONFIG, Model, check_is_free, find_model, save_model
from sketchshape.models.network import load_network
from sketchshape.system.local_ray import isolated_ray
from sketchshape_training.card import kept_look, model_card
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, TrainingFiles, select_files
from sketchshape_training.data.vocabulary import as_word, read_words
from sketchshape_training.fitting import fit_to_edge_backbone, is_fitted
from sketchshape_training.initial import initial_network, with_vocabulary
from sketchshape_training.joining.assembling import with_look_of
from sketchshape_training.outline import pull_back
from sketchshape_training.recipes import Recipe

if TYPE_CHECKING:
    from sketchshape_training.worker import Event

log = logging.getLogger("sketchshape")


@dataclass(frozen=True)
class Cluster:
    """Where the steps run."""

    workers: int = 1
    address: str | None = None  # of a Ray cluster to join; without one, Ray runs on this machine alone
    checkpoints: str | None = None  # a folder or an s3:// address; by default in the model's folder
    resume: bool = False


def train(
    out: Path,
    recipe: Recipe,
    data: TrainingData,
    *,
    init: str | None = None,
    cluster: Cluster | None = None,
    runtime: Runtime | None = None,
    preparing: Progress | None = None,
    on_event: Callable[["Event"], None] | None = None,
) -> list[str]:
    """Write a model folder. Returns a digest of each worker's last weights, or none if the recipe takes no steps.

    `init` is a model or a safetensors file to start from. `preparing` hears of the data, and `on_event` of the steps.
    """
    cluster, runtime = cluster or Cluster(), runtime or Runtime()
    if not (cluster.resume and (out / CONFIG).exists()):
        check_is_free(out)
    files, recipe = _select(data, recipe, init)
    checkpoints = cluster.checkpoints or str(out / "checkpoints")
    if "://" not in checkpoints:
        checkpoints = str(Path(checkpoints).absolute())

    digests: list[str] = []
    with isolated_ray() if recipe.steps and not cluster.address else nullcontext():
        if recipe.steps:
            from sketchshape_training.distributed import claim_checkpoints, connect, fit  # which imports Ray

            claim_checkpoints(checkpoints, cluster.resume, recipe)  # first, as preparing can take an hour
        corpus = prepare(files, recipe, runtime, preparing)
        network = initial_network(recipe, corpus, runtime, init)
        if recipe.outline and not is_fitted(network):
            fit_to_edge_backbone(network, corpus, recipe, runtime, grid=True)
        if recipe.steps:
            before = copy.deepcopy(network.state_dict())
            with connect(cluster.address):
                digests = fit(network, recipe, corpus, runtime, cluster.workers, checkpoints, out / "logs", on_event)
            if recipe.outline:
                pull_back(network, before, recipe.outline.kept)
    if recipe.model.takes_photos:
        fit_to_edge_backbone(network, corpus, recipe, runtime, grid=not (recipe.outline or recipe.pages))
    card = model_card(recipe, corpus)
    if first := _look_to_keep(init, recipe, files):
        network, card = with_look_of(network, load_network(first)), card + kept_look(first.config)
    save_model(out, network.config, network.encode_weights(), card)
    return digests


def _look_to_keep(init: str | None, recipe: Recipe, files: TrainingFiles) -> Model | None:
    """A run trains one backbone. If it starts from a model with two, the result keeps that model's second."""
    if not init or Path(init).is_file() or not recipe.model.has_vocabulary:
        return None
    if not (first := find_model(init)).config.look:
        return None
    if files.paired or recipe.model.rendering != first.config.rendering:
        log.info("Pairs, or another rendering, do not suit the outline network of %s, so it is left out", init)
        return None
    return first


def _select(data: TrainingData, recipe: Recipe, init: str | None) -> tuple[TrainingFiles, Recipe]:
    """The files, and the recipe with the vocabulary that they lead to."""
    files, held_out = select_files(data)
    held_words = set(map(as_word, held_out))
    more_words = [*sorted(held_words), *(read_words(data.words) if data.words else [])]
    labels = [] if files.paired else sorted({item.label for item in (*files.sketches, *files.shapes)})
    return files, with_vocabulary(recipe, labels, more_words, init, held_words if data.hold_out_words else set())
