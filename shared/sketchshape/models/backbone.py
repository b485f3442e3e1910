"""The frozen backbone: where its weights come from, and how it runs on this machine."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import InputError
from sketchshape.models.config import SiglipConfig
from sketchshape.models.runners import Runner, Traceable, onnx_runner, resolve_device, torch_runner
from sketchshape.options import Runtime

CHECKPOINT = "model.safetensors"
CPU_BATCH, GPU_BATCH = 4, 256  # more than a few pictures at once only spills a CPU's cache

# Pictures (N, size, size) → descriptors (N, rows, width).
Backbone = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
BackboneLoader = Callable[[SiglipConfig, int, Runtime], Backbone]


def find_file(name: str, config: SiglipConfig, runtime: Runtime) -> Path:
    """One of the publisher's files: from the folder that stands in for the hub, or else downloaded once."""
    if runtime.backbone is not None:
        path = runtime.backbone / name
        if not path.is_file():
            raise InputError(f"{path} is missing; put the files of {config.repository} in that folder")
        with path.open("rb") as file:
            if name == CHECKPOINT and hashlib.file_digest(file, "sha256").hexdigest() != config.sha256:
                raise InputError(f"{path} is not {config.repository} at {config.revision}; download that")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The download calls the hub even for a file that it already has.
    if isinstance(cached := try_to_load_from_cache(config.repository, name, revision=config.revision), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(config.repository, name, revision=config.revision))
    except OSError as error:
        raise InputError(
            f"{config.repository} could not be downloaded ({error}). Without a connection, put its "
            f"{name} in a folder and name that folder in SKETCHSHAPE_BACKBONE"
        ) from error


def backbone_name(config: SiglipConfig, size: int | None, runtime: Runtime) -> str:
    """Equal names give equal descriptors. The text tower has no size."""
    precision = runtime.precision if resolve_device(runtime.device) == "cpu" else "fp32"
    return f"siglip-{config.sha256[:12]}-{f'{size}px' if size else 'text'}-{precision}"


def load_siglip_backbone(config: SiglipConfig, size: int, runtime: Runtime) -> Backbone:
    device = resolve_device(runtime.device)

    def build() -> Traceable:
        import torch

        from sketchshape.models.int8 import calibration_pictures, quantise
        from sketchshape.models.siglip import load_siglip

        network = load_siglip(find_file(CHECKPOINT, config, runtime), size)
        if device == "cpu" and runtime.precision == "int8":
            quantise(network, calibration_pictures(size))
        return network, (torch.ones(2, size, size),)

    if device == "cpu":
        return in_batches(onnx_runner(backbone_name(config, size, runtime), build, runtime), device)
    return in_batches(torch_runner(build()[0], device), device)


def in_batches(run: Runner, device: str) -> Backbone:
    size = CPU_BATCH if device == "cpu" else GPU_BATCH

    def describe(pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        batches = (pictures[start : start + size] for start in range(0, len(pictures), size))
        return np.concatenate([run(batch / np.float32(255))[0] for batch in batches])

    return describe
