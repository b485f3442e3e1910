"""The one way to train a network: on Ray Train, with any number of workers, and resumable."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import nn

from sketchshape.api.errors import InputError
from sketchshape.api.options import Runtime
from sketchshape.models.folder import CONFIG, Model, check_is_free
from sketchshape.system.local_ray import isolated_ray
from sketchshape.system.sections import Section
from sketchshape_training.objective import Objective
from sketchshape_training.recipes import Schedule

# In the checkpoints' place. Each run's folder has a name that begins with the last.
RECIPE, FIRST, RUN = "recipe.json", "first-models", "run"
MAY_CHANGE: dict[str, Any] = {  # when a run is resumed
    **dict.fromkeys(["cached_steps", "rendered_steps", "checkpoint_every", "failures", "loaders"], True),
    "model": {"format"},
}


@dataclass(frozen=True)
class Cluster:
    """Where the steps run."""

    workers: int = 1
    address: str | None = None  # of a Ray cluster to join; without one, Ray runs on this machine alone
    checkpoints: str | None = None  # a folder or an s3:// address; by default in the model's folder
    resume: bool = False
    threads: int | None = None  # of a worker without a GPU, at most


@dataclass(frozen=True)
class Event:
    """News from the first worker. The driver writes the logs, so that workers need no shared disk."""

    steps_done: int
    steps: int
    losses: dict[str, float]  # means since the last event
    picture: NDArray[np.floating] | None
    process: int


@dataclass
class Trainer:
    """Trains the networks of one model folder, `out`. `on_event` hears of their steps."""

    out: Path
    cluster: Cluster = field(default_factory=Cluster)
    runtime: Runtime = field(default_factory=Runtime)
    on_event: Callable[[Event], None] | None = None
    digests: list[str] = field(default_factory=list)  # of each worker's weights, after the last step that was taken

    @property
    def checkpoints(self) -> str:
        place = self.cluster.checkpoints or str(self.out / "checkpoints")
        return place if "://" in place else str(Path(place).absolute())

    def check_is_free(self) -> None:
        if not (self.cluster.resume and (self.out / CONFIG).exists()):
            check_is_free(self.out)

    def claim(self, settings: Section | None, *first: Model | None) -> None:
        """Before the data is prepared, which can take an hour. `settings` are None if no step will be taken.

        Ray resumes whatever run it finds under a name, so that must have these settings and these `first` models.
        """
        self.check_is_free()
        if settings:
            with _kept_local(self.cluster.address):
                self._claim_checkpoints(settings, " ".join(model.fingerprint for model in first if model))

    def _claim_checkpoints(self, settings: Section, first: str) -> None:
        from pyarrow import ArrowInvalid, fs

        place, wanted = self.checkpoints.partition("?")[0], settings.model_dump_json(exclude=MAY_CHANGE)
        try:
            files, root = fs.FileSystem.from_uri(self.checkpoints)
            found = {each.base_name for each in files.get_file_info(fs.FileSelector(root, allow_not_found=True))}
            started = any(name.partition("-")[0] == RUN for name in found)
            if started and not self.cluster.resume:
                raise InputError(f"{place} holds an earlier run; continue it with --resume, or choose another place")
            if self.cluster.resume and not started:
                raise InputError(f"{place} holds no run to resume; leave --resume out")
            if not started:
                files.create_dir(root)
                for name, text in ((RECIPE, wanted), (FIRST, first)):
                    with files.open_output_stream(f"{root}/{name}") as stream:
                        stream.write(text.encode())
                return
            with files.open_input_stream(f"{root}/{RECIPE}") as stream:
                earlier = settings.model_validate_json(stream.read())  # a setting that it lacks takes its default
            if earlier.model_dump_json(exclude=MAY_CHANGE) != wanted:
                raise InputError(f"the run in {place} had other settings or labels; see its {RECIPE}")
            if FIRST in found and files.open_input_stream(f"{root}/{FIRST}").read().decode() != first:
                raise InputError(f"the run in {place} started from another model; name the same one")
        except (OSError, ArrowInvalid, ValidationError) as error:
            raise InputError(f"{place} cannot hold checkpoints: {error}") from None

    def fit(
        self, goal: type[Objective[Any, Any]], network: nn.Module, recipe: Schedule, data: Any, name: str = ""
    ) -> None:
        """Train a network in place. Of several for one model, each has a `name`."""
        with connected(self.cluster.address):
            from sketchshape_training.distributed import fit

            self.digests = fit(self, goal, network, recipe, data, f"{RUN}-{name}".rstrip("-"))


def _kept_local(address: str | None) -> AbstractContextManager[None]:
    return nullcontext() if address else isolated_ray()


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """To a cluster or, without an address, to a Ray of this machine alone. Ray may be imported only in here."""
    with _kept_local(address):
        import ray

        where: dict[str, Any] = {"address": address} if address else {"address": "local", "include_dashboard": False}
        where |= {"log_to_driver": False, "logging_level": logging.ERROR}
        with nullcontext() if ray.is_initialized() else ray.init(**where):
            yield
