"""The driver's side of a Ray Train run. Ray must be started, or joined, first."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow.fs
import ray
from pydantic import ValidationError
from ray import train
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue
from torch.utils.tensorboard import SummaryWriter

from sketchshape.api.errors import InputError, SketchshapeError
from sketchshape.api.options import Runtime
from sketchshape.models.network import Network
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.optimisation import network_weights
from sketchshape_training.recipes import Recipe
from sketchshape_training.worker import Event, Job, work

RUN, RECIPE = "run", "recipe.json"
MAY_CHANGE: dict[str, Any] = {  # when a run is resumed
    **dict.fromkeys(["cached_steps", "rendered_steps", "checkpoint_every", "failures", "loaders"], True),
    "model": {"format"},
}

log = logging.getLogger("sketchshape")


def connect(address: str | None) -> AbstractContextManager[object]:
    """To a cluster or, without an address, to a Ray of this machine alone, which needs `isolated_ray` around it."""
    where: dict[str, Any] = {"address": address} if address else {"address": "local", "include_dashboard": False}
    return ray.init(**where, log_to_driver=False, logging_level=logging.ERROR)


def claim_checkpoints(checkpoints: str, resume: bool, recipe: Recipe) -> None:
    """Ray resumes whatever run it finds under a name, so that must be what the user asked for."""
    place, settings = checkpoints.partition("?")[0], recipe.model_dump_json(exclude=MAY_CHANGE).encode()
    try:
        files, root = pyarrow.fs.FileSystem.from_uri(checkpoints)
        started = files.get_file_info(f"{root}/{RUN}").type != pyarrow.fs.FileType.NotFound
        if started and not resume:
            raise InputError(f"{place} holds an earlier run; continue it with --resume, or choose another place")
        if resume and not started:
            raise InputError(f"{place} holds no run to resume; leave --resume out")
        if started:
            with files.open_input_stream(f"{root}/{RECIPE}") as stream:
                earlier = Recipe.model_validate_json(stream.read())  # a setting that it lacks takes its default
            if earlier.model_dump_json(exclude=MAY_CHANGE).encode() != settings:
                raise InputError(f"the run in {place} had other settings or labels; see its {RECIPE}")
        else:
            files.create_dir(root)
            with files.open_output_stream(f"{root}/{RECIPE}") as stream:
                stream.write(settings)
    except (OSError, pyarrow.ArrowInvalid, ValidationError) as error:
        raise InputError(f"{place} cannot hold checkpoints: {error}") from None


def fit(
    network: Network,
    recipe: Recipe,
    corpus: Corpus,
    runtime: Runtime,
    workers: int,
    checkpoints: str,  # a folder or an s3:// address that every node can reach
    logs: Path,
    on_event: Callable[[Event], None] | None,
) -> list[str]:
    """Train the network in place. Returns a digest of each worker's last weights."""
    resources = ray.cluster_resources()
    gpus = resources.get("GPU", 0)
    on_gpus = gpus > 0 if runtime.device == "auto" else runtime.device != "cpu"
    if on_gpus and gpus < workers:
        log.warning("Ray has %d GPUs for %d workers; waiting for more", gpus, workers)
    # A worker's torch gets as many threads as the worker has CPUs.
    share = resources.get("CPU", 1) / workers
    cpus = 1 if on_gpus else min(int(share), *(int(n["Resources"].get("CPU", 1)) or 1 for n in ray.nodes())) or share
    events = Queue(actor_options={"num_cpus": 0})
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    files, root = pyarrow.fs.FileSystem.from_uri(checkpoints)
    trainer = TorchTrainer(
        work,
        train_loop_config={"job": Job(recipe, ray.put(corpus), ray.put(weights), runtime, events, on_gpus)},
        scaling_config=train.ScalingConfig(num_workers=workers, use_gpu=on_gpus, resources_per_worker={"CPU": cpus}),
        run_config=train.RunConfig(
            name=RUN,
            storage_path=root,
            storage_filesystem=files,
            failure_config=train.FailureConfig(max_failures=recipe.failures),
            checkpoint_config=train.CheckpointConfig(num_to_keep=2),
        ),
    )
    listener = threading.Thread(target=_listen, args=(events, logs, on_event), daemon=True)
    listener.start()
    try:
        result = trainer.fit()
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
