"""The service's index, in Milvus."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sketchshape.api.options import KIND, LOOK
from sketchshape.api.records import hashed
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import LogPosition
from sketchshape.vectors import milvus_rows
from sketchshape.vectors.interface import BATCH, Batch, Slots, VectorIndex, Vectors, ViewQuery
from sketchshape.vectors.milvus_rows import NEIGHBOUR_FIELDS, Fields
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row

if TYPE_CHECKING:
    from pymilvus import MilvusClient

# The collection's property that says how far the log is applied. Raise its number with each change to the schema:
# a collection without it is built again.
APPLIED, SIZE = "sketchshape.applied7", "sketchshape.entries"
FORMAT_1_PREFIX, FORMAT_1_APPLIED = "shapes_", "sketchshape.mark2"

Connect = Callable[[], AbstractContextManager["MilvusClient"]]
LargeIndex = Literal["IVF_FLAT", "HNSW"]
EXACT_ROWS = 8000  # up to which a search compares the query with every row
VIEWS_AN_ENTRY = 3  # hits among the views for each entry that is wanted, as an entry's views come together
FEW_SLOTS = 400  # that a filter leaves, which are then all in the shortlist
SPARE, HITS_A_ROW, MOST_HITS = 2, 4, 16_384  # a row that is read costs as much as four hits
CELLS, PROBED_CELLS = 128, 40  # of an IVF index, in each of Milvus's segments
SIZE_SECONDS = 5  # for which a reader trusts the number of entries that it last read
BUILD_PARAMETERS = {"IVF_FLAT": {"nlist": CELLS}, "HNSW": {"M": 16, "efConstruction": 100}}


class MilvusIndex(VectorIndex["MilvusClient"]):
    """Any number of processes search it, while the one index writer keeps it up to date.

    A strongly consistent read waits for a Milvus server's next tick, so only the writer makes one, after each change.
    What it has then seen, every later read sees at once. A collection has its large index from the start, and is
    searched in full while it is small, so that growing never interrupts a search.
    """

    cached_rows = milvus_rows.CACHED_ROWS

    def __init__(
        self,
        catalog: Catalog,
        generation: str,
        layout: IndexLayout,
        connect: Connect,
        library: str,
        large: LargeIndex,
    ) -> None:
        """`library` is a name that no other library in the Milvus database has."""
        super().__init__(catalog, generation, layout)
        self._connect, self.large, self._prefix = connect, large, f"library_{hashed(library)}_"
        self.entries, searched = self._prefix + generation, [name for name, its in layout.items() if its.is_searched]
        self.others = {name: f"{self.entries}_{name}" for name in searched if name != KIND}  # collections, by channel
        self._collections = [self.entries, *self.others.values()]
        self._size, self._size_read = 0, -math.inf

    def nearest(
        self, semantic: Vectors, count: int, tags: Iterable[str], exact: bool, among: Slots = None
    ) -> list[Neighbour]:
        if among is not None:
            return self._nearest_among(semantic, count, list(tags), exact, among)
        with self._connected() as milvus:
            hits = self._search(milvus, KIND, semantic, count, list(tags), exact, NEIGHBOUR_FIELDS)
        return [milvus_rows.to_neighbour(hit["entity"]) for hit in hits]

    def shortlist(
        self,
        semantic: Vectors,
        by_kind: int,
        views: Sequence[ViewQuery],
        by_view: int,
        tags: Iterable[str],
        among: Slots = None,
    ) -> list[Neighbour]:
        if among is not None and len(among) <= FEW_SLOTS:
            return self.nearest(semantic, FEW_SLOTS, tags, True, among)
        found = self.nearest(semantic, by_kind, tags := list(tags), False, among)
        found += [
            neighbour for wanted in views for neighbour in self._nearest_by_view(LOOK, wanted, by_view, tags, among)
        ]
        return list({neighbour.id: neighbour for neighbour in found}.values())

    def nearest_in(
        self, channel: str, vector: Vectors, count: int, tags: Iterable[str], among: Slots = None
    ) -> list[Neighbour]:
        wanted = ViewQuery(vector[None], np.zeros(1, int), np.zeros(1, int), np.zeros(1))
        return self._nearest_by_view(channel, wanted, count, list(tags), among)

    def holds(self, channel: str) -> bool:
        with self._connected() as milvus:
            return bool(milvus.query(self.others[channel], "", ["key"], limit=1))

    def _nearest_among(
        self, semantic: Vectors, count: int, tags: list[str], exact: bool, among: frozenset[str]
    ) -> list[Neighbour]:
        """Milvus Lite would check a filter on every row. So few are read outright, and many picked from more hits."""
        slots, enough = sorted(among), SPARE * count
        with self._connected() as milvus:
            while enough < min(HITS_A_ROW * len(among), MOST_HITS) and len(among) > FEW_SLOTS:
                hits = self._search(milvus, KIND, semantic, enough, tags, exact, ["key"])
                chosen = [hit["entity"]["key"] for hit in hits if hit["entity"]["key"] in among]
                if len(chosen) >= count or len(hits) < enough:
                    slots = chosen[:count]
                    break
                enough = math.ceil(enough * SPARE * count / max(len(chosen), count / 16))
            rows = self._get(milvus, self.entries, slots, [*NEIGHBOUR_FIELDS, "tags"] if tags else NEIGHBOUR_FIELDS)
            wanted = set(map(hashed, tags))
            found = [milvus_rows.to_neighbour(row) for row in rows if wanted <= set(row.get("tags", ()))]
        return sorted(found, key=lambda neighbour: (-(neighbour.semantic @ semantic), neighbour.id))[:count]

    def _nearest_by_view(
        self, channel: str, wanted: ViewQuery, count: int, tags: list[str], among: Slots
    ) -> list[Neighbour]:
        """Each vector is compared with all views. One that is in few pairs is given few hits."""
        pairs, hits, each = np.bincount(wanted.vector), [], min(VIEWS_AN_ENTRY, self.layout[channel].vectors)
        with self._connected() as milvus:
            for vector, share in zip(wanted.vectors, pairs / pairs.max(), strict=True):
                enough = math.ceil(each * count * share * (1 if among is None else SPARE))
                hits += self._search(milvus, channel, vector, enough, tags, False, ["slot"])
            hits.sort(key=lambda hit: -hit["distance"])
            ranked = dict.fromkeys(hit["entity"]["slot"] for hit in hits)
            slots = [slot for slot in ranked if among is None or slot in among][:count]
            found = {fields["key"]: fields for fields in self._get(milvus, self.entries, slots, NEIGHBOUR_FIELDS)}
        return [milvus_rows.to_neighbour(found[slot]) for slot in slots if slot in found]

    def count(self) -> int:
        with self._connected() as milvus:
            return self._read_size(milvus)

    def check_ready(self) -> None:
        with self._connected() as milvus:
            for collection in self._collections:
                milvus.get(collection, [hashed("")], output_fields=["key"])
            self._read_size(milvus)

    def drop(self) -> None:
        with self._connected() as milvus:
            self._drop(milvus)

    def drop_other_generations(self) -> None:
        with self._connected() as milvus:
            for collection in milvus.list_collections():
                if collection.startswith(self._prefix) and collection not in self._collections:
                    milvus.drop_collection(collection)

    def _connected(self) -> AbstractContextManager["MilvusClient"]:
        return self._connect()

    def _search(
        self,
        milvus: "MilvusClient",
        channel: str,
        query: Vectors,
        count: int,
        tags: list[str],
        exact: bool,
        fields: list[str],
    ) -> list[Any]:
        condition = f"array_contains_all(tags, {json.dumps(list(map(hashed, tags)))})" if tags else ""
        collection = self.others.get(channel, self.entries)

        def probe(cells: int, breadth: int) -> list[Any]:
            effort = {"params": {"nprobe": cells, "ef": max(2 * count, breadth)}}
            return list(milvus.search(collection, [query], condition, count, fields, effort)[0])

        entries = self._size if time.monotonic() < self._size_read + SIZE_SECONDS else self._read_size(milvus)
        if (rows := entries * self.layout[channel].vectors) <= EXACT_ROWS:
            return probe(CELLS, 2 * rows)
        # The nearest cells may hold few of the rows with those tags, or few rows at all after deletions.
        if exact or tags or len(found := probe(PROBED_CELLS, 0)) < count:
            return probe(CELLS, 0)
        return found

    def _read_size(self, milvus: "MilvusClient") -> int:
        self._size = int(milvus.describe_collection(self.entries)["properties"].get(SIZE, 0))
        self._size_read = time.monotonic()
        return self._size

    def _get(self, milvus: "MilvusClient", collection: str, keys: Sequence[str], fields: list[str]) -> Iterator[Fields]:
        for start in range(0, len(keys), BATCH):
            yield from milvus.get(collection, list(keys[start : start + BATCH]), output_fields=fields)

    def _fetch(self, milvus: "MilvusClient", slots: Sequence[str]) -> Iterable[Row]:
        return map(
            milvus_rows.to_row, self._get(milvus, self.entries, slots, list(milvus_rows.entry_texts(self.layout)))
        )

    def _slots(self, milvus: "MilvusClient", start: str = "") -> list[str]:
        """Those that start so. A query gives only so many rows."""
        rows = milvus.query(self.entries, f'key >= "{start}" and key < "{start}g"', ["key"], limit=MOST_HITS)
        if len(rows) < MOST_HITS:
            return [row["key"] for row in rows]
        return [slot for digit in "0123456789abcdef" for slot in self._slots(milvus, start + digit)]

    def _differing_copies(self, milvus: "MilvusClient", rows: dict[str, Row]) -> set[str]:
        wanted = {self.entries: [milvus_rows.entry_fields(*each, self.layout) for each in rows.items()]}
        wanted |= {collection: self._view_rows(rows, channel) for channel, collection in self.others.items()}
        differing = set()
        for collection, expected in wanted.items():
            keys = [fields["key"] for fields in expected]
            held = {fields["key"]: fields for fields in self._get(milvus, collection, keys, ["vector", "tags"])}
            for fields in expected:
                copy = held.get(fields["key"])
                if (
                    not copy
                    or list(copy["tags"]) != fields["tags"]
                    or not np.array_equal(copy["vector"], fields["vector"])
                ):
                    differing.add(fields["key"].partition(".")[0])
        return differing

    def _view_rows(self, rows: dict[str, Row], channel: str) -> list[Fields]:
        return [fields for slot, row in rows.items() for fields in milvus_rows.view_fields(slot, row, channel)]

    def _applied(self, milvus: "MilvusClient") -> LogPosition | None:
        applied = _position(milvus, self.entries, APPLIED)
        if applied is None or not all(map(milvus.has_collection, self._collections[1:])):
            return None
        for collection in self._collections:  # a server that has restarted has none loaded
            if milvus.get_load_state(collection)["state"].name != "Loaded":
                milvus.load_collection(collection)
        return applied

    def _build(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition) -> None:
        self._drop(milvus)
        self._create(milvus, self.entries, self.layout[KIND].size, milvus_rows.entry_texts(self.layout))
        for channel, collection in self.others.items():
            self._create(milvus, collection, self.layout[channel].size, milvus_rows.VIEW_TEXTS)
        for batch in batches:
            self._write(milvus, batch, is_first=True)
        for collection in self._collections:
            parameters = milvus.prepare_index_params()
            parameters.add_index("vector", self.large, "vector", metric_type="IP", params=BUILD_PARAMETERS[self.large])
            milvus.create_index(collection, parameters)
            milvus.load_collection(collection)
        self._record(milvus, head)
        self._drop_format_1(milvus)

    def _update(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition) -> None:
        for batch in batches:
            self._write(milvus, batch, is_first=False)
        self._record(milvus, head)

    def _create(self, milvus: "MilvusClient", collection: str, dimensions: int, texts: dict[str, int]) -> None:
        schema = milvus_rows.schema(milvus, dimensions, texts)
        milvus.create_collection(collection, schema=schema, consistency_level="Bounded")
        milvus.release_collection(collection)  # a search must fail rather than see half the rows

    def _write(self, milvus: "MilvusClient", batch: Batch, is_first: bool) -> None:
        """The first rows go into collections that are not loaded, and have nothing to replace."""
        present = {slot: row for slot, row in batch.items() if row}
        put, gone = milvus.insert if is_first else milvus.upsert, [slot for slot in batch if slot not in present]
        if present:
            put(self.entries, [milvus_rows.entry_fields(*each, self.layout) for each in present.items()])
        if gone and not is_first:
            milvus.delete(self.entries, ids=gone)
        for channel, collection in self.others.items():
            if rows := self._view_rows(present, channel):
                put(collection, rows)
            possible = {key for slot in batch for key in milvus_rows.view_keys(slot, self.layout[channel].vectors)}
            unused = [] if is_first else sorted(possible - {fields["key"] for fields in rows})
            if stale := [fields["key"] for fields in self._get(milvus, collection, unused, ["key"])]:
                milvus.delete(collection, ids=stale)

    def _record(self, milvus: "MilvusClient", applied: LogPosition) -> None:
        """The position must never be ahead of the rows that are on disk, or of those that a search sees."""
        # A server's log is durable, and it allows one flush in ten seconds. Milvus Lite syncs nothing but a flush.
        for collection in self._collections if milvus.get_server_version().startswith("milvus_lite") else ():
            milvus.flush(collection)
        with ThreadPoolExecutor(len(self._collections)) as beside:  # so that all wait for the same tick
            nothing = partial(milvus.get, ids=[hashed("")], output_fields=["key"], consistency_level="Strong")
            views = beside.map(nothing, self._collections[1:])
            [counted] = milvus.query(self.entries, output_fields=["count(*)"], consistency_level="Strong")
            list(views)
        properties = {APPLIED: f"{applied.number}:{applied.token}", SIZE: str(counted["count(*)"])}
        milvus.alter_collection_properties(self.entries, properties)
        self._size_read = -math.inf

    def _drop(self, milvus: "MilvusClient") -> None:
        """With the collections of an earlier schema."""
        for collection in sorted(each for each in milvus.list_collections() if each.startswith(self.entries)):
            milvus.drop_collection(collection)

    def _drop_format_1(self, milvus: "MilvusClient") -> None:
        """Its name says nothing of a library, so it is ours only if it has followed our log."""
        collection = FORMAT_1_PREFIX + self.generation
        applied = _position(milvus, collection, FORMAT_1_APPLIED)
        if applied and applied.token and self.catalog.log.holds(applied):
            milvus.drop_collection(collection)


def _position(milvus: "MilvusClient", collection: str, name: str) -> LogPosition | None:
    if not milvus.has_collection(collection):
        return None
    if not (text := milvus.describe_collection(collection)["properties"].get(name)):
        return None
    number, token = text.split(":")
    return LogPosition(int(number), token)
