"""A cache of the frozen backbone's outputs, so that long runs resume and repeat cheaply."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone, load_frozen_backbone
from sketchshape.models.runtime.runners import Describer, Views, on_host


class ArrayCache:
    """Equally long arrays in half precision, keyed by the bytes that they were computed from."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)

    def get(self, inputs: Sequence[bytes], compute: Callable[[list[int]], NDArray[np.floating]]) -> NDArray[np.float32]:
        """(inputs, length). `compute` is given the positions of the inputs that are new."""
        keys = [hashlib.sha256(data).digest() for data in inputs]
        with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS descriptors (key BLOB PRIMARY KEY, value BLOB)")
            query = "SELECT key, value FROM descriptors WHERE key = ?"
            known = dict(row for key in keys for row in database.execute(query, [key]))
            if missing := {key: number for number, key in enumerate(keys) if key not in known}:
                computed = compute(list(missing.values())).astype(np.float16)
                new = {key: row.tobytes() for key, row in zip(missing, computed, strict=True)}
                database.executemany("INSERT OR IGNORE INTO descriptors VALUES (?, ?)", new.items())
                known |= new
        rows = np.frombuffer(b"".join(known[key] for key in keys), np.float16)
        return rows.reshape(len(keys), -1).astype(np.float32)


class CachedBackbone:
    """A `Describer` that describes each picture once."""

    def __init__(self, config: FrozenBackbone, size: int, runtime: Runtime, in_colour: bool = False) -> None:
        self.config, self.size, self.runtime, self.in_colour = config, size, runtime, in_colour
        name = config.export_name(size, runtime)
        self.cache = ArrayCache(runtime.cache / "descriptors" / f"{name}.db")

    @cached_property
    def _backbone(self) -> Describer:
        return load_frozen_backbone(self.config, self.size, self.runtime, self.in_colour)

    def __call__(self, views: Views) -> NDArray[np.float32]:
        pictures = on_host(views)
        rows = self.cache.get([picture.tobytes() for picture in pictures], lambda new: self._backbone(pictures[new]))
        return rows.reshape(len(pictures), *self.config.descriptor_shape)
