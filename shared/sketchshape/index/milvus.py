"""The service's index, in Milvus."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sketchshape.index import milvus_rows
from sketchshape.index.interface import BATCH, Batch, IndexLayout, Slots, VectorIndex, Vectors, ViewQuery
from sketchshape.index.milvus_rows import NEIGHBOUR_FIELDS, ROW_FIELDS, Fields
from sketchshape.index.rows import Neighbour, Row
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.changelog import LogPosition
from sketchshape.storage.layout import hashed

if TYPE_CHECKING:
    from pymilvus import MilvusClient

# The collection's property that says how far the log is applied. Raise its number with each change to the schema:
# a collection without it is built again.
APPLIED = "sketchshape.applied4"
FIRST_RELEASE_PREFIX, FIRST_RELEASE_APPLIED = "shapes_", "sketchshape.mark2"

Connect = Callable[[], AbstractContextManager["MilvusClient"]]
LargeIndex = Literal["IVF_FLAT", "HNSW"]
EXACT_ROWS = 8000  # up to which a search compares the query with every row
VIEWS_AN_ENTRY = 3  # hits among the views for each entry that is wanted, as an entry's views come together
FEW_SLOTS = 400  # that a filter leaves, which are then all in the shortlist
SPARE, HITS_A_ROW, MOST_HITS = 2, 4, 16_384  # a row that is read costs as much as four hits
CELLS, PROBED_CELLS = 128, 40  # of an IVF index, in each of Milvus's segments
BUILD_PARAMETERS = {"FLAT": {}, "IVF_FLAT": {"nlist": CELLS}, "HNSW": {"M": 16, "efConstruction": 100}}


class MilvusIndex(VectorIndex["MilvusClient"]):
    """Any number of processes search it, while the one index writer keeps it up to date."""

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
        self.entries, self.views = self._prefix + generation, f"{self._prefix}{generation}_views"
        self._collections = [self.entries, self.views] if layout.searches_views else [self.entries]
        self._is_tiny = dict.fromkeys(self._collections, False)  # the last search wanted more rows than there are

    def nearest(
        self, semantic: Vectors, count: int, tags: Iterable[str], exact: bool, among: Slots = None
    ) -> list[Neighbour]:
        if among is not None:
            return self._nearest_among(semantic, count, list(tags), exact, among)
        with self._connected() as milvus:
            hits = self._search(milvus, self.entries, semantic, count, list(tags), exact, NEIGHBOUR_FIELDS)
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
        found += [neighbour for wanted in views for neighbour in self._nearest_by_view(wanted, by_view, tags, among)]
        return list({neighbour.id: neighbour for neighbour in found}.values())

    def _nearest_among(
        self, semantic: Vectors, count: int, tags: list[str], exact: bool, among: frozenset[str]
    ) -> list[Neighbour]:
        """Milvus Lite would check a filter on every row. So few are read outright, and many picked from more hits."""
        slots, enough = sorted(among), SPARE * count
        with self._connected() as milvus:
            while enough < min(HITS_A_ROW * len(among), MOST_HITS) and len(among) > FEW_SLOTS:
                hits = self._search(milvus, self.entries, semantic, enough, tags, exact, ["key"])
                chosen = [hit["entity"]["key"] for hit in hits if hit["entity"]["key"] in among]
                if len(chosen) >= count or len(hits) < enough:
                    slots = chosen[:count]
                    break
                enough = math.ceil(enough * SPARE * count / max(len(chosen), count / 16))
            rows = self._get(milvus, self.entries, slots, [*NEIGHBOUR_FIELDS, "tags"] if tags else NEIGHBOUR_FIELDS)
            wanted = set(map(hashed, tags))
            found = [milvus_rows.to_neighbour(row) for row in rows if wanted <= set(row.get("tags", ()))]
        return sorted(found, key=lambda neighbour: (-(neighbour.semantic @ semantic), neighbour.id))[:count]

    def _nearest_by_view(self, wanted: ViewQuery, count: int, tags: list[str], among: Slots) -> list[Neighbour]:
        """Each vector is compared with all views. One that is in few pairs is given few hits."""
        pairs, hits = np.bincount(wanted.vector), []
        with self._connected() as milvus:
            for vector, share in zip(wanted.vectors, pairs / pairs.max(), strict=True):
                enough = math.ceil(VIEWS_AN_ENTRY * count * share * (1 if among is None else SPARE))
                hits += self._search(milvus, self.views, vector, enough, tags, False, ["slot"])
            hits.sort(key=lambda hit: -hit["distance"])
            ranked = dict.fromkeys(hit["entity"]["slot"] for hit in hits)
            slots = [slot for slot in ranked if among is None or slot in among][:count]
            found = {fields["key"]: fields for fields in self._get(milvus, self.entries, slots, NEIGHBOUR_FIELDS)}
        return [milvus_rows.to_neighbour(found[slot]) for slot in slots if slot in found]

    def count(self) -> int:
        with self._connected() as milvus:
            return _count(milvus, self.entries)

    def check_ready(self) -> None:
        with self._connected() as milvus:
            milvus.get(self.entries, [hashed("")], output_fields=["revision"])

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
        collection: str,
        query: Vectors,
        count: int,
        tags: list[str],
        exact: bool,
        fields: list[str],
    ) -> list[Any]:
        condition = f"array_contains_all(tags, {json.dumps(list(map(hashed, tags)))})" if tags else ""

        def probe(cells: int) -> list[Any]:
            effort = {"params": {"nprobe": cells, "ef": 2 * count}}
            return list(milvus.search(collection, [query], condition, count, fields, effort)[0])

        if exact or tags:  # the nearest cells may hold few of the rows with those tags
            return probe(CELLS)
        # Or few rows at all, after deletions.
        if self._is_tiny[collection] or len(found := probe(PROBED_CELLS)) < count:
            found = probe(CELLS)
            self._is_tiny[collection] = len(found) < count
        return found

    def _get(self, milvus: "MilvusClient", collection: str, keys: Sequence[str], fields: list[str]) -> Iterator[Fields]:
        for start in range(0, len(keys), BATCH):
            yield from milvus.get(collection, list(keys[start : start + BATCH]), output_fields=fields)

    def _fetch(self, milvus: "MilvusClient", slots: Sequence[str]) -> Iterable[Row]:
        return map(milvus_rows.to_row, self._get(milvus, self.entries, slots, ROW_FIELDS))

    def _applied(self, milvus: "MilvusClient") -> LogPosition | None:
        applied = _position(milvus, self.entries, APPLIED)
        if applied is None or not all(map(milvus.has_collection, self._collections[1:])):
            return None
        for collection in self._collections:  # a server that has restarted has none loaded
            milvus.load_collection(collection)
        return applied

    def _build(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition) -> None:
        self._drop(milvus)
        self._create(milvus, self.entries, self.layout.semantic_size, milvus_rows.ENTRY_TEXTS)
        if self.layout.searches_views:
            self._create(milvus, self.views, self.layout.view_size, milvus_rows.VIEW_TEXTS)
        entries = sum(self._write(milvus, batch) for batch in batches)
        for collection, rows in zip(self._collections, [entries, entries * self.layout.views], strict=False):
            _index_and_load(milvus, collection, "FLAT" if rows <= EXACT_ROWS else self.large)
        self._record(milvus, head)
        self._drop_first_releases(milvus)

    def _update(self, milvus: "MilvusClient", batches: Iterable[Batch], head: LogPosition) -> None:
        for batch in batches:
            self._write(milvus, batch)
        for collection in self._collections:
            self._outgrow_exact_search(milvus, collection)
        self._record(milvus, head)

    def _create(self, milvus: "MilvusClient", collection: str, dimensions: int, texts: dict[str, int]) -> None:
        schema = milvus_rows.schema(milvus, dimensions, texts)
        milvus.create_collection(collection, schema=schema, consistency_level="Strong")
        milvus.release_collection(collection)  # a search must fail rather than see half the rows

    def _write(self, milvus: "MilvusClient", batch: Batch) -> int:
        """Returns how many of the batch's entries are there."""
        present = {slot: row for slot, row in batch.items() if row}
        gone, views = [slot for slot in batch if slot not in present], self.layout.views
        if present:
            milvus.upsert(self.entries, [milvus_rows.entry_fields(*each) for each in present.items()])
        if gone:
            milvus.delete(self.entries, ids=gone)
        if self.layout.searches_views:
            rows = [fields for slot, row in present.items() for fields in milvus_rows.view_fields(slot, row, views)]
            if rows:
                milvus.upsert(self.views, rows)
            unused = {key for slot in batch for key in milvus_rows.view_keys(slot, views)} - {r["key"] for r in rows}
            if stale := [fields["key"] for fields in self._get(milvus, self.views, sorted(unused), ["key"])]:
                milvus.delete(self.views, ids=stale)
        return len(present)

    def _record(self, milvus: "MilvusClient", applied: LogPosition) -> None:
        for collection in self._collections:  # the position must never be ahead of the rows on disk
            milvus.flush(collection)
        milvus.alter_collection_properties(self.entries, {APPLIED: f"{applied.number}:{applied.token}"})

    def _outgrow_exact_search(self, milvus: "MilvusClient", collection: str) -> None:
        is_exact = milvus.describe_index(collection, "vector")["index_type"] == "FLAT"
        if is_exact and _count(milvus, collection) > EXACT_ROWS:
            milvus.alter_collection_properties(self.entries, {APPLIED: ""})  # what a crash leaves here is built again
            milvus.release_collection(collection)
            milvus.drop_index(collection, "vector")
            _index_and_load(milvus, collection, self.large)

    def _drop(self, milvus: "MilvusClient") -> None:
        milvus.drop_collection(self.entries)
        milvus.drop_collection(self.views)

    def _drop_first_releases(self, milvus: "MilvusClient") -> None:
        """Its name says nothing of a library, so it is ours only if it has followed our log."""
        collection = FIRST_RELEASE_PREFIX + self.generation
        applied = _position(milvus, collection, FIRST_RELEASE_APPLIED)
        if applied and applied.token and self.catalog.log.holds(applied):
            milvus.drop_collection(collection)


def _position(milvus: "MilvusClient", collection: str, name: str) -> LogPosition | None:
    if not milvus.has_collection(collection):
        return None
    if not (text := milvus.describe_collection(collection)["properties"].get(name)):
        return None
    number, token = text.split(":")
    return LogPosition(int(number), token)


def _count(milvus: "MilvusClient", collection: str) -> int:
    return int(milvus.query(collection, output_fields=["count(*)"])[0]["count(*)"])


def _index_and_load(milvus: "MilvusClient", collection: str, kind: str) -> None:
    parameters = milvus.prepare_index_params()
    parameters.add_index("vector", kind, "vector", metric_type="IP", params=BUILD_PARAMETERS[kind])
    milvus.create_index(collection, parameters)
    milvus.load_collection(collection)
