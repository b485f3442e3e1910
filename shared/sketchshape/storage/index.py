"""One generation's vectors in Milvus: derived from the catalog, and kept up with its change log."""

import json
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import LibraryError
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.changelog import Mark
from sketchshape.storage.layout import hashed
from sketchshape.storage.rows import (
    CACHED_ROWS,
    CANDIDATE_FIELDS,
    LEAD_FIELDS,
    Candidate,
    Lead,
    Row,
    schema,
    to_candidate,
    to_lead,
    to_row,
)

if TYPE_CHECKING:
    from pymilvus import MilvusClient

BATCH = 500  # rows a request
# The collection property that says how far the log is applied. Raise its number with each change to the rows' schema:
# a collection without it is built again.
MARK = "sketchshape.mark2"
PREFIX = "shapes_"

LargeIndex = Literal["IVF_FLAT", "HNSW"]
EXACT_ROWS = 8000  # up to which a search compares the query with every row
CELLS, PROBED_CELLS = 128, 40  # of an IVF index, in each of Milvus's segments
BUILD_PARAMETERS = {"FLAT": {}, "IVF_FLAT": {"nlist": CELLS}, "HNSW": {"M": 16, "efConstruction": 100}}


class VectorIndex:
    def __init__(self, catalog: Catalog, generation: str, dimensions: int, views: int, large: LargeIndex) -> None:
        self.catalog, self.generation, self.dimensions, self.views = catalog, generation, dimensions, views
        self.collection, self.large = PREFIX + generation, large
        self._applied: tuple[MilvusClient, Mark] | None = None
        self._is_tiny = False  # the last search wanted more rows than there are
        self._caching = threading.Lock()
        self._rows: OrderedDict[str, Candidate] = OrderedDict()  # by revision, most recently used last

    def catch_up(self, milvus: "MilvusClient", distrust: bool = False) -> None:
        """Apply the log up to its head. Doing any part of that twice is harmless.

        `distrust` asks Milvus how far it is, which a server that has restarted needs.
        """
        head = self.catalog.log.head()
        if self._applied == (milvus, head) and not distrust:
            return
        mark = self.stored_mark(milvus)
        if mark != head:
            slots = self.catalog.log.touched(mark, head) if mark else None
            if slots is None:
                self._build(milvus)
            else:
                self._apply(milvus, list(slots))
                self._outgrow_exact_search(milvus)
            milvus.flush(self.collection)  # the mark must never be ahead of the rows on disk
            milvus.alter_collection_properties(self.collection, {MARK: f"{head.position}:{head.token}"})
        self._applied = (milvus, head)

    def drop(self, milvus: "MilvusClient") -> None:
        milvus.drop_collection(self.collection)
        self._applied = None

    def drop_other_generations(self, milvus: "MilvusClient") -> None:
        for collection in milvus.list_collections():
            if collection.startswith(PREFIX) and collection != self.collection:
                milvus.drop_collection(collection)

    def count(self, milvus: "MilvusClient") -> int:
        return int(milvus.query(self.collection, output_fields=["count(*)"])[0]["count(*)"])

    def nearest(
        self, milvus: "MilvusClient", query: NDArray[np.floating], count: int, tags: Iterable[str], exact: bool
    ) -> list[Lead]:
        """The entries that have all the tags, most similar first."""
        hashes = [hashed(tag) for tag in tags]
        condition = f"array_contains_all(tags, {json.dumps(hashes)})" if hashes else ""

        def search(cells: int) -> list[Lead]:
            effort = {"params": {"nprobe": cells, "ef": 2 * count}}
            [found] = milvus.search(self.collection, [query], condition, count, LEAD_FIELDS, effort)
            return [to_lead(hit["entity"]) for hit in found]

        if exact or hashes:  # the nearest cells may hold few of the rows with those tags
            return search(CELLS)
        if self._is_tiny or len(found := search(PROBED_CELLS)) < count:  # or few rows at all, after deletions
            found = search(CELLS)
            self._is_tiny = len(found) < count
        return found

    def load(self, milvus: "MilvusClient", leads: Sequence[Lead]) -> list[Candidate]:
        """The whole rows in the same order, without those that were removed meanwhile."""
        # Searches overlap and a row is large, so only rows that are new to this process are fetched.
        rows = {lead.id: (lead.revision, self._rows.get(lead.revision)) for lead in leads}
        missing = [hashed(entry_id) for entry_id, (_, candidate) in rows.items() if candidate is None]
        for start in range(0, len(missing), BATCH):
            for row in milvus.get(self.collection, missing[start : start + BATCH], output_fields=CANDIDATE_FIELDS):
                rows[row["entry_id"]] = row["revision"], to_candidate(row, self.views)
        found = {revision: candidate for revision, candidate in rows.values() if candidate}
        with self._caching:
            for revision, candidate in found.items():
                self._rows[revision] = candidate
                self._rows.move_to_end(revision)
            while len(self._rows) > CACHED_ROWS:
                self._rows.popitem(last=False)
        return list(found.values())

    def check_loaded(self, milvus: "MilvusClient") -> None:
        """Fails when a search would, at a cost that does not grow with the library."""
        milvus.get(self.collection, [hashed("")], output_fields=["revision"])

    def stored_mark(self, milvus: "MilvusClient") -> Mark | None:
        if not milvus.has_collection(self.collection):
            return None
        if not (mark := milvus.describe_collection(self.collection)["properties"].get(MARK)):
            return None
        milvus.load_collection(self.collection)
        position, token = mark.split(":")
        return Mark(int(position), token)

    def _build(self, milvus: "MilvusClient") -> None:
        self.drop(milvus)
        milvus.create_collection(self.collection, schema=schema(milvus, self.dimensions), consistency_level="Strong")
        milvus.release_collection(self.collection)  # a search must fail rather than see half the rows
        self._apply(milvus, slots := self.catalog.slots())
        self._load(milvus, "FLAT" if len(slots) <= EXACT_ROWS else self.large)

    def _outgrow_exact_search(self, milvus: "MilvusClient") -> None:
        is_exact = milvus.describe_index(self.collection, "semantic")["index_type"] == "FLAT"
        if is_exact and self.count(milvus) > EXACT_ROWS:
            # Without a mark, what a crash leaves here is built again.
            milvus.alter_collection_properties(self.collection, {MARK: ""})
            milvus.release_collection(self.collection)
            milvus.drop_index(self.collection, "semantic")
            self._load(milvus, self.large)

    def _load(self, milvus: "MilvusClient", kind: str) -> None:
        parameters = milvus.prepare_index_params()
        parameters.add_index("semantic", kind, "semantic", metric_type="IP", params=BUILD_PARAMETERS[kind])
        milvus.create_index(self.collection, parameters)
        milvus.load_collection(self.collection)

    def _apply(self, milvus: "MilvusClient", slots: Sequence[str]) -> None:
        for start in range(0, len(slots), BATCH):
            rows = {slot: self._read(slot) for slot in slots[start : start + BATCH]}
            if present := [row for row in rows.values() if row]:
                milvus.upsert(self.collection, present)
            if gone := [slot for slot, row in rows.items() if not row]:
                milvus.delete(self.collection, ids=gone)

    def _read(self, slot: str) -> Row | None:
        if (record := self.catalog.record(slot)) is None:
            return None
        if features := self.catalog.features(self.generation, record.shape):
            return to_row(record, features)
        if self.catalog.record(slot) != record:  # a writer changed it between the two reads
            return self._read(slot)
        raise LibraryError(f"{record.entry.name} has no features in {self.catalog.place}; run reindex")
