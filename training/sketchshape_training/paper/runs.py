"""One run of an experiment: train, checkpointing as it goes, then score. A finished run is never made again."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.options import Runtime
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.system.atomic import write_atomically
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.evaluation.metrics import measure
from sketchshape_training.initial import initial_network
from sketchshape_training.objective import Objective
from sketchshape_training.optimisation import CHECKPOINT, Optimisation
from sketchshape_training.paper.protocol import similarities
from sketchshape_training.recipes import Recipe

Measures = dict[str, float]


@dataclass(frozen=True)
class Data:
    corpus: Corpus
    queries: NDArray[np.uint8]  # as the backbone takes them
    labels: NDArray[np.int64]  # of the queries


def run(recipe: Recipe, data: Data, runtime: Runtime, rounding: float, folder: Path) -> Measures:
    """`folder` must be this run's alone."""
    if (result := folder / "measures.json").exists():
        return dict(json.loads(result.read_text()))
    runtime = replace(runtime, device=resolve_device(runtime.device))
    network = initial_network(recipe, data.corpus, runtime, None)
    objective = Objective(network, recipe, data.corpus, runtime, runtime.device).to(runtime.device)
    optimisation, partial = Optimisation(objective), folder / "partial"
    for step in range(optimisation.restore(folder) if (folder / CHECKPOINT).exists() else 0, recipe.steps):
        if not math.isfinite(optimisation.step(objective, step, 0).loss.item()):
            raise InputError(f"the loss of {folder.name} is not finite at step {step + 1}; lower learning_rate")
        if (step + 1) % recipe.checkpoint_every == 0:
            partial.mkdir(parents=True, exist_ok=True)
            optimisation.save(partial, step + 1)
            (partial / CHECKPOINT).replace(folder / CHECKPOINT)
    scores = similarities(network, data.queries, data.corpus.shapes, runtime, rounding)
    measures = mean_measures(scores, data.labels, data.corpus.shapes.label)
    write_atomically(result, json.dumps(measures).encode())
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return measures


def mean_measures(scores: NDArray[np.floating], queries: NDArray[np.int64], shapes: NDArray[np.int64]) -> Measures:
    """In percent, from scores (queries, shapes) and both sides' labels."""
    is_right = shapes[np.argsort(-scores, axis=1, kind="stable")] == queries[:, None]
    each = [measure((np.flatnonzero(row) + 1).tolist(), int(row.sum())) for row in is_right]
    return {name: 100 * float(np.mean([values[name] for values in each])) for name in each[0]}
