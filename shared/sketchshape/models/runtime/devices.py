"""Choosing where networks run."""

import logging
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sketchshape.api.errors import SetupError
from sketchshape.api.options import REHEARSAL

if TYPE_CHECKING:
    import torch

DRIVERS = (Path("/dev/nvidiactl"), Path("/dev/dxg"))  # a container is given its GPU's, and the second is WSL's

log = logging.getLogger(__name__)


def resolve_device(device: str) -> str:
    """The torch device for a setting. Torch takes a second to import, so it is asked last."""
    if device in ("cpu", REHEARSAL):
        return device
    if device == "auto" and not any(driver.exists() for driver in DRIVERS):
        return "cpu"
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else _cpu_beside_a_gpu()
    if device.partition(":")[0] == "cuda" and not torch.cuda.is_available():
        raise SetupError(
            "a GPU is asked for, and torch sees none; install a CUDA build of torch, and have the driver's libraries "
            "on LD_LIBRARY_PATH, or choose the device cpu"
        )
    if device not in ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]:
        raise SetupError(f"there is no device {device}; choose auto, cpu, cuda or cuda:N")
    return device


def half_precision(device: str) -> "torch.dtype":
    """Bfloat16 has the range of float32, and older GPUs lack it."""
    import torch

    return torch.float16 if device.startswith("cuda") and not torch.cuda.is_bf16_supported(False) else torch.bfloat16


@cache
def _cpu_beside_a_gpu() -> str:
    log.warning("This machine has a GPU's driver, but torch sees no GPU, so the CPU is used")
    return "cpu"
