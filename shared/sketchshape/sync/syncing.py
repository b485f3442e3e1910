"""Bringing a library's entries into step with files on this machine, or with another library."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.results import AddResult
from sketchshape.catalog.archive import check_record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Record, entry_key
from sketchshape.geometry.files import read_mesh_file
from sketchshape.sync.changes import AddRequest, Change, carry_through, least_draft, succeeding
from sketchshape.sync.destination import Destination
from sketchshape.sync.matching import Matcher
from sketchshape.sync.sources import Source, stamp
from sketchshape.writer.drafts import Draft, copy_of


def sync_files(destination: Destination, sources: Sequence[Source], request: AddRequest) -> Iterator[AddResult]:
    matcher = Matcher(destination, [] if request.id else sources, request.photos)
    known = [request.id] if request.id else matcher.found_ids()
    damaged = destination.damaged(known, thorough=len(known) == 1)
    return carry_through(destination, [_FileChange(destination, each, request, matcher, damaged) for each in sources])


def copy_records(destination: Destination, slots: Sequence[str], other: Catalog) -> Iterator[AddResult]:
    """From another library."""
    return carry_through(destination, [_CopiedEntry(destination, slot, other) for slot in slots])


class _FileChange(Change):
    def __init__(
        self, destination: Destination, source: Source, request: AddRequest, matcher: Matcher, damaged: set[str]
    ) -> None:
        self.destination, self.source, self.request = destination, source, request
        self.matcher, self.damaged = matcher, damaged
        self.path, self.is_skippable, self.follows_moves = str(source.path), source.is_skippable, not request.id

    def plan(self) -> Draft | Record:
        source, request = self.source, self.request
        if source.error:
            raise InputError(source.error)
        self.before = self.destination.lookup(request.id) if request.id else self.matcher.at_path(source)
        draft = self._unread(self.before) if self.before and self.before.entry.id not in self.damaged else None
        draft = draft or self._read()
        return draft.record if draft.record == self.before and not draft.file else draft

    def _unread(self, before: Record) -> Draft | None:
        """If its size and time say that the file is as it was."""
        source, request = self.source, self.request
        record = before.with_entry(name=source.name, tags=(), metadata={}) if request.id else before
        record = replace(request.applied_to(record), mount=source.mount)
        is_current = (
            (before.entry.source, before.entry.plate) == (str(source.absolute), source.plate)
            and (before.linked, before.units) == (request.link, record.units)
            and before.is_complete
            and before.stamps == tuple(stamp(source.absolute.parent / name) for name in before.stamped_files)
        )
        return Draft(record, before=before) if is_current else None

    def _read(self) -> Draft:
        source, request = self.source, self.request
        first = stamp(source.absolute)  # before reading, so that an edit made meanwhile is seen next time
        file = read_mesh_file(source.absolute, request.photos, attached=True)
        if not (self.before or request.id):
            self.before = self.matcher.moved_here(source, file.digest)
        entry_id = self.before.entry.id if self.before else request.id or self.matcher.new_id(source)
        record = request.record(entry_id, source.name, file, source.plate).with_entry(source=str(source.absolute))
        stamps = first, *(stamp(source.absolute.parent / name) for name in record.stamped_files[1:])
        record = replace(record, stamps=stamps, relative=source.relative, mount=source.mount)
        if self.before and not request.id:
            record = succeeding(self.before, record)
        elif self.before and self.before.entry.digest == file.digest:
            record = record.with_entry(up=record.entry.up or self.before.entry.up)
        draft = least_draft(self.before, record, file)
        return Draft(record, file) if not draft.file and self.finds_damage() else draft


class _CopiedEntry(Change):
    def __init__(self, destination: Destination, slot: str, other: Catalog) -> None:
        self.destination, self.slot, self.other, self.path = destination, slot, other, entry_key(slot)

    def plan(self) -> Draft | Record:
        try:
            record = self.other.read_record(self.slot)
        except DamagedError as error:
            raise InputError(str(error)) from None
        assert record
        self.path = record.entry.source
        check_record(record)
        self.before = self.destination.lookup(record.entry.id)
        if self.before and record.is_as(self.before) and not self.finds_damage():
            return self.before
        # Its stamps are of files elsewhere. Without them, the first sync of its content finds it, wherever that is.
        return copy_of(replace(record, stamps=()), self.other)
