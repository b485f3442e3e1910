"""Every change to a library's entries and model. The caller sees to it that there is one writer."""

from collections.abc import Iterator, Sequence

from sketchshape.errors import InputError, LibraryError
from sketchshape.geometry.files import MeshFile, parse_mesh
from sketchshape.geometry.mesh import check_encoded_mesh, encode_mesh, normalise
from sketchshape.retrieval.indexing import embed_shapes
from sketchshape.retrieval.stages import Pipeline
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Features, Record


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
        mesh = parse_mesh(file)
        try:
            compact = encode_mesh(normalise(mesh, record.entry.up))
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        record = record.with_entry(triangles=len(mesh.faces))
        self._put(record, file, compact)
        return record

    def delete(self, entry_ids: Sequence[str]) -> None:
        self.catalog.write(dict.fromkeys(map(layout.hashed, entry_ids)))

    def copy(self, record: Record, other: Catalog) -> None:
        """Take over another library's entry, and its features if the same model made them."""
        try:
            file = None if record.linked else other.original(record)
            compact = other.require(layout.mesh_key(record.shape))
            features = other.features(self.generation, record.shape)
        except LibraryError as error:
            raise InputError(str(error)) from None
        if file and file.digest != record.entry.digest:
            raise InputError(f"{record.entry.name} in {other.place} does not match its digest")
        check_encoded_mesh(compact)
        if features and not features.fit(self.pipeline.model.config):
            raise InputError(f"{record.entry.name}: its features are damaged")
        self._put(record, file, compact, features)

    def embed(self, shape: str) -> bool:
        """Give a stored mesh its features. False if it has them already."""
        if self.store.has(key := layout.features_key(self.generation, shape)):
            return False
        self.store.put(key, embed_shapes(self.pipeline, [layout.mesh_key(shape)])[0].encode())
        return True

    def _put(self, record: Record, file: MeshFile | None, compact: bytes, features: Features | None = None) -> None:
        if self.catalog.generation() is None:
            self.catalog.create(self.pipeline.model)
        with self.catalog.writing({record.slot: record}):
            if not self.store.has(key := layout.mesh_key(record.shape)):
                self.store.put(key, compact)
            if features:
                self.store.put(layout.features_key(self.generation, record.shape), features.encode())
            self.embed(record.shape)
            if file and not record.linked:
                self.catalog.put_original(file)
