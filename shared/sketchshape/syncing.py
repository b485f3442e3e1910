"""Bringing a library's entries into step with files on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from sketchshape.errors import InputError
from sketchshape.geometry.files import MeshFile, load_mesh, read_mesh_file
from sketchshape.geometry.mesh import Axis
from sketchshape.limits import check_metadata, check_tags
from sketchshape.results import AddResult, Entry, Status
from sketchshape.sketches.photos import is_photo, read_photo
from sketchshape.sources import Source, is_gone, stamp
from sketchshape.storage.archive import check_record
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record


class Destination(Protocol):
    """The library's side of a sync."""

    def lookup(self, entry_id: str) -> Record | None: ...

    def records(self) -> Iterator[Record]: ...

    def put(self, record: Record, file: MeshFile | None) -> Record:
        """Store a record for good. Without a file, its shape is the one that its id has now."""

    def copy(self, record: Record, other: Catalog) -> None:
        """Store another library's entry for good."""

    def delete(self, entry_ids: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class AddRequest:
    id: str | None  # the caller's own, which replaces the whole entry
    tags: tuple[str, ...]
    metadata: Mapping[str, str]
    up: Axis | None  # None leaves it to the format, or else to the shape
    link: bool
    photos: bool  # the library takes them


class DryRun:
    """A destination that reads from a real one, and checks each mesh in place of storing it."""

    def __init__(self, real: Destination) -> None:
        self.real = real

    def lookup(self, entry_id: str) -> Record | None:
        return self.real.lookup(entry_id)

    def records(self) -> Iterator[Record]:
        return self.real.records()

    def copy(self, record: Record, other: Catalog) -> None:
        pass

    def put(self, record: Record, file: MeshFile | None) -> Record:
        if file and record.is_photo:
            read_photo(file.data, file.name)
        elif file:
            return record.with_entry(triangles=load_mesh(file)[1])
        return record

    def delete(self, entry_ids: Sequence[str]) -> None:
        pass


def sync_file(destination: Destination, source: Source, request: AddRequest) -> AddResult:
    if source.error:
        return AddResult(str(source.path), "refused", error=source.error)
    entry_id = request.id or source.default_id
    before = destination.lookup(entry_id)
    try:
        record, file = _wanted(source, entry_id, before, request)
        if record != before:
            record = destination.put(record, file)
    except InputError as error:
        return AddResult(str(source.path), "refused", error=str(error))
    return _result(str(source.path), before, record)


def copy_record(destination: Destination, record: Record, other: Catalog) -> AddResult:
    try:
        check_record(record)
        if (before := destination.lookup(record.entry.id)) != record:
            destination.copy(record, other)
    except InputError as error:
        return AddResult(record.entry.source, "refused", error=str(error))
    return _result(record.entry.source, before, record)


def _result(path: str, before: Record | None, after: Record) -> AddResult:
    status: Status = "added"
    if before:
        status = "unchanged" if replace(after, stamps=before.stamps) == before else "updated"
    return AddResult(path, status, after.entry.id, after.entry.triangles)


def _wanted(
    source: Source, entry_id: str, before: Record | None, request: AddRequest
) -> tuple[Record, MeshFile | None]:
    """The record that the file should have, and the file's content unless the library has that already."""
    name, tags, metadata = source.name, request.tags, dict(request.metadata)
    if before and not request.id:  # a sync keeps what the user has set
        name, tags = before.entry.name, check_tags(before.entry.tags + tags)
        metadata = check_metadata(before.entry.metadata | metadata)
    if before and _is_current(before, source, request):
        return before.with_entry(name=name, tags=tags, metadata=metadata), None

    first = stamp(source.absolute)  # before reading, so that an edit made meanwhile is seen next time
    file = read_mesh_file(source.absolute, request.photos)
    side_files = sorted(file.side_files)
    stamps = (first, *(stamp(source.absolute.parent / name) for name in side_files))
    same = before.entry if before and before.entry.digest == file.digest else None
    up = None if is_photo(file.name) else request.up or (same.up if same else None)
    triangles = same.triangles if same else None
    entry = Entry(entry_id, name, str(source.absolute), file.digest, tags, metadata, triangles, up)
    return Record(entry, (file.name, *side_files), stamps, request.link), file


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
