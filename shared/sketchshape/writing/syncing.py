"""Bringing a library's entries into step with files on this machine, or with another library."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sketchshape.errors import InputError
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.mesh import Axis
from sketchshape.limits import check_metadata, check_tags
from sketchshape.results import AddResult, Entry, Status
from sketchshape.sketches.photos import is_photo
from sketchshape.storage.archive import check_record
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.writing.destination import Destination
from sketchshape.writing.drafts import Draft, copy_of
from sketchshape.writing.sources import Source, is_gone, stamp


@dataclass(frozen=True)
class AddRequest:
    id: str | None  # the caller's own, which replaces the whole entry
    tags: tuple[str, ...]
    metadata: Mapping[str, str]
    up: Axis | None  # None leaves it to the format, or else to the shape
    link: bool
    photos: bool  # the library takes them


def sync_files(destination: Destination, sources: Sequence[Source], request: AddRequest) -> Iterator[AddResult]:
    changes = [_FileChange(destination, source, request) for source in sources]
    return _results(destination, changes)


def copy_records(destination: Destination, records: Sequence[Record], other: Catalog) -> Iterator[AddResult]:
    """From another library."""
    return _results(destination, [_CopiedEntry(destination, record, other) for record in records])


@dataclass
class _FileChange:
    destination: Destination
    source: Source
    request: AddRequest
    before: Record | None = None

    @property
    def path(self) -> str:
        return str(self.source.path)

    def plan(self) -> Draft | Record:
        if self.source.error:
            raise InputError(self.source.error)
        entry_id = self.request.id or self.source.default_id
        self.before = self.destination.lookup(entry_id)
        draft = _wanted(self.source, entry_id, self.before, self.request)
        return draft.record if draft.record == self.before else draft


@dataclass
class _CopiedEntry:
    destination: Destination
    record: Record
    other: Catalog
    before: Record | None = None

    @property
    def path(self) -> str:
        return self.record.entry.source

    def plan(self) -> Draft | Record:
        check_record(self.record)
        self.before = self.destination.lookup(self.record.entry.id)
        return self.record if self.record == self.before else copy_of(self.record, self.other)


def _results(destination: Destination, changes: Sequence[_FileChange | _CopiedEntry]) -> Iterator[AddResult]:
    for change, outcome in zip(changes, destination.apply(change.plan for change in changes), strict=True):
        if isinstance(outcome, InputError):
            yield AddResult(change.path, "refused", error=str(outcome))
        else:
            yield _result(change.path, change.before, outcome)


def _result(path: str, before: Record | None, after: Record) -> AddResult:
    status: Status = "added"
    if before:
        status = "unchanged" if replace(after, stamps=before.stamps) == before else "updated"
    return AddResult(path, status, after.entry.id, after.entry.triangles)


def _wanted(source: Source, entry_id: str, before: Record | None, request: AddRequest) -> Draft:
    """The record that the file should have, and the file's content unless the library has that already."""
    name, tags, metadata = source.name, request.tags, dict(request.metadata)
    if before and not request.id:  # a sync keeps what the user has set
        name, tags = before.entry.name, check_tags(before.entry.tags + tags)
        metadata = check_metadata(before.entry.metadata | metadata)
    if before and _is_current(before, source, request):
        return Draft(before.with_entry(name=name, tags=tags, metadata=metadata))

    first = stamp(source.absolute)  # before reading, so that an edit made meanwhile is seen next time
    file = read_mesh_file(source.absolute, request.photos)
    side_files = sorted(file.side_files)
    stamps = (first, *(stamp(source.absolute.parent / name) for name in side_files))
    same = before.entry if before and before.entry.digest == file.digest else None
    up = None if is_photo(file.name) else request.up or (same.up if same else None)
    triangles = same.triangles if same else None
    entry = Entry(entry_id, name, str(source.absolute), file.digest, tags, metadata, triangles, up)
    return Draft(Record(entry, (file.name, *side_files), stamps, request.link), file)


def _is_current(record: Record, source: Source, request: AddRequest) -> bool:
    return (
        record.entry.source == str(source.absolute)
        and record.linked == request.link
        and (record.is_photo or request.up in (None, record.entry.up))
        and record.stamps == tuple(stamp(source.absolute.parent / name) for name in record.files)
    )


def prune_folders(destination: Destination, folders: Sequence[Path]) -> list[AddResult]:
    """Drop the entries that came from below the folders and whose files are gone."""
    roots = [folder.resolve() for folder in folders]
    gone = [
        entry
        for entry in (record.entry for record in destination.records())
        if any(map(Path(entry.source).is_relative_to, roots)) and is_gone(Path(entry.source))
    ]
    if gone:
        destination.delete([entry.id for entry in gone])
    return [AddResult(e.source, "removed", e.id, e.triangles) for e in sorted(gone, key=lambda e: e.source)]
