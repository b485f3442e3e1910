"""A model's networks, ready to run on arrays. With a warm cache, a CPU needs no torch for them."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import KIND, LOOK, Runtime, Style
from sketchshape.models.backbones.frozen import FrozenBackbone, FrozenLoader, load_frozen_backbone
from sketchshape.models.backbones.interface import IncludedBackbone
from sketchshape.models.folder import Model
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.provenance import code_digest, source_of
from sketchshape.models.runtime.runners import Describer, Runner, Traceable, Views, describer_on, runner_on

if TYPE_CHECKING:
    from sketchshape.models.network import Part

T = TypeVar("T")
NEUTRAL = "thing"  # what all prompts share is taken out by subtracting this one's embedding
OF_NO_CHANNEL = "glance", "segment", "cameras"
NETWORK_SOURCES = Path(__file__).parent, Path(__file__).parents[1] / "sketches/edges.py"


class Networks:
    """One channel's backbone with what follows it, each part loaded when it is first used.

    Kind's also run what belongs to no channel: the page reader and the viewpoint predictor.
    """

    def __init__(
        self, model: Model, runtime: Runtime, load_frozen: FrozenLoader = load_frozen_backbone, channel: str = KIND
    ) -> None:
        self.model, self.runtime, self.load_frozen, self.channel = model, runtime, load_frozen, channel
        self.config = model.config.of_channel(channel)
        self._loaded: dict[str | int, Any] = {}
        self._loading: dict[str | int, threading.Lock] = {}  # one each, so that a slow part holds up no other

    @cached_property
    def device(self) -> str:
        return resolve_device(self.runtime.device)

    def describe(self, pictures: Views, style: Style) -> NDArray[np.float32]:
        """The backbone: (N, size, size) → (N, rows, width)."""
        backbone, size = self.config.backbone, pictures.shape[-1]
        if isinstance(backbone, FrozenBackbone):
            return self._once(size, lambda: self.load_frozen(backbone, size, self.runtime, False))(pictures)
        part: Part = "photo" if style == "shaded" and self.config.takes_photos else "backbone"
        return self._once(f"{part} of pictures", lambda: self._describer(part))(pictures)

    def describe_colours(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A frozen backbone's embeddings (N, width) of pictures (N, size, size, 3)."""
        backbone, size = self.config.backbone, pictures.shape[1]
        assert isinstance(backbone, FrozenBackbone)
        return self._once(f"{size} in colour", lambda: self.load_frozen(backbone, size, self.runtime, True))(pictures)[
            :, 0
        ]

    def describe_sketches(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        if not self.config.student:
            return self.describe(pictures, "lines")
        return self._once("student", lambda: self._describer("student"))(pictures)

    def patches(self, pictures: Views) -> NDArray[np.float32]:
        return self._once("patches", lambda: self._describer("patches"))(pictures)

    def read(self, text: str) -> NDArray[np.float32]:
        """The text tower: how the text's embedding (1, width) differs from that of a text that says nothing."""
        backbone = self.config.backbone
        assert isinstance(backbone, FrozenBackbone)
        tower = self._once("tower", lambda: backbone.text_tower(self.runtime))
        return tower([text]) - self._once("neutral", lambda: tower([NEUTRAL]))

    def run(self, part: "Part", *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        return self.runner(part)(*arrays)

    def runner(self, part: "Part") -> Runner:
        return self._once(part, lambda: self._load(part, runner_on))

    def _describer(self, part: "Part") -> Describer:
        is_edge_map = part == "photo"  # whose thresholds are too fine for half precision
        half = self.config.backbone.bears_half_precision and not is_edge_map
        return self._load(part, partial(describer_on, half=half))

    def _once(self, key: str | int, load: Callable[[], T]) -> T:
        if key not in self._loaded:
            with self._loading.setdefault(key, threading.Lock()):
                if key not in self._loaded:
                    self._loaded[key] = load()
        return self._loaded[key]

    def _load(self, part: "Part", on_device: Callable[[str, str, Callable[[], Traceable], Runtime], T]) -> T:
        backbone, is_int8 = self.config.backbone, self.device == "cpu" and self.runtime.precision == "int8"

        def build() -> Traceable:
            from sketchshape.models.network import load_network

            network = load_network(self.model)
            network = network.look if self.channel == LOOK and network.look else network
            if part == "student" and self.config.student and isinstance(backbone, FrozenBackbone):
                import torch

                student = backbone.student(network.student, self.config.student.size, self.runtime)
                student.merge()
                if is_int8:
                    backbone.quantise(student, backbone.size)
                return student, (torch.ones(2, backbone.size, backbone.size),)
            if is_int8 and part in ("backbone", "patches", "photo") and isinstance(backbone, IncludedBackbone):
                backbone.quantise(network.backbone)
            return network.traceable(part)

        code = code_digest(*NETWORK_SOURCES, source_of(type(backbone)))
        weights = self.model.fingerprint if part in OF_NO_CHANNEL else self.model.channels[self.channel]
        return on_device(self.device, f"{part}-{weights}-{self.runtime.precision}-{code}", build, self.runtime)


def networks_by_channel(
    model: Model, runtime: Runtime, load_frozen: FrozenLoader = load_frozen_backbone
) -> dict[str, Networks]:
    own = {name: Networks(model, runtime, load_frozen, name) for name in (KIND, LOOK)}
    return {name: own[model.config.network_of(name)] for name in own}
