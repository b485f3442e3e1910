"""Every change to a library's entries. The caller sees to it that there is one writer."""

from collections.abc import Iterator, Sequence
from functools import partial

from sketchshape.geometry.files import MeshFile
from sketchshape.retrieval.indexing import embed_stored, find_up
from sketchshape.retrieval.stages import Pipeline
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.storage.parcel import Parcel, pack_file, pack_stored


class Writer:
    """A `sketchshape.syncing.Destination` that stores features made by one pipeline."""

    def __init__(self, catalog: Catalog, pipeline: Pipeline) -> None:
        self.catalog, self.store, self.pipeline = catalog, catalog.store, pipeline
        self.generation = pipeline.model.fingerprint

    def lookup(self, entry_id: str) -> Record | None:
        return self.catalog.record(layout.hashed(entry_id))

    def records(self) -> Iterator[Record]:
        return self.catalog.records()

    def put(self, record: Record, file: MeshFile | None) -> Record:
        if file is None:
            self.catalog.write({record.slot: record})
            return record
        return self.commit(pack_file(record, file, partial(find_up, self.pipeline)))

    def delete(self, entry_ids: Sequence[str]) -> None:
        self.catalog.write(dict.fromkeys(map(layout.hashed, entry_ids)))

    def copy(self, record: Record, other: Catalog) -> None:
        self.commit(pack_stored(record, other, self.generation).checked(self.pipeline.model.config))

    def embed(self, shape: str) -> None:
        """Give a stored mesh its features, unless it has them."""
        if not self.store.has(key := layout.features_key(self.generation, shape)):
            self.store.put(key, embed_stored(self.pipeline, shape, layout.mesh_key(shape)).encode())

    def commit(self, parcel: Parcel) -> Record:
        record = parcel.record
        if self.catalog.generation() is None:
            self.catalog.create(self.pipeline.model)
        with self.catalog.writing({record.slot: record}):
            for key, data in (
                (layout.mesh_key(record.shape), parcel.mesh),
                (layout.features_key(self.generation, record.shape), parcel.features),
            ):
                if data and not self.store.has(key):
                    self.store.put(key, data)
            self.embed(record.shape)
            if parcel.file and not record.linked:
                self.catalog.put_original(parcel.file)
        return record
