"""What a channel makes of a shape, and how that is stored."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.api.options import KIND, LOOK
from sketchshape.system import tensors


@dataclass(frozen=True)
class Features:
    """One channel's, of one shape."""

    vectors: NDArray[np.floating]  # (N, size), which are compared by inner products
    notes: NDArray[np.floating] = field(default_factory=lambda: np.zeros(0, np.float32))  # whatever else it keeps

    def encode(self) -> bytes:
        return tensors.save({"vectors": self.vectors.astype(np.float16), "notes": self.notes.astype(np.float16)})

    @classmethod
    def decode(cls, data: bytes, channel: str = "") -> Self:
        """In formats 1 and 2 the file has two channels' features, so one must be named."""
        arrays = {name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()}
        if "semantic" in arrays and channel in (KIND, LOOK):
            return cls(arrays["semantic"][None]) if channel == KIND else cls(arrays["view_specific"], arrays["surface"])
        return cls(arrays["vectors"], arrays["notes"])

    @classmethod
    def if_whole(cls, data: bytes | None, channel: str = "") -> Self | None:
        try:
            return cls.decode(data, channel) if data and tensors.is_whole(data) else None
        except KeyError:
            return None
