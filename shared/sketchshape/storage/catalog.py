"""A library's entries, and the bytes that they share, in an object store.

Any number of readers may work beside one writer. Keeping to one writer is the caller's job.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

from safetensors import SafetensorError

from sketchshape.errors import LibraryError, NotFoundError
from sketchshape.geometry.files import MeshFile
from sketchshape.geometry.mesh import UPRIGHT
from sketchshape.models.folder import Model
from sketchshape.storage import layout
from sketchshape.storage.changelog import Change, ChangeLog
from sketchshape.storage.layout import Features, Record
from sketchshape.storage.store import Store


class Catalog:
    def __init__(self, store: Store, place: object) -> None:
        """`place` names the library in messages."""
        self.store, self.place = store, place
        self.log = ChangeLog(store)

    def generation(self) -> str | None:
        """The fingerprint of the live model, or None if nothing was ever stored."""
        data = self.store.get(layout.MANIFEST)
        return None if data is None else layout.decode_manifest(data, self.place)

    def model(self, generation: str) -> Model:
        return Model(lambda name: self.store.get(layout.model_key(generation, name)), self.place, generation)

    def live_model(self) -> Model | None:
        return self.model(generation) if (generation := self.generation()) else None

    def put_model(self, model: Model) -> None:
        for name, data in model.files().items():
            self.store.put(layout.model_key(model.fingerprint, name), data)

    def create(self, model: Model) -> None:
        self.put_model(model)
        self.switch(model.fingerprint)

    def switch(self, generation: str) -> None:
        """Make a generation live, and drop all others."""
        self.store.put(layout.MANIFEST, layout.encode_manifest(generation))
        for other in self._generations() - {generation}:
            for prefix in (f"features/{other}/", f"models/{other}/"):
                for key in list(self.store.keys(prefix)):
                    self.store.delete(key)

    def _generations(self) -> set[str]:
        return {key.split("/")[1] for key in self.store.keys("models/")}

    def slots(self) -> list[str]:
        return [PurePosixPath(key).stem for key in self.store.keys("entries/")]

    def record(self, slot: str) -> Record | None:
        key = layout.entry_key(slot)
        try:
            return None if (data := self.store.get(key)) is None else Record.decode(data)
        except (ValueError, KeyError, TypeError):
            raise LibraryError(f"{key} in {self.place} is damaged; restore it or delete it") from None

    def records(self) -> Iterator[Record]:
        return filter(None, map(self.record, self.slots()))

    def find(self, entry_id: str) -> Record:
        if (record := self.record(layout.hashed(entry_id))) is None:
            raise NotFoundError(f"no entry has the id {entry_id!r}; list the library to see its ids")
        return record

    def holders(self, digest: str) -> list[Record]:
        """The entries of that content."""
        slots = [PurePosixPath(key).name for key in self.store.keys(f"holders/{digest}/")]
        return list(filter(None, map(self.record, slots)))

    def features(self, generation: str, shape: str) -> Features | None:
        key = layout.features_key(generation, shape)
        try:
            return None if (data := self.store.get(key)) is None else Features.decode(data)
        except (SafetensorError, TypeError):
            raise LibraryError(f"{key} in {self.place}: features are damaged; delete them and reindex") from None

    def original(self, record: Record) -> MeshFile:
        """The stored copy of an entry's files."""
        digest = record.entry.digest
        parts = [self.require(layout.original_key(digest, part)) for part in range(len(record.files))]
        return MeshFile(record.files[0], parts[0], dict(zip(record.files[1:], parts[1:], strict=True)))

    def require(self, key: str) -> bytes:
        if (data := self.store.get(key)) is None:
            raise LibraryError(f"{key} is missing from {self.place}; remove its entry and add the mesh again")
        return data

    def put_original(self, file: MeshFile) -> None:
        parts = [file.data, *(data for _, data in sorted(file.side_files.items()))]
        for part, data in enumerate(parts):
            if not self.store.has(key := layout.original_key(file.digest, part)):
                self.store.put(key, data)

    @contextmanager
    def writing(self, records: Mapping[str, Record | None]) -> Iterator[None]:
        """Give each slot its record, or empty it, after the body has stored the bytes that they need.

        If the body fails or the process dies, each entry is whole, old or new, and no bytes are left over.
        """
        self.recover()
        before = {slot: self.record(slot) for slot in records}
        change = self.log.begin(
            {slot: sorted({r.entry.digest for r in (before[slot], records[slot]) if r}) for slot in records}
        )
        try:
            yield
            for slot, record in records.items():
                if record is None:
                    self.store.delete(layout.entry_key(slot))
                else:
                    self.store.put(layout.holder_key(record.entry.digest, slot), b"")
                    self.store.put(layout.entry_key(slot), record.encode())
        finally:
            self._settle(change)

    def write(self, records: Mapping[str, Record | None]) -> None:
        """As `writing`, for records whose bytes are already stored."""
        with self.writing(records):
            pass

    def recover(self) -> None:
        """Finish the change in which an earlier writer died."""
        if change := self.log.unfinished():
            self._settle(change)

    def _settle(self, change: Change) -> None:
        for slot, digests in change.slots.items():
            record = self.record(slot)
            for digest in digests:
                if record is None or record.entry.digest != digest:
                    self.store.delete(layout.holder_key(digest, slot))
        for digest in set().union(*change.slots.values()):
            self._drop_unused(digest)
        self.log.finish(change)

    def _drop_unused(self, digest: str) -> None:
        holders = self.holders(digest)
        if all(record.linked for record in holders):
            for key in list(self.store.keys(f"originals/{digest}/")):
                self.store.delete(key)
        for shape in {layout.shape_name(digest, up) for up in (*UPRIGHT, layout.PHOTO)} - {r.shape for r in holders}:
            if self.store.has(layout.mesh_key(shape)):  # stored before its features, and dropped after them
                for generation in self._generations():
                    self.store.delete(layout.features_key(generation, shape))
                self.store.delete(layout.mesh_key(shape))
