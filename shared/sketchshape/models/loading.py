"""A model's networks, ready to run on arrays. With a warm cache, a CPU needs no torch for them."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sketchshape.models.backbone import Backbone, BackboneLoader, in_batches
from sketchshape.models.folder import Model
from sketchshape.models.runners import Runner, Traceable, onnx_runner, resolve_device, torch_runner
from sketchshape.models.text import NEUTRAL, TextTower
from sketchshape.options import Runtime, Style

Part = Literal["backbone", "photo", "sketch", "text", "shape", "recognise", "surface", "cameras"]


class Networks:
    def __init__(self, model: Model, runtime: Runtime, load_backbone: BackboneLoader) -> None:
        self.model, self.runtime, self.load_backbone = model, runtime, load_backbone
        self._loaded: dict[str | int, Any] = {}
        self._loading = threading.RLock()

    @cached_property
    def device(self) -> str:
        return resolve_device(self.runtime.device)

    def describe(self, pictures: NDArray[np.uint8], style: Style) -> NDArray[np.float32]:
        """The backbone: (N, size, size) → (N, rows, width)."""
        config, size = self.model.config.backbone, pictures.shape[-1]
        if config.kind != "siglip":
            part: Part = "photo" if style == "shaded" and self.model.config.takes_photos else "backbone"
            return in_batches(partial(self.run, part), self.device)(pictures)
        backbone: Backbone = self._once(size, lambda: self.load_backbone(config, size, self.runtime))
        return backbone(pictures)

    def read(self, text: str) -> NDArray[np.float32]:
        """The text tower: how the text's embedding (1, width) differs from that of a text that says nothing."""
        config = self.model.config.backbone
        assert config.kind == "siglip"
        tower: TextTower = self._once("tower", lambda: TextTower(config, self.runtime))
        return tower([text]) - self._once("neutral", lambda: tower([NEUTRAL]))

    def run(self, part: Part, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        return self.runner(part)(*arrays)

    def runner(self, part: Part) -> Runner:
        runner: Runner = self._once(part, lambda: self._load(part))
        return runner

    def _once(self, key: str | int, load: Callable[[], Any]) -> Any:
        with self._loading:
            if key not in self._loaded:
                self._loaded[key] = load()
            return self._loaded[key]

    def _load(self, part: Part) -> Runner:
        def build() -> Traceable:
            from sketchshape.models.network import load_network

            return load_network(self.model).traceable(part)

        if self.device == "cpu":
            return onnx_runner(f"{part}-{self.model.fingerprint}", build, self.runtime)
        return torch_runner(build()[0], self.device)
