"""A whole training run, from folders of files to a model folder."""

import logging
from collections.abc import Callable
from pathlib import Path

from sketchshape.api.options import Runtime
from sketchshape.api.results import Progress
from sketchshape.models.folder import Model, find_model, save_model
from sketchshape.models.network import load_network
from sketchshape_training.card import kept_look, model_card
from sketchshape_training.data.pairs import Subjects
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingData, TrainingFiles, select_files
from sketchshape_training.data.vocabulary import as_word, read_words
from sketchshape_training.fitting import fit_to_edge_backbone, is_fitted
from sketchshape_training.heads import HeadsObjective
from sketchshape_training.initial import initial_network, with_vocabulary
from sketchshape_training.joining.assembling import with_look_of
from sketchshape_training.outline import train_outline
from sketchshape_training.reading import ReaderObjective
from sketchshape_training.recipes import Recipe
from sketchshape_training.siamese import SiameseObjective
from sketchshape_training.trainer import Cluster, Event, Trainer

log = logging.getLogger("sketchshape")


def train(
    out: Path,
    recipe: Recipe,
    data: TrainingData,
    *,
    init: str | None = None,
    cluster: Cluster | None = None,
    runtime: Runtime | None = None,
    preparing: Progress | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> list[str]:
    """Write a model folder. Returns a digest of each worker's last weights, or none if the recipe takes no steps.

    `init` is a model or a safetensors file to start from. `preparing` hears of the data, and `on_event` of the steps.
    """
    trainer = Trainer(out, cluster or Cluster(), runtime or Runtime(), on_event)
    train_with(trainer, recipe, data, init, preparing)
    return trainer.digests


def train_with(
    trainer: Trainer, recipe: Recipe, data: TrainingData, init: str | None, preparing: Progress | None
) -> None:
    runtime = trainer.runtime
    trainer.check_is_free()
    files, recipe = _select(data, recipe, init)
    first = find_model(init) if init and not Path(init).is_file() else None
    trainer.claim(recipe if recipe.steps else None, first)
    corpus = prepare(files, recipe, runtime, preparing)
    network = initial_network(recipe, corpus, runtime, init)
    if recipe.outline and not is_fitted(network):
        fit_to_edge_backbone(network, corpus, recipe, runtime, grid=True)
    if recipe.outline:
        train_outline(trainer, network, recipe, Subjects(corpus.shapes.meshes))
    elif recipe.steps:
        goal = SiameseObjective if recipe.siamese else ReaderObjective if recipe.pages else HeadsObjective
        trainer.fit(goal, network, recipe, corpus)
    if recipe.model.takes_photos:
        fit_to_edge_backbone(network, corpus, recipe, runtime, grid=not (recipe.outline or recipe.pages))
    card = model_card(recipe, corpus)
    if first and _keeps_look(first, recipe):
        network, card = with_look_of(network, load_network(first)), card + kept_look(first.config)
    save_model(trainer.out, network.config, network.encode_weights(), card)


def _keeps_look(first: Model, recipe: Recipe) -> bool:
    """A run trains one backbone. If it starts from a model with two, the result keeps that model's second."""
    if not (first.config.look and recipe.model.has_vocabulary):
        return False
    if recipe.model.rendering != first.config.rendering:
        log.info("Another rendering does not suit the outline network of %s, so it is left out", first.config.name)
        return False
    return True


def _select(data: TrainingData, recipe: Recipe, init: str | None) -> tuple[TrainingFiles, Recipe]:
    """The files, and the recipe with the vocabulary that they lead to."""
    files, held_out = select_files(data)
    held_words = set(map(as_word, held_out))
    more_words = [*sorted(held_words), *(read_words(data.words) if data.words else [])]
    labels = [] if files.paired else sorted({item.label for item in (*files.sketches, *files.shapes)})
    return files, with_vocabulary(recipe, labels, more_words, init, held_words if data.hold_out_words else set())
