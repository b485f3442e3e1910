"""A file of equally long lines of numbers, which is read by mapping it into memory."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sketchshape.system.atomic import write_atomically


class MatrixFile:
    """All processes that map it share one copy, which the system may drop when memory is short."""

    def __init__(self, path: Path, line_shape: tuple[int, ...], element: DTypeLike) -> None:
        self.path, self.line_shape, self.element = path, line_shape, np.dtype(element)
        self.line_bytes = math.prod(line_shape) * self.element.itemsize
        self.lines: NDArray[Any] = np.zeros((0, *line_shape), self.element)

    def create(self) -> None:
        """As a new file, since cutting short one that another process has mapped would crash that process."""
        write_atomically(self.path, b"")

    def map(self, count: int) -> None:
        """Make `lines` the first so many."""
        if not self.path.exists() or self.path.stat().st_size < count * self.line_bytes:
            raise EOFError(f"{self.path.name} is cut short")
        shape = count, *self.line_shape
        is_empty = not count * self.line_bytes
        mapped = np.zeros(shape, self.element) if is_empty else np.memmap(self.path, self.element, "r", shape=shape)
        self.lines = np.asarray(mapped)

    def write(self, lines: Mapping[int, NDArray[Any]], count: int) -> None:
        """Some lines by number, of so many in all. Those never written take no room. It is durable once it returns."""
        if not self.line_bytes or not (lines or self.path.stat().st_size < count * self.line_bytes):
            return
        with self.path.open("r+b") as file:
            file.truncate(max(file.seek(0, os.SEEK_END), count * self.line_bytes))
            for number, line in lines.items():
                file.seek(number * self.line_bytes)
                file.write(line.astype(self.element).tobytes())
            file.flush()
            os.fsync(file.fileno())
