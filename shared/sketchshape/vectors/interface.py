"""What searching and writing need of an index, and the part of it that every kind shares."""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import DamagedError
from sketchshape.api.options import LOOK
from sketchshape.api.records import hashed
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import LogPosition
from sketchshape.catalog.layout import is_live
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row
from sketchshape.vectors.shortlisting import Wanted

C = TypeVar("C")  # a connection to whatever holds the rows
BATCH = 500  # rows that are read and written together
CACHED_ROWS = 2048  # that a process keeps, as searches overlap and a row is large

Vectors = NDArray[np.floating]
Slots = frozenset[str] | None  # the only entries that may be found, if not all
Batch = dict[str, Row | None]  # each slot's row, or None if its entry is gone


class VectorIndex(ABC, Generic[C]):
    """Finds the entries nearest to a query, among the features that one generation's model made.

    Each channel has a part of its own, and an entry is there once look has seen it. It holds nothing that the catalog
    lacks. It remembers how far it has applied the catalog's log of changes, and `catch_up` applies the rest, or reads
    every entry again if the log does not lead on from there. It leaves out an entry whose record or features are
    damaged.
    """

    def __init__(self, catalog: Catalog, generation: str, layout: IndexLayout) -> None:
        self.catalog, self.generation, self.layout = catalog, generation, layout
        self._caching = threading.Lock()
        self._cache: OrderedDict[str, Row] = OrderedDict()  # by revision, most recently used last

    @abstractmethod
    def refresh(self) -> None:
        """Before a search, so that it finds all that has been reported added."""

    @abstractmethod
    def nearest(self, channel: str, vector: Vectors, count: int, among: Slots, exact: bool) -> list[Neighbour]:
        """The best first, of the entries that the channel has seen. Unless `exact`, it may miss a few."""

    @abstractmethod
    def holds(self, channel: str) -> bool:
        """Whether a channel has seen any entry."""

    @abstractmethod
    def shortlist(self, wanted: Wanted, among: Slots) -> list[Neighbour]:
        """In no order. It may miss a few entries."""

    @abstractmethod
    def rows(self, slots: Sequence[str]) -> dict[str, Row]:
        """Those that it has, by slot."""

    def load(self, neighbours: Sequence[Neighbour]) -> list[Row]:
        """The whole rows in the same order, without those that were removed meanwhile."""
        with self._caching:
            found = {n.id: self._cache[n.revision] for n in neighbours if n.revision in self._cache}
        if missing := [hashed(neighbour.id) for neighbour in neighbours if neighbour.id not in found]:
            found |= {row.id: row for row in self.rows(missing).values()}
        self._remember(found.values())
        return [found[neighbour.id] for neighbour in neighbours if neighbour.id in found]

    def catch_up(self, also: Collection[str] = ()) -> None:
        """Apply the log up to its head, and read some slots again. Doing any part of that twice is harmless."""
        with self._connected() as connection:
            applied = self._applied(connection)
            head = self.catalog.log.head()  # read second, or another writer could make the index look ahead of the log
            if applied is None:
                self._build(connection, self._batches(self.catalog.slots()), head)
                return
            changed = self.catalog.changed_slots(applied, head, lambda: self._slots(connection))
            if changed is None:
                changed = {*self.catalog.slots(), *self._slots(connection)}
            slots = sorted(filter(is_live, {*changed, *also}))
            if slots or applied != head:
                self._update(connection, self._batches(slots), head, is_logged=not also)

    def differences(self) -> set[str]:
        """The slots for which it holds anything else than the catalog gives. Nothing may be changing."""
        slots = self.catalog.slots()
        with self._connected() as connection:
            found = set(self._slots(connection)).difference(slots)
        for batch in self._batches(slots):
            with self._connected() as connection:
                found |= self._differing(connection, batch)
        return found

    @abstractmethod
    def rebuild(self) -> None:
        """Read every entry again. No search meanwhile sees a part of the library for the whole."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def check_ready(self) -> None:
        """Fails when a search would, at a cost that does not grow with the library."""

    @abstractmethod
    def drop(self) -> None: ...

    @abstractmethod
    def drop_other_generations(self) -> None:
        """Of this library, and of no other."""

    @abstractmethod
    def _connected(self) -> AbstractContextManager[C]:
        """A failure of what holds the rows leaves it as one of our own errors."""

    @abstractmethod
    def _applied(self, connection: C) -> LogPosition | None:
        """None if the index is missing, half built or of another schema."""

    @abstractmethod
    def _build(self, connection: C, batches: Iterable[Batch], head: LogPosition) -> None:
        """Replace all that is there."""

    @abstractmethod
    def _update(self, connection: C, batches: Iterable[Batch], head: LogPosition, is_logged: bool) -> None:
        """`head` counts as applied only once all the rows are durable. `is_logged` if the log names them all."""

    @abstractmethod
    def _slots(self, connection: C) -> Iterable[str]: ...

    @abstractmethod
    def _differing(self, connection: C, batch: Batch) -> set[str]: ...

    def _remember(self, rows: Iterable[Row]) -> None:
        with self._caching:
            for row in rows:
                self._cache[row.revision] = row
                self._cache.move_to_end(row.revision)
            while len(self._cache) > CACHED_ROWS:
                self._cache.popitem(last=False)

    def _batches(self, slots: Sequence[str]) -> Iterator[Batch]:
        for start in range(0, len(slots), BATCH):
            batch = slots[start : start + BATCH]
            yield dict(zip(batch, self.catalog.each(self._read, batch), strict=True))

    def _read(self, slot: str) -> Row | None:
        if (record := self.catalog.record(slot)) is None or LOOK in record.entry.waiting:
            return None
        try:
            return Row.of(record, self.catalog.features(self.generation, record), self.layout)
        except DamagedError as error:
            if self.catalog.record(slot) != record:  # a writer changed it between the two reads
                return self._read(slot)
            self.catalog.leave_out(error)
            return None


def differing(batch: Batch, held: Iterable[Row]) -> set[str]:
    """The slots whose rows are not those that are held."""
    theirs = {hashed(row.id): row for row in held}
    same = {slot for slot, row in batch.items() if row and slot in theirs and row.is_as(theirs[slot])}
    return {slot for slot, row in batch.items() if row or slot in theirs} - same
