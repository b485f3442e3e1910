"""The driver's side of a Ray Train run. Ray must be started, or joined, first."""

import logging
import math
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.fs
import ray
from ray import train
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from sketchshape.api.errors import SketchshapeError
from sketchshape_training.objective import Objective
from sketchshape_training.optimisation import network_weights
from sketchshape_training.recipes import Schedule
from sketchshape_training.trainer import Event, Trainer
from sketchshape_training.worker import Job, work

log = logging.getLogger("sketchshape")


def fit(
    trainer: Trainer, goal: type[Objective[Any, Any]], network: nn.Module, recipe: Schedule, data: Any, name: str
) -> list[str]:
    """Train the network in place. Returns a digest of each worker's last weights."""
    resources, runtime, workers = ray.cluster_resources(), trainer.runtime, trainer.cluster.workers
    gpus = resources.get("GPU", 0)
    on_gpus = gpus > 0 if runtime.device == "auto" else runtime.device != "cpu"
    if on_gpus and gpus < workers:
        log.warning("Ray has %d GPUs for %d workers; waiting for more", gpus, workers)
    # A worker's torch gets as many threads as the worker has CPUs.
    share = min(resources.get("CPU", 1) / workers, trainer.cluster.threads or math.inf)
    cpus = 1 if on_gpus else min(int(share), *(int(n["Resources"].get("CPU", 1)) or 1 for n in ray.nodes())) or share
    events = Queue(actor_options={"num_cpus": 0})
    job = Job(ray.put(partial(goal, network, recipe, data)), recipe, runtime, events, on_gpus)
    files, root = pyarrow.fs.FileSystem.from_uri(trainer.checkpoints)
    run = TorchTrainer(
        work,
        train_loop_config={"job": job},
        scaling_config=train.ScalingConfig(num_workers=workers, use_gpu=on_gpus, resources_per_worker={"CPU": cpus}),
        run_config=train.RunConfig(
            name=name,
            storage_path=root,
            storage_filesystem=files,
            failure_config=train.FailureConfig(max_failures=recipe.failures),
            checkpoint_config=train.CheckpointConfig(num_to_keep=2),
        ),
    )
    logs = trainer.out / "logs" / name.partition("-")[2]
    listener = threading.Thread(target=_listen, args=(events, logs, trainer.on_event), daemon=True)
    listener.start()
    try:
        result = run.fit()
    except train.TrainingFailedError as error:
        cause = str(error).strip().splitlines()[-1]
        raise SketchshapeError(f"training failed ({cause}); --resume continues from its last checkpoint") from error
    finally:
        events.put(None)
        listener.join()
    assert result.checkpoint and result.metrics
    with result.checkpoint.as_directory() as folder:
        network.load_state_dict(network_weights(Path(folder)))
    return list(result.metrics["weight_digests"])


def _listen(events: Queue, logs: Path, on_event: Callable[[Event], None] | None) -> None:
    with SummaryWriter(str(logs)) as writer:
        while event := events.get():
            for name, value in event.losses.items():
                writer.add_scalar(f"loss/{name}", value, event.steps_done)
            if event.picture is not None:
                writer.add_image("sketches and predicted views", event.picture, event.steps_done, dataformats="HW")
            if on_event:
                on_event(event)
