"""The views of a served library's entries, which its index lacks: from the bucket once, and then from this disk."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from sketchshape.api.options import LOOK
from sketchshape.api.records import hashed
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.catalog.layout import features_key
from sketchshape.vectors.rows import ChannelLayout, Row


class ViewCache:
    """Of one generation. A file has a row's revision and then its views, so one that is stale or cut short shows."""

    def __init__(self, catalog: Catalog, generation: str, layout: ChannelLayout, folder: Path) -> None:
        self.catalog, self.generation, self.folder = catalog, generation, folder
        self._shape = layout.vectors, layout.size

    def whole(self, rows: Mapping[str, Row]) -> dict[str, Row]:
        """By slot, without those whose features have gone or are damaged."""
        found = {slot: self._kept(slot, row) for slot, row in rows.items()}
        missing = [slot for slot, row in found.items() if not row]
        found |= zip(missing, self.catalog.each(self._read, map(rows.__getitem__, missing)), strict=True)
        return {slot: row for slot, row in found.items() if row}

    def forget(self, slots: Iterable[str]) -> None:
        for slot in slots:
            (self.folder / slot).unlink(missing_ok=True)

    def _kept(self, slot: str, row: Row) -> Row | None:
        with suppress(OSError, ValueError):
            if (data := (self.folder / slot).read_bytes()).startswith(row.revision.encode()):
                views = np.frombuffer(data, "<f2", offset=len(row.revision)).reshape(self._shape)
                return row.with_views(views.astype(np.float32))
        return None

    def _read(self, row: Row) -> Row | None:
        key, slot = features_key(self.catalog.channels(self.generation)[LOOK], row.shape), hashed(row.id)
        if not (features := Features.if_whole(self.catalog.store.get(key), LOOK)):
            record = self.catalog.record(slot)
            if record and record.shape == row.shape and self.catalog.generation() == self.generation:
                self.catalog.leave_out(self.catalog.damage(key))
            return None
        views = np.broadcast_to(features.vectors, self._shape)
        with suppress(OSError):  # a full disk must not stop a search
            self.folder.mkdir(exist_ok=True)
            (self.folder / slot).write_bytes(row.revision.encode() + views.astype("<f2").tobytes())
        return row.with_views(views)
