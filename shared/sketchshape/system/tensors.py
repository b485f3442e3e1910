"""Arrays as safetensors that carry their own digest, so that damage shows."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

HEADER_BYTES = 1024  # that hold the whole header of a few arrays


def save(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    ordered = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(ordered, {"sha256": _digest(ordered)})


def is_whole(data: bytes) -> bool:
    """What format 1 stored has no digest, and is whole if it can be read."""
    try:
        arrays = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError):
        return False
    written = _header(data).get("__metadata__")
    return written is None or written == {"sha256": _digest(arrays)}


def promised_length(start: bytes) -> int | None:
    """Of the file that has these first bytes."""
    try:
        ends = [array["data_offsets"][1] for name, array in _header(start).items() if name != "__metadata__"]
        return int(8 + int.from_bytes(start[:8], "little") + max(ends))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _header(data: bytes) -> Any:
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])


def _digest(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
