"""What each Ray Train worker runs."""

import hashlib
import os
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import ray
import ray.train.torch
import torch
from numpy.typing import NDArray
from ray.util.queue import Queue

from sketchshape.api.errors import InputError
from sketchshape.api.options import Runtime
from sketchshape.models.network import Network
from sketchshape.models.runtime.devices import resolve_device
from sketchshape_training.optimisation import Optimisation, objective_for
from sketchshape_training.recipes import Recipe

LOG_EVERY = 10
PICTURE_ROWS = 8


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    corpus: ray.ObjectRef
    weights: ray.ObjectRef  # the network's first
    runtime: Runtime
    events: Queue
    on_gpu: bool


@dataclass(frozen=True)
class Event:
    """News from the first worker. The driver writes the logs, so that workers need no shared disk."""

    steps_done: int
    losses: dict[str, float]  # means since the last event
    picture: NDArray[np.floating] | None
    process: int


def work(config: dict[str, Any]) -> None:
    job: Job = config["job"]
    recipe, rank, device = job.recipe, ray.train.get_context().get_world_rank(), ray.train.torch.get_device()
    if job.on_gpu:
        resolve_device("cuda")  # where Ray would fall back to the CPU without a word
    # On a CPU that has bfloat16 instructions, this lets matrix products use them. Others ignore it.
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # type: ignore[attr-defined]
    torch.backends.mkldnn.conv.fp32_precision = "bf16" if recipe.siamese else "none"  # type: ignore[attr-defined]
    torch.manual_seed(recipe.seed)
    network = Network(recipe.model)
    network.load_state_dict({name: torch.tensor(array) for name, array in ray.get(job.weights).items()})
    runtime = replace(job.runtime, device=str(device))
    objective = objective_for(recipe)(network, recipe, ray.get(job.corpus), runtime, str(device)).to(device)
    optimisation, first = Optimisation(objective), 0
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            first = optimisation.restore(Path(folder))
    # Which parts a step uses depends on its batch.
    forward = ray.train.torch.prepare_model(objective, parallel_strategy_kwargs={"find_unused_parameters": True})

    recent = defaultdict(list)
    for step in range(first, recipe.steps):
        result, done = optimisation.step(forward, step, rank), step + 1
        for name, term in (result.terms | {"total": result.loss.detach()}).items():
            recent[name].append(float(term))
        if not np.isfinite(recent["total"][-1]):
            raise InputError(f"the loss is not finite at step {done}; lower learning_rate")
        if done % recipe.checkpoint_every == 0 or done == recipe.steps:
            _report(optimisation, done, rank)
        if done % LOG_EVERY == 0 or done == recipe.steps:
            if rank == 0:
                means = {name: float(np.mean(values)) for name, values in recent.items()}
                job.events.put(Event(done, means, _tiled(result.pictures), os.getpid()))
            recent.clear()


def _report(optimisation: Optimisation, done: int, rank: int) -> None:
    digest = hashlib.sha256()
    for parameter in optimisation.parameters:
        digest.update(parameter.detach().cpu().contiguous().numpy().data)
    digests = [digest.hexdigest()] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(digests, digest.hexdigest())
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = None
        if rank == 0:
            optimisation.save(Path(folder), done)
            checkpoint = ray.train.Checkpoint.from_directory(folder)
        ray.train.report({"steps_done": done, "weight_digests": digests}, checkpoint)


def _tiled(pictures: torch.Tensor | None) -> NDArray[np.floating] | None:
    if pictures is None:
        return None
    return pictures[:PICTURE_ROWS].transpose(1, 2).flatten(2).flatten(0, 1).float().cpu().numpy()
