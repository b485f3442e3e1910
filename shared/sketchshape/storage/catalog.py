"""A library's entries, and the bytes that they share, in an object store."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath

from safetensors import SafetensorError

from sketchshape.errors import LibraryError, NotFoundError
from sketchshape.geometry.files import MeshFile
from sketchshape.storage import layout
from sketchshape.storage.changelog import Change, ChangeLog
from sketchshape.storage.layout import Features, Record
from sketchshape.storage.shapes import MeshShape, Shape, possible_shapes
from sketchshape.storage.store import Store


class Catalog:
    """Reads and changes a library as entries, where its store sees only keys.

    It keeps each change whole through a crash, logs it for the index, and drops bytes with the last entry that needs
    them. Any number of readers may work beside one writer. Keeping to one writer is the caller's job.
    """

    def __init__(self, store: Store, place: object) -> None:
        """`place` names the library in messages."""
        self.store, self.place = store, place
        self.log = ChangeLog(store)

    def generation(self) -> str | None:
        """The fingerprint of the live model, or None if nothing was ever stored."""
        data = self.store.get(layout.MANIFEST)
        return None if data is None else layout.decode_manifest(data, self.place)[0]

    def needs_upgrade(self) -> bool:
        data = self.store.get(layout.MANIFEST)
        is_old = data is not None and layout.decode_manifest(data, self.place)[1] < layout.FORMAT
        return is_old or self.store.has(layout.UPGRADING)

    def begin_upgrade(self) -> None:
        """From here on an earlier release refuses the library by its format, rather than take entries for damaged."""
        self.store.put(layout.UPGRADING, b"")
        self.store.put(layout.MANIFEST, layout.encode_manifest(str(self.generation())))

    def finish_upgrade(self) -> None:
        self.store.delete(layout.UPGRADING)

    def put_model(self, generation: str, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            self.store.put(layout.model_key(generation, name), data)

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

    def trash_slots(self) -> list[str]:
        return [PurePosixPath(key).stem for key in self.store.keys("trash/")]

    def versions(self) -> dict[str, str]:
        """For each slot, a text that changes whenever its entry does."""
        return {
            key.removeprefix("entries/").removesuffix(".json"): text for key, text in self.store.versions("entries/")
        }

    def record(self, slot: str) -> Record | None:
        key = layout.entry_key(slot)
        try:
            return None if (data := self.store.get(key)) is None else Record.decode(data)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise LibraryError(f"{key} in {self.place} is damaged; restore it or delete it") from None

    def records(self) -> Iterator[Record]:
        return filter(None, map(self.record, self.slots()))

    def find(self, entry_id: str) -> Record:
        if (record := self.record(layout.hashed(entry_id))) is None:
            raise NotFoundError(f"no entry has the id {entry_id!r}; list the library to see its ids")
        return record

    def holders(self, digest: str) -> Iterator[Record]:
        """The entries of that content, each read only when it is asked for."""
        return (record for record in self._users(digest, in_trash=False) if record.entry.digest == digest)

    def _users(self, digest: str, in_trash: bool = True) -> Iterator[Record]:
        for slot in (PurePosixPath(key).name for key in self.store.keys(f"holders/{digest}/")):
            record = self.record(slot) if in_trash or not layout.is_trash(slot) else None
            if record and digest in record.digests:
                yield record

    def features(self, generation: str, shape: Shape) -> Features | None:
        key = layout.features_key(generation, shape)
        try:
            return None if (data := self.store.get(key)) is None else Features.decode(data)
        except (SafetensorError, TypeError):
            raise LibraryError(f"{key} in {self.place}: features are damaged; delete them and reindex") from None

    def original(self, record: Record) -> MeshFile:
        """The stored copy of an entry's files."""
        parts = map(self.require, record.original_keys)
        data, side_files = next(parts), {name: next(parts) for name in record.files[1:]}
        return MeshFile(record.files[0], data, side_files, dict(zip(record.present_attachments, parts, strict=True)))

    def require(self, key: str) -> bytes:
        if (data := self.store.get(key)) is None:
            raise LibraryError(f"{key} is missing from {self.place}; remove its entry and add the mesh again")
        return data

    def put_original(self, file: MeshFile) -> None:
        parts = [file.data, *(data for _, data in sorted(file.side_files.items()))]
        objects = {layout.original_key(file.digest, part): data for part, data in enumerate(parts)}
        for name, attachment in file.attachments.items():
            if attachment is not None:
                objects[layout.original_key(file.attachment_digests[name], 0)] = attachment
        for key, data in objects.items():
            if not self.store.has(key):
                self.store.put(key, data)

    @contextmanager
    def writing(self, records: Mapping[str, Record | None]) -> Iterator[None]:
        """Give each slot its record, or empty it, after the body has stored the bytes that they need.

        If the body fails or the process dies, each entry is whole, old or new, and no bytes are left over.
        """
        self.recover()
        # What each slot holds and what it is to hold. However the change ends, one of the two is given up.
        versions = {slot: list(filter(None, [self.record(slot), record])) for slot, record in records.items()}
        change = self.log.begin({slot: sorted({d for r in both for d in r.digests}) for slot, both in versions.items()})
        try:
            yield
            for slot, record in records.items():
                if record is None:
                    self.store.delete(layout.entry_key(slot))
                else:
                    for key in (layout.holder_key(digest, slot) for digest in sorted(record.digests)):
                        if not self.store.has(key):
                            self.store.put(key, b"")
                    self.store.put(layout.entry_key(slot), record.encode())
        finally:
            self._settle(change, self._given_up(versions))

    def write(self, records: Mapping[str, Record | None]) -> None:
        """As `writing`, for records whose bytes are already stored."""
        with self.writing(records):
            pass

    def recover(self) -> None:
        """Finish the change in which an earlier writer died."""
        if change := self.log.unfinished():
            self._settle(change, set().union(*change.slots.values()))

    def _given_up(self, versions: Mapping[str, Iterable[Record]]) -> set[str]:
        """The digests of which a slot, as it is now, needs less than one of its versions does."""
        digests = set()
        for slot, records in versions.items():
            needed = _needs(now) if (now := self.record(slot)) else set()
            digests |= {digest for record in records if not _needs(record) <= needed for digest in record.digests}
        return digests

    def _settle(self, change: Change, maybe_unused: Iterable[str]) -> None:
        for slot, digests in change.slots.items():
            record = self.record(slot)
            for digest in digests:
                if record is None or digest not in record.digests:
                    self.store.delete(layout.holder_key(digest, slot))
        for digest in maybe_unused:
            self._drop_unused(digest)
        self.log.finish(change)

    def _drop_unused(self, digest: str) -> None:
        originals = set(self.store.keys(f"originals/{digest}/"))
        names = (
            key.removeprefix("meshes/").removesuffix(".safetensors") for key in self.store.keys(f"meshes/{digest}/")
        )
        possible = [*possible_shapes(digest), *map(MeshShape.of_plate, names)]
        shapes = {layout.normal_form_key(shape): shape for shape in possible}
        unused = originals | set(filter(self.store.has, shapes))
        for record in self._users(digest):
            unused -= _needs(record)
            if not unused:  # which the first of many copies usually shows
                return
        for key in unused:
            if key in shapes:  # a normal form is stored before its features, and dropped after them
                for generation in self._generations():
                    self.store.delete(layout.features_key(generation, shapes[key]))
            self.store.delete(key)


def _needs(record: Record) -> set[str]:
    """The keys of an entry's normal form and original files."""
    return {layout.normal_form_key(record.shape), *record.original_keys}
