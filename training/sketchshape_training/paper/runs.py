"""One run of an experiment: train, checkpointing as it goes, then score. A finished run is never made again."""

import json
import shutil
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.api.options import Runtime
from sketchshape.api.shapes import Mesh
from sketchshape.models.heads.latent import LINES
from sketchshape.models.heads.perceptron import PerceptronHeads
from sketchshape.models.network import Network
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.runners import torch_describer
from sketchshape.rendering.choice import picture_renderer
from sketchshape.system.atomic import write_atomically
from sketchshape_training.data.corpus import Corpus, Shapes
from sketchshape_training.evaluation.metrics import measure
from sketchshape_training.heads import HeadsObjective
from sketchshape_training.initial import initial_network
from sketchshape_training.objective import has_bfloat16
from sketchshape_training.recipes import Recipe
from sketchshape_training.trainer import Trainer

AT_ONCE = 256  # views of one shape, and pairs for the viewer

SEEDING = threading.Lock()  # torch has one generator for all threads

Measures = dict[str, float]


@dataclass(frozen=True)
class Data:
    corpus: Corpus
    queries: NDArray[np.uint8]  # as the backbone takes them
    labels: NDArray[np.int64]  # of the queries


def run(recipe: Recipe, data: Data, trainer: Trainer, rounding: float) -> Measures:
    """The trainer's folder must be this run's alone, and Ray must be connected."""
    import ray

    if (result := trainer.out / "measures.json").exists():
        return dict(json.loads(result.read_text()))
    with SEEDING:
        network = initial_network(recipe, data.corpus, trainer.runtime, None)
    trainer.fit(HeadsObjective, network, recipe, data.corpus)
    scoring: Any = ray.remote(similarities).options(num_gpus=int(trainer.runtime.device.startswith("cuda")))
    scores = ray.get(scoring.remote(network, data.queries, data.corpus.shapes, trainer.runtime, rounding))
    measures = mean_measures(scores, data.labels, data.corpus.shapes.label)
    write_atomically(result, json.dumps(measures).encode())
    shutil.rmtree(trainer.checkpoints)
    return measures


@torch.inference_mode()
def similarities(
    network: Network, sketches: NDArray[np.uint8], shapes: Shapes, runtime: Runtime, rounding: float
) -> NDArray[np.floating]:
    """(sketches, shapes), by the paper's section IV-C: each shape of the gallery is rendered anew for each sketch.

    They are as refined mode scores them. Sketches are as the backbone takes them.
    Regressed cameras are rounded to multiples of `rounding` degrees unless that is 0, so that sketches share views.
    """
    device = resolve_device(runtime.device)
    config, heads = network.config, network.eval().to(device).heads
    assert network.backbone and isinstance(heads, PerceptronHeads)
    half = runtime.precision != "fp32" and (device != "cpu" or has_bfloat16())
    describe = torch_describer(network.backbone, device, half)
    renderer, side = picture_renderer(config.rendering, runtime.renderer, device), config.side("lines")
    wanted, _, descriptors = heads.sketch(torch.as_tensor(describe(sketches), device=device))

    def semantics(mesh: Mesh, cameras: Tensor) -> Tensor:
        distinct, places = cameras.flatten(0, 1).unique(dim=0, return_inverse=True)
        parts = (renderer.pictures(mesh, part.cpu().numpy(), "lines", side) for part in distinct.split(AT_ONCE))
        described = torch.as_tensor(np.concatenate(list(map(describe, parts))), device=device)
        return normalize(heads.latent(described, LINES).semantic[places].unflatten(0, cameras.shape[:2]).mean(dim=1))

    columns = []
    for mesh, points in zip(shapes.meshes, shapes.points, strict=True):
        cameras = torch.as_tensor(config.angles("lines")[None], device=device)
        if network.viewer:
            surface = network.viewer.surface(torch.as_tensor(points[None], device=device))
            parts = descriptors.split(AT_ONCE)
            cameras = torch.cat([network.viewer(part, surface.expand(len(part), -1), part[:, :0]) for part in parts])
            if rounding and not network.viewer.config.chooses:
                cameras = (cameras / rounding).round() * rounding
        columns.append((wanted * semantics(mesh, cameras)).sum(dim=1))
    return torch.stack(columns, dim=1).cpu().numpy()


def mean_measures(scores: NDArray[np.floating], queries: NDArray[np.int64], shapes: NDArray[np.int64]) -> Measures:
    """In percent, from scores (queries, shapes) and both sides' labels."""
    is_right = shapes[np.argsort(-scores, axis=1, kind="stable")] == queries[:, None]
    each = [measure((np.flatnonzero(row) + 1).tolist(), int(row.sum())) for row in is_right]
    return {name: 100 * float(np.mean([values[name] for values in each])) for name in each[0]}
