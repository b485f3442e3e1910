"""One generation's vectors in Milvus: derived from the catalog, and kept up with its change log."""

import base64
import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import LibraryError
from sketchshape.limits import MAX_TAGS
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.changelog import Mark
from sketchshape.storage.layout import Features, Record, hashed

if TYPE_CHECKING:
    from pymilvus import MilvusClient

BATCH = 500  # rows a request
CACHED_ROWS = 8192
MARK = "sketchshape.mark"  # the collection property that says how far the log is applied
PREFIX = "shapes_"


@dataclass(frozen=True)
class Candidate:
    """All that re-ranking and a hit need, so that a search reads nothing from the store per entry."""

    id: str
    name: str
    tags: tuple[str, ...]
    metadata: dict[str, str]
    shape: str
    features: Features


class VectorIndex:
    def __init__(self, catalog: Catalog, generation: str, dimensions: int, views: int) -> None:
        self.catalog, self.generation, self.dimensions, self.views = catalog, generation, dimensions, views
        self.collection = PREFIX + generation
        self._applied: tuple[MilvusClient, Mark] | None = None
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
        self, milvus: "MilvusClient", query: NDArray[np.floating], count: int, tags: Iterable[str]
    ) -> list[Candidate]:
        """The entries that have all the tags, most similar first."""
        wanted = [hashed(tag) for tag in tags]
        condition = f"array_contains_all(tags, {json.dumps(wanted)})" if wanted else ""
        found = milvus.search(self.collection, [query], condition, limit=count, output_fields=["revision"])
        revisions = {hit["slot"]: hit["entity"]["revision"] for hit in found[0]}
        # Shortlists overlap and a row is large, so only rows that are new to this process are fetched.
        rows = {slot: self._rows.get(revision) for slot, revision in revisions.items()}
        missing = [slot for slot, row in rows.items() if row is None]
        for start in range(0, len(missing), BATCH):
            slots = missing[start : start + BATCH]
            for row in milvus.get(self.collection, slots, output_fields=["revision", "entry", "features"]):
                revisions[row["slot"]], rows[row["slot"]] = row["revision"], _candidate(row, self.views)
        with self._caching:
            for slot, row in rows.items():
                if row:
                    self._rows[revisions[slot]] = row
                    self._rows.move_to_end(revisions[slot])
            while len(self._rows) > CACHED_ROWS:
                self._rows.popitem(last=False)
        return list(filter(None, rows.values()))

    def stored_mark(self, milvus: "MilvusClient") -> Mark | None:
        if not milvus.has_collection(self.collection):
            return None
        if not (mark := milvus.describe_collection(self.collection)["properties"].get(MARK)):
            return None
        milvus.load_collection(self.collection)
        position, token = mark.split(":")
        return Mark(int(position), token)

    def _build(self, milvus: "MilvusClient") -> None:
        from pymilvus import DataType

        self.drop(milvus)
        text = DataType.VARCHAR
        schema = milvus.create_schema()
        schema.add_field("slot", text, is_primary=True, max_length=32)
        schema.add_field("semantic", DataType.FLOAT_VECTOR, dim=self.dimensions)
        schema.add_field("tags", DataType.ARRAY, element_type=text, max_capacity=MAX_TAGS, max_length=32)
        schema.add_field("revision", text, max_length=32)
        schema.add_field("entry", text, max_length=65535)
        schema.add_field("features", text, max_length=65535)
        milvus.create_collection(self.collection, schema=schema, consistency_level="Strong")
        milvus.release_collection(self.collection)  # a search must fail rather than see half the rows
        self._apply(milvus, self.catalog.slots())
        parameters = milvus.prepare_index_params()
        parameters.add_index("semantic", index_type="FLAT", metric_type="IP")
        milvus.create_index(self.collection, parameters)
        milvus.load_collection(self.collection)

    def _apply(self, milvus: "MilvusClient", slots: Sequence[str]) -> None:
        for start in range(0, len(slots), BATCH):
            rows = {slot: self._read(slot) for slot in slots[start : start + BATCH]}
            if present := [row for row in rows.values() if row]:
                milvus.upsert(self.collection, present)
            if gone := [slot for slot, row in rows.items() if not row]:
                milvus.delete(self.collection, ids=gone)

    def _read(self, slot: str) -> dict[str, Any] | None:
        if (record := self.catalog.record(slot)) is None:
            return None
        if features := self.catalog.features(self.generation, record.shape):
            return _row(record, features)
        if self.catalog.record(slot) != record:  # a writer changed it between the two reads
            return self._read(slot)
        raise LibraryError(f"{record.entry.name} has no features in {self.catalog.place}; run reindex")


def _row(record: Record, features: Features) -> dict[str, Any]:
    entry = record.entry
    text = json.dumps([entry.id, entry.name, entry.tags, entry.metadata, record.shape], ensure_ascii=False)
    arrays = base64.b64encode(features.encode()).decode()
    return {
        "slot": record.slot,
        "semantic": features.semantic,
        "tags": [hashed(tag) for tag in entry.tags],
        "revision": hashlib.sha256((text + arrays).encode()).hexdigest()[:32],
        "entry": text,
        "features": arrays,
    }


def _candidate(row: dict[str, Any], views: int) -> Candidate:
    entry_id, name, tags, metadata, shape = json.loads(row["entry"])
    features = Features.decode(base64.b64decode(row["features"]))
    seen = np.broadcast_to(features.view_specific, (views, features.view_specific.shape[1]))  # a photo has only one
    return Candidate(entry_id, name, tuple(tags), metadata, shape, replace(features, view_specific=seen))
