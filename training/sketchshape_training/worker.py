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
from sketchshape.models.runtime.devices import resolve_device
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.recipes import Schedule
from sketchshape_training.trainer import Event

LOG_EVERY = 10
PICTURE_ROWS = 8


@dataclass(frozen=True)
class Job:
    objective: ray.ObjectRef  # a function from a runtime to it, which holds the data and the first weights
    recipe: Schedule
    runtime: Runtime
    events: Queue
    on_gpu: bool


def work(config: dict[str, Any]) -> None:
    job: Job = config["job"]
    recipe, rank, device = job.recipe, ray.train.get_context().get_world_rank(), ray.train.torch.get_device()
    if job.on_gpu:
        resolve_device("cuda")  # where Ray would fall back to the CPU without a word
    # On a CPU that has bfloat16 instructions, this lets matrix products use them. Others ignore it.
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # type: ignore[attr-defined]
    torch.manual_seed(recipe.seed)
    objective = ray.get(job.objective)(replace(job.runtime, device=str(device))).to(device).train()
    optimisation, first = Optimisation(objective), 0
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            first = optimisation.restore(Path(folder))
    # Which parts a step uses depends on its batch.
    forward = ray.train.torch.prepare_model(objective, parallel_strategy_kwargs={"find_unused_parameters": True})

    recent = defaultdict(list)
    for step in range(first, recipe.steps):
        result, done = optimisation.step(forward, step, rank), step + 1
        for name, term in (result.terms | {"total": result.loss}).items():
            recent[name].append(term.item())
        if not np.isfinite(recent["total"][-1]):
            raise InputError(f"the loss is not finite at step {done}; lower learning_rate")
        if is_saved := done % recipe.checkpoint_every == 0 or done == recipe.steps:
            _report(optimisation, done, rank)
        if done % LOG_EVERY == 0 or is_saved:
            if rank == 0:
                means = {name: float(np.mean(values)) for name, values in recent.items()}
                job.events.put(Event(done, recipe.steps, means, _tiled(result.pictures), os.getpid()))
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
    return pictures[:PICTURE_ROWS].detach().transpose(1, 2).flatten(2).flatten(0, 1).float().cpu().numpy()
