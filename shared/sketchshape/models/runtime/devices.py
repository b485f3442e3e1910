"""Choosing where networks run."""

import shutil

from sketchshape.errors import InputError


def resolve_device(device: str) -> str:
    """The torch device for a setting. Torch takes a second to import, so it is asked last."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device not in ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]:
        raise InputError(f"there is no device {device}; choose auto, cpu, cuda or cuda:N")
    if not torch.cuda.is_available():
        raise InputError("torch sees no GPU; choose the device cpu, or install a CUDA build of torch")
    return device
