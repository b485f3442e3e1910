"""Backbones that are never trained, whose weights stay on the model hub."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError, SetupError
from sketchshape.api.options import Runtime
from sketchshape.models.backbones.interface import Backbone
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.provenance import code_digest, source_of
from sketchshape.models.runtime.runners import Describer, Traceable, describer_on

if TYPE_CHECKING:
    from torch import nn

CHECKPOINT = "model.safetensors"

Reader = Callable[[Sequence[str]], NDArray[np.float32]]  # texts → unit embeddings (texts, width)


class FrozenBackbone(Backbone):
    """Models that name the same one share its export, and training caches its descriptors."""

    repository: str
    revision: str
    sha256: str  # of the checkpoint
    licence: str

    @abstractmethod
    def load(self, size: int, runtime: Runtime) -> "nn.Module":
        """The network for pictures of that side. Its method `describe` gives inner activations with the descriptors."""

    def take_colours(self, network: Any, runtime: Runtime) -> None:
        """Change a loaded network so that its pictures are (N, side, side, 3). Only of one that `reads_words`."""
        raise NotImplementedError

    def quantise(self, network: Any, size: int) -> None:
        """Change a loaded network so that its export runs in eight bits, if it can."""

    def corrections(self, size: int, rank: int) -> "nn.Module":
        """A student's own weights, untrained. Only of one that `reads_words`, as is the next."""
        raise NotImplementedError

    def student(self, corrections: Any, size: int, runtime: Runtime) -> Any:
        """A module that stands in for the network on sketches, at a smaller side. Its `merge` ends its training."""
        raise NotImplementedError

    def text_tower(self, runtime: Runtime) -> Reader:
        """Only of one that `reads_words`."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        return f"`{self.repository}` at `{self.revision}` ({self.licence}), frozen and not included"

    def find_file(self, name: str, runtime: Runtime) -> Path:
        """One of the publisher's files: from the folder that stands in for the hub, or else downloaded once."""
        if runtime.backbone is not None:
            path = runtime.backbone / name
            if not path.is_file():
                raise SetupError(f"{path} is missing; put the files of {self.repository} in that folder")
            with path.open("rb") as file:
                if name == CHECKPOINT and hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                    raise SetupError(f"{path} is not {self.repository} at {self.revision}; download that")
            return path
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

        # The download calls the hub even for a file that it already has.
        if isinstance(cached := try_to_load_from_cache(self.repository, name, revision=self.revision), str):
            return Path(cached)
        try:
            # Asked once, as the download itself tries again for half a minute.
            get_hf_file_metadata(hf_hub_url(self.repository, name, revision=self.revision))
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # the hub's client and its HTTP library each have their own kinds
            raise SetupError(
                f"{self.repository} could not be downloaded ({error}). Without a connection, put its "
                f"{name} in a folder and name that folder in SKETCHSHAPE_BACKBONE"
            ) from error

    def check_download_is_usual(self) -> None:
        """For a server, which must not fetch whatever a caller's model names."""
        repository, revision = (type(self).model_fields[name].default for name in ("repository", "revision"))
        if (self.repository, self.revision) != (repository, revision):
            raise InputError(f"a server fetches no backbone but {repository} at {revision}")

    def export_name(self, size: int | None, runtime: Runtime) -> str:
        """Equal names give equal descriptors. The text tower has no size."""
        settings = self.model_dump_json(exclude={"size", "shaded_size", "repository", "revision", "licence"})
        weights = hashlib.sha256(settings.encode()).hexdigest()[:12]
        inputs = f"{size}px" if size else "text"
        precision = (
            runtime.precision if resolve_device(runtime.device) == "cpu" or runtime.precision == "fp32" else "half"
        )
        return f"{self.kind}-{weights}-{inputs}-{precision}-{code_digest(source_of(type(self)))}"


FrozenLoader = Callable[[FrozenBackbone, int, Runtime, bool], Describer]


def load_frozen_backbone(backbone: FrozenBackbone, size: int, runtime: Runtime, in_colour: bool = False) -> Describer:
    device = resolve_device(runtime.device)

    def build() -> Traceable:
        import torch

        network = backbone.load(size, runtime)
        if device == "cpu" and runtime.precision == "int8":
            backbone.quantise(network, size)
        if in_colour:
            backbone.take_colours(network, runtime)
        return network, (torch.ones(2, size, size, *[3] * in_colour),)

    name = backbone.export_name(size, runtime) + "-colour" * in_colour
    return describer_on(device, name, build, runtime, backbone.bears_half_precision)
