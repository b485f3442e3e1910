"""Batches that fit a device's memory."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from sketchshape.api.errors import BusyError

T = TypeVar("T")
SHARE = 0.2  # of what is free at the start, as several stages may share a GPU
ON_A_CPU = 256 << 20

log = logging.getLogger(__name__)


class Batcher:
    """Splits work by what each item is thought to take. When memory runs out, later batches are smaller too."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.budget = SHARE * torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else ON_A_CPU

    def run(self, work: Callable[[slice], T], costs: Sequence[float]) -> list[T]:
        """The result of each batch, in order. `costs` are in bytes."""
        results, start, before = [], 0, np.cumsum([0, *costs])
        while start < len(costs):
            stop = max(start + 1, int(np.searchsorted(before, before[start] + self.budget, "right")) - 1)
            try:
                results.append(work(slice(start, stop)))
                start = stop
            except torch.OutOfMemoryError:
                if stop - start == 1:
                    raise BusyError(f"{self.device} has too little free memory; free some, or use the CPU") from None
                self.budget = (before[stop] - before[start]) / 2
                log.warning("%s ran out of memory, so its batches are halved", self.device)
        return results
