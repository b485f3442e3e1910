"""The service's index, in Milvus."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from sketchshape.api.errors import UnavailableError
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.records import hashed
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import LogPosition
from sketchshape.catalog.layout import is_live
from sketchshape.vectors import milvus_rows
from sketchshape.vectors.interface import BATCH, Batch, Slots, VectorIndex, Vectors, differing
from sketchshape.vectors.matrix import MatrixIndex
from sketchshape.vectors.milvus_rows import Fields
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row
from sketchshape.vectors.shortlisting import Wanted
from sketchshape.vectors.view_cache import ViewCache

if TYPE_CHECKING:
    from pymilvus import MilvusClient

SCHEMA = 8  # it ends a collection's name. Raise it with each change to the rows, and they are built again.
# The key of the row that says how far the log is applied. Its token goes on with an epoch, which is new whenever rows
# were written that the log does not name.
MARK = "mark"
FORMAT_1_PREFIX, FORMAT_1_APPLIED = "shapes_", "sketchshape.mark2"

Connect = Callable[[], AbstractContextManager["MilvusClient"]]
LargeIndex = Literal["IVF_FLAT", "HNSW"]
EXACT_ROWS, MOST_HITS = 8000, 16_384  # up to the first, a search compares the query with every row
CELLS, PROBED_CELLS = 128, 40  # of an IVF index, in each of Milvus's segments
BUILD_PARAMETERS = {"IVF_FLAT": {"nlist": CELLS}, "HNSW": {"M": 16, "efConstruction": 100}}


class MilvusIndex(VectorIndex["MilvusClient"]):
    """Any number of processes search it, while the one index writer keeps it up to date.

    Milvus finds the nearest by kind and by further channels. It has a row for each entry, with short codes in place of
    the views. A searcher follows those rows into a `MatrixIndex` of its own, which applies filters and shortlists by
    look, as Milvus could do neither within a search's time.

    A strongly consistent read waits for a Milvus server's next tick, so only the writer makes one, after each change.
    What it has then seen, every later read sees at once.
    """

    def __init__(
        self,
        catalog: Catalog,
        generation: str,
        layout: IndexLayout,
        home: Path,
        connect: Connect,
        library: str,
        large: LargeIndex,
    ) -> None:
        """`home` is a folder of this process's own, and `library` a name that no other in the Milvus database has."""
        super().__init__(catalog, generation, layout)
        self._connect, self.large, self._prefix = connect, large, collection_prefix(library)
        self.entries = f"{self._prefix}{generation}_{SCHEMA}"
        further = (name for name in layout if name not in (KIND, LOOK))
        self.others = {name: f"{self.entries}_{name}" for name in further}  # collections, by channel
        self._collections, self._following = [*self.others.values(), self.entries], threading.Lock()
        short = {**layout, LOOK: replace(layout[LOOK], size=0)}
        self.copy = MatrixIndex(catalog, generation, short, home, home / "lock", -1)
        self._views = ViewCache(catalog, generation, layout[LOOK], self.copy.folder / "views")

    def refresh(self) -> None:
        if (followed := self.copy.position()) is None or _in_log(followed) != self.catalog.log.head():
            self.follow()

    def follow(self) -> None:
        """Bring this process's copy up to what Milvus holds."""
        with self._following, self._connected() as milvus:
            if (mark := self._whole_mark(milvus)) == (followed := self.copy.position()):
                return
            is_logged = followed and _epoch(followed) == _epoch(mark)
            changed = self.catalog.log.touched(_in_log(followed), _in_log(mark)) if followed and is_logged else None
            if changed is None:
                held = self.copy.revisions() if followed else {}
                changed = {slot for slot, _ in self._revisions(milvus).items() ^ held.items()}
            slots = sorted(filter(is_live, changed))
            parts = (slots[start : start + BATCH] for start in range(0, len(slots), BATCH))
            self.copy.take((dict.fromkeys(part) | self._fetch(milvus, part) for part in parts), mark)
            self._views.forget(slots if followed else ())

    def nearest(self, channel: str, vector: Vectors, count: int, among: Slots, exact: bool) -> list[Neighbour]:
        if among is None and not exact:
            size, each = self.copy.count(channel), self.layout[channel].vectors
            cells, limit = CELLS if size * each <= EXACT_ROWS else PROBED_CELLS, min(count * each + 1, MOST_HITS)
            effort = {
                "params": {"nprobe": cells, "ef": max(2 * limit, min(size * each, EXACT_ROWS) * (cells == CELLS))}
            }
            with self._connected() as milvus:
                [hits] = milvus.search(self.others.get(channel, self.entries), [vector], "", limit, ["key"], effort)
            found = self.copy.neighbours(dict.fromkeys(hit["entity"]["key"].partition(".")[0] for hit in hits))
            if len(found) >= min(count, size):  # the nearest cells may hold too few, after deletions
                return found[:count]
        return self.copy.nearest(channel, vector, count, among)

    def holds(self, channel: str) -> bool:
        return self.copy.holds(channel)

    def shortlist(self, wanted: Wanted, among: Slots) -> list[Neighbour]:
        return self.copy.shortlist(wanted, among)

    def rows(self, slots: Sequence[str]) -> dict[str, Row]:
        return self._views.whole(self.copy.rows(slots))

    def count(self) -> int:
        self.follow()
        return self.copy.count()

    def check_ready(self) -> None:
        with self._connected() as milvus:
            self._whole_mark(milvus)

    def rebuild(self) -> None:
        """In place, unless it is to be of another type."""
        with self._connected() as milvus:
            if self._applied(milvus) and milvus.describe_index(self.entries, "vector")["index_type"] == self.large:
                slots = [*self._slots(milvus), *self.catalog.slots()]
            else:
                self._drop(milvus)
                slots = []
        self.catch_up(also=slots)

    def drop(self) -> None:
        with self._connected() as milvus:
            self._drop(milvus)

    def drop_other_generations(self) -> None:
        with self._connected() as milvus:
            drop_collections(milvus, self._prefix, kept=self._collections)

    def _connected(self) -> AbstractContextManager["MilvusClient"]:
        return self._connect()

    def _get(self, milvus: "MilvusClient", collection: str, keys: Sequence[str], fields: list[str]) -> Iterator[Fields]:
        for start in range(0, len(keys), BATCH):
            yield from milvus.get(collection, list(keys[start : start + BATCH]), output_fields=fields)

    def _fetch(self, milvus: "MilvusClient", slots: Sequence[str]) -> dict[str, Row]:
        found = self._get(milvus, self.entries, slots, list(milvus_rows.entry_texts(self.layout)))
        return {fields["key"]: milvus_rows.to_row(fields) for fields in found}

    def _revisions(self, milvus: "MilvusClient", start: str = "") -> dict[str, str]:
        """By slot, of those that start so. A query gives only so many rows."""
        rows = milvus.query(self.entries, f'key >= "{start}" and key < "{start}g"', ["revision"], limit=MOST_HITS)
        if len(rows) < MOST_HITS:
            return {row["key"]: row["revision"] for row in rows}
        return {
            slot: its for digit in "0123456789abcdef" for slot, its in self._revisions(milvus, start + digit).items()
        }

    def _slots(self, milvus: "MilvusClient") -> Iterable[str]:
        return self._revisions(milvus)

    def _differing(self, milvus: "MilvusClient", batch: Batch) -> set[str]:
        found = differing(
            {slot: row and row.shortened() for slot, row in batch.items()}, self._fetch(milvus, [*batch]).values()
        )
        for collection, expected in self._fields(batch).items():
            held = self._get(milvus, collection, [fields["key"] for fields in expected], ["vector"])
            vectors = {fields["key"]: fields["vector"] for fields in held}
            wrong = (
                each["key"] for each in expected if not np.array_equal(vectors.get(each["key"], ()), each["vector"])
            )
            found |= {key.partition(".")[0] for key in wrong}
        return found

    def _fields(self, batch: Batch) -> dict[str, list[Fields]]:
        """By collection."""
        rows = [(slot, row) for slot, row in batch.items() if row]
        return {
            collection: [fields for each in rows for fields in milvus_rows.further_fields(*each, channel)]
            for channel, collection in self.others.items()
        } | {self.entries: [milvus_rows.entry_fields(*each, self.layout) for each in rows]}

    def _mark(self, milvus: "MilvusClient") -> LogPosition | None:
        return next((_position(row["entry_id"]) for row in self._get(milvus, self.entries, [MARK], ["entry_id"])), None)

    def _whole_mark(self, milvus: "MilvusClient") -> LogPosition:
        if (mark := self._mark(milvus)) is None:
            raise UnavailableError("the vector index is being built; try again later")
        return mark

    def _applied(self, milvus: "MilvusClient") -> LogPosition | None:
        for collection in self._collections:
            if not milvus.has_collection(collection):
                return None
            if milvus.get_load_state(collection)["state"].name != "Loaded":  # as on a server that has restarted
                if not milvus.list_indexes(collection):
                    return None
                milvus.load_collection(collection)
        return _in_log(mark) if (mark := self._mark(milvus)) else None

    def _build(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition) -> None:
        self._drop(milvus)
        for channel, collection in {**self.others, KIND: self.entries}.items():
            texts = milvus_rows.entry_texts(self.layout) if channel == KIND else {}
            schema = milvus_rows.schema(milvus, self.layout[channel].size, texts)
            milvus.create_collection(collection, schema=schema, consistency_level="Bounded")
            parameters = milvus.prepare_index_params()
            parameters.add_index("vector", self.large, "vector", metric_type="IP", params=BUILD_PARAMETERS[self.large])
            milvus.create_index(collection, parameters)
            milvus.load_collection(collection)
        for batch in batches:
            for collection, rows in self._fields(batch).items():
                if rows:
                    milvus.insert(collection, rows)
        self._record(milvus, head, None)
        self._drop_format_1(milvus)

    def _update(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition, is_logged: bool) -> None:
        for batch in batches:
            possible = {self.entries: list(batch)} | {
                collection: [key for slot in batch for key in milvus_rows.further_keys(slot, self.layout[name].vectors)]
                for name, collection in self.others.items()
            }
            for collection, rows in self._fields(batch).items():
                if rows:
                    milvus.upsert(collection, rows)
                unused = sorted(set(possible[collection]) - {fields["key"] for fields in rows})
                if stale := [fields["key"] for fields in self._get(milvus, collection, unused, ["key"])]:
                    milvus.delete(collection, ids=stale)
        self._record(milvus, head, self._mark(milvus) if is_logged else None)

    def _record(self, milvus: "MilvusClient", head: LogPosition, last: LogPosition | None) -> None:
        """The mark comes after the rows, so it is never ahead of those that are on disk, or that a search sees."""
        text = f"{head.number}:{head.token}/{_epoch(last) if last else secrets.token_hex(8)}"
        # A server's log is durable, and it allows one flush in ten seconds. Milvus Lite syncs nothing but a flush.
        is_lite = milvus.get_server_version().startswith("milvus_lite")
        for collection in self._collections:
            if collection == self.entries:
                milvus.upsert(collection, [milvus_rows.mark_fields(MARK, text, self.layout)])
            if is_lite:
                milvus.flush(collection)
        with ThreadPoolExecutor(len(self._collections)) as beside:  # so that all wait for the same tick
            read = partial(milvus.get, ids=[MARK], output_fields=["key"], consistency_level="Strong")
            list(beside.map(read, self._collections))

    def _drop(self, milvus: "MilvusClient") -> None:
        """With the collections of an earlier schema."""
        drop_collections(milvus, self._prefix + self.generation)

    def _drop_format_1(self, milvus: "MilvusClient") -> None:
        """Its name says nothing of a library, so it is ours only if it has followed our log."""
        if milvus.has_collection(collection := FORMAT_1_PREFIX + self.generation):
            applied = _position(milvus.describe_collection(collection)["properties"].get(FORMAT_1_APPLIED, "0:"))
            if applied.token and self.catalog.log.holds(applied):
                milvus.drop_collection(collection)


def collection_prefix(library: str) -> str:
    return f"library_{hashed(library)}_"


def drop_collections(milvus: "MilvusClient", prefix: str, kept: Sequence[str] = ()) -> None:
    """The one with the mark goes first."""
    for collection in sorted(
        each for each in milvus.list_collections() if each.startswith(prefix) and each not in kept
    ):
        milvus.drop_collection(collection)


def _position(text: str) -> LogPosition:
    number, token = text.split(":")
    return LogPosition(int(number), token)


def _in_log(mark: LogPosition) -> LogPosition:
    return LogPosition(mark.number, mark.token.partition("/")[0])


def _epoch(mark: LogPosition) -> str:
    return mark.token.partition("/")[2]
