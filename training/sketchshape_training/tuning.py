"""Tuning a model's look and its blend on one collection: its meshes, and what people drew for them."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.records import hashed
from sketchshape.api.results import Progress
from sketchshape.channels.poses import compare
from sketchshape.embedded import EmbeddedLibrary
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.library import Library
from sketchshape.models.folder import find_model, save_model
from sketchshape.models.network import load_network
from sketchshape.search.probes import sketch_probe
from sketchshape_training.card import tuned_card
from sketchshape_training.data.folders import find_shapes
from sketchshape_training.data.pairs import Subjects
from sketchshape_training.data.parts import generate_part
from sketchshape_training.data.selection import TrainingData, select_sketches
from sketchshape_training.evaluation.gallery import Gallery
from sketchshape_training.evaluation.pairs import Meant, imitated_pairs, kept_pairs, questions
from sketchshape_training.evaluation.ranking import Scores, score
from sketchshape_training.joining.blend import ONE_KIND, Task, fit_blend
from sketchshape_training.look_whitening import with_whitened_look
from sketchshape_training.outline import train_outline
from sketchshape_training.recipes import Recipe
from sketchshape_training.trainer import Trainer

MOST_MESHES = 3000  # beside those that have pairs
WHITENED_MESHES, WHITENED_PARTS = 120, 60  # of which the parts keep other collections in view
DOUBT = 0.5  # divided by the number of pairs, it is how hard the blend is held where it was


def tune(
    trainer: Trainer, recipe: Recipe, init: str, source: Library | TrainingData, progress: Progress
) -> dict[str, tuple[Scores, Scores]]:
    """Write a model folder. Returns the scores before and after, by the sort of query. A library is only read."""
    network = load_network(first := find_model(init))
    if not (network.look and network.look.config.takes_photos and recipe.outline):
        raise InputError(f"{first.config.name} has no outline network to tune; start from the default model")
    settings, recipe = recipe.outline, recipe.model_copy(update={"model": network.look.config})
    trainer.claim(recipe if recipe.steps else None, first)
    own = None if isinstance(source, Library) else init  # a library's export brings its model
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedLibrary(Path(folder, "copy"), own, trainer.runtime, 0) as copy,
    ):
        pairs = _fill(copy, source, Path(folder, "export.zip"), progress)
        taught, held = held_out(pairs, settings.held_out)
        imitated = list(imitated_pairs(copy))
        tests = {"held-out pairs": questions(copy, held), "imitation drawings": questions(copy, imitated)}
        before = {name: score(Gallery(copy), asked, "best", "fast") for name, asked in tests.items() if asked}

        copy.reindex(init, progress=progress)
        subjects, task = _lessons(Gallery(copy), taught)
        train_outline(trainer, network.look, recipe, subjects)
        search = network.config.search
        if task:
            search = search.model_copy(update={"blend": fit_blend([task], search.blend, DOUBT / len(task.right))})
        network = network.altered(name=trainer.out.resolve().name, search=search)
        shown = [*subjects.meshes[:WHITENED_MESHES], *map(generate_part, range(min(settings.parts, WHITENED_PARTS)))]
        network = with_whitened_look(network, shown, [drawing.picture for drawing, _ in imitated])
        card = tuned_card(first, len(subjects.meshes), len(taught))
        save_model(trainer.out, network.config, network.encode_weights(), card)

        copy.reindex(trainer.out, progress=progress)
        return {name: (scores, score(Gallery(copy), tests[name], "best", "fast")) for name, scores in before.items()}


def held_out(pairs: Sequence[Meant], share: float) -> tuple[list[Meant], list[Meant]]:
    """Those to learn from, and those to measure on. All of one entry's go the same way."""
    entries = sorted({entry_id for _, entry_id in pairs}, key=hashed)
    held = set(entries[: min(math.ceil(share * len(entries)), len(entries) - 1)])
    return [pair for pair in pairs if pair[1] not in held], [pair for pair in pairs if pair[1] in held]


def _fill(copy: Library, source: Library | TrainingData, export: Path, progress: Progress) -> list[Meant]:
    if isinstance(source, Library):
        source.export(export)
        copy.import_(export, progress=progress)
        return kept_pairs(copy)
    assert source.shapes
    shapes = find_shapes(source.shapes, source.shape_classes)
    added = copy.add([source.shapes, *source.unlabelled], up=source.up or "auto", link=True, progress=progress)
    ids = {Path(result.path): result.id for result in added if result.id and not result.error}
    meant = {shape.label: ids[shape.path] for shape in shapes if shape.path in ids}
    found = (select_sketches(folder, None, source.class_map, "train", shapes) for folder in source.sketches)
    return [(drawing, meant[label]) for each in found for drawing, label in each if label in meant]


def _lessons(gallery: Gallery, pairs: Sequence[Meant]) -> tuple[Subjects, Task | None]:
    """Both come from the model as it is. Once tuned, it is surer of these pairs than of any that people will draw."""
    library, config, catalog = gallery.library, gallery.pipeline.model.config, gallery.engine.catalog
    others = sorted((entry.id for entry in library.list() if entry.size), key=hashed)[:MOST_MESHES]
    numbers = {each: n for n, each in enumerate(dict.fromkeys([*others, *(entry_id for _, entry_id in pairs)]))}
    if len(numbers) < 2:
        raise InputError("a model learns to tell meshes apart, so it needs two or more")
    drawings, rows = [], []
    for drawing, entry_id in pairs:
        own = gallery.candidate(entry_id)
        for view in library.read(drawing):
            probe = sketch_probe([view], gallery.pipeline)
            if view.kind != "section":  # the entry's view that is most like it stands for its camera
                drawings.append((view.picture, numbers[entry_id], compare(probe, [own], config).cameras[0]))
            if view.kind == "sketch":  # a page's blend is fixed
                rivals = [hit.id for hit in library.search(view, top_k=ONE_KIND) if hit.id != entry_id]
                among = [own, *map(gallery.candidate, rivals[: min(ONE_KIND, len(others)) - 1])]
                kinds, looks = [each.semantic @ probe.semantic for each in among], compare(probe, among, config).scores
                latent = probe.semantic[: len(config.search.blend.query_gains)]
                rows.append((latent, kinds, looks, np.arange(len(among)) == 0))
    meshes = [decode_mesh(catalog.normal_form(catalog.find(entry_id).shape)) for entry_id in numbers]
    return Subjects(meshes, drawings), Task(*map(np.array, zip(*rows, strict=True))) if rows else None
