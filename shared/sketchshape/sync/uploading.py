"""Models that come as bytes, with no place of their own."""

import hashlib
import io
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Selection
from sketchshape.api.results import AddResult
from sketchshape.catalog.archive import check_record
from sketchshape.catalog.layout import MISSING, Record, hashed
from sketchshape.geometry.archives import is_archive
from sketchshape.geometry.files import gather_mesh_file, naming, read_mesh_file
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.geometry.formats.threemf import plate_names
from sketchshape.sync.changes import AddRequest, Change, EditedError, carry_through, least_draft, succeeding
from sketchshape.sync.destination import Destination
from sketchshape.sync.sources import PLATE_TITLE, Source, find_sources, plate_title, readable
from sketchshape.writer.drafts import Draft


def upload_models(
    destination: Destination, name: str, data: bytes, beside: Mapping[str, bytes], request: AddRequest
) -> Iterator[AddResult]:
    """A result for each model: a project's plates, and an archive's files."""
    base, upload = PureWindowsPath(name).name, partial(_Upload, destination, request, _Claims())
    if not is_archive(base):
        file, plates = gather_mesh_file(base, data, beside, request.photos), {}
        if suffix_of(base) == ".3mf" and not request.id:
            with suppress(InputError), naming(base):  # reading it says why
                plates = plate_names(io.BytesIO(data))
        titles: dict[int | None, str] = {number: plate_title(name, number, title) for number, title in plates.items()}
        changes = [upload(title, lambda: file, plate) for plate, title in (titles or {None: name}).items()]
        yield from carry_through(destination, changes)
        return
    with naming(base):
        check_bytes(len(data))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload.zip")).write_bytes(data)
        sources, whole = find_sources([path], request.photos, plates=not request.id), hashlib.sha256(data).hexdigest()
        if request.id and len(sources) > 1:
            raise InputError(f"an id names one mesh, and {base} holds several")
        changes = []
        for source in sources:
            title, read = readable(name + source.name.removeprefix(path.name)), partial(_read_member, source, request)
            changes.append(upload(title, read, source.plate, hashed(whole + source.name)[:16], source.is_skippable))
        for result in carry_through(destination, changes):
            yield replace(result, error=result.error and result.error.replace(path.name, base, 1))


def content_id(record: Record) -> str:
    digest, plate = record.content
    return (digest if plate in (None, 1) else hashed(f"{digest} plate {plate}"))[:16]


def known_entry(record: Record, holders: Iterable[Record]) -> Record | None:
    """The entry that an upload of known content stands for: the one of its own id, if there is that."""
    same = (holder for holder in holders if holder.content == record.content)
    return min(same, key=lambda holder: (holder.entry.id != record.entry.id, holder.entry.id), default=None)


def as_known(known: Record, record: Record) -> Record:
    """An upload's record, with the id, the labels and the origin of the entry that has its content."""
    record = succeeding(known, record).with_entry(source=known.entry.source)
    names = known.files if suffix_of(known.files[0]) == suffix_of(record.files[0]) else record.files
    return replace(record, files=names, stamps=known.stamps, relative=known.relative, mount=known.mount)


class _Claims:
    """The ids that one upload's models have taken, as an archive may hold a file twice."""

    def __init__(self) -> None:
        self.lock, self.ids = threading.Lock(), set[str]()


class _Upload(Change):
    def __init__(
        self,
        destination: Destination,
        request: AddRequest,
        claims: _Claims,
        name: str,
        read: Callable[[], MeshFile],
        plate: int | None,
        default_id: str | None = None,
        is_skippable: bool = False,
    ) -> None:
        self.destination, self.request, self.claims, self.read = destination, request, claims, read
        self.path, self.plate, self.default_id, self.is_skippable = name, plate, default_id, is_skippable

    def plan(self) -> Draft | Record:
        record = self.request.record(self.request.id or "", self.path, file := self.read(), self.plate)
        record = record.with_entry(id=self.request.id or self.default_id or content_id(record))
        record = replace(record, relative=PLATE_TITLE.sub("", self.path) if self.plate else self.path)
        check_record(record)
        if self.request.id:
            self.before = self.destination.lookup(self.request.id)
            return Draft(record, file)
        holders = self.destination.records(Selection(digest=file.digest))
        with self.claims.lock:
            self.before = known_entry(record, (holder for holder in holders if holder.entry.id not in self.claims.ids))
            record = as_known(self.before, record) if self.before else record
            self.claims.ids.add(record.entry.id)
            if not self.before and self.destination.lookup(record.entry.id):  # whose content was replaced since
                record = record.with_entry(id=uuid.uuid4().hex[:16])
        if not self.before and self.request.edits != "keep" and (earlier := self._earlier_version(record)):
            if self.request.edits == "ask":
                raise EditedError(earlier.entry)
            # A sync of its folder, if it has one, reads the file there again.
            self.before, stamps = earlier, (MISSING,) if earlier.entry.source else ()
            return Draft(replace(as_known(earlier, record), files=record.files, stamps=stamps), file)
        if self.before and not file.attachments:  # it keeps its textures, if its file is not needed
            draft = least_draft(self.before, replace(record, attachments=self.before.attachments), file)
            if not draft.file and not self.finds_damage():
                return draft.record if draft.record == self.before else draft
        return Draft(record, file)

    def _earlier_version(self, record: Record) -> Record | None:
        """The one entry whose file's path ends as this one's does."""
        named = self.destination.records(Selection(called=record.files[0]))
        same = [each for each in named if f"/{each.relative or each.entry.name}".endswith(f"/{record.relative}")]
        same = [each for each in same if each.entry.plate == self.plate]
        with self.claims.lock:
            if len(same) != 1 or same[0].entry.id in self.claims.ids:
                return None
            self.claims.ids.add(same[0].entry.id)
        return same[0]


def _read_member(source: Source, request: AddRequest) -> MeshFile:
    if source.error:
        raise InputError(source.error)
    return read_mesh_file(source.absolute, request.photos, attached=True)
