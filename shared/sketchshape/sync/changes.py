"""A list of changes, each reported once its fate is durable."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.limits import check_choice, check_metadata, check_tags
from sketchshape.api.results import AddResult, Entry, Status
from sketchshape.api.shapes import Axis, Units
from sketchshape.catalog.layout import Record
from sketchshape.geometry.formats.registry import UNITLESS_SUFFIXES, suffix_of
from sketchshape.sync.destination import Destination
from sketchshape.writer.drafts import Draft

Edits = Literal["keep", "replace", "ask"]  # what becomes of an upload of new content under an entry's file name


class EditedError(InputError):
    """It is not stored until the caller says whether it replaces the entry."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"the library has another version of it, called {entry.name}")
        self.entry = entry


@dataclass(frozen=True)
class AddRequest:
    id: str | None  # the caller's own, which replaces the whole entry
    tags: tuple[str, ...]
    metadata: Mapping[str, str]
    up: Axis | None  # None leaves it to the format, or else to the shape
    units: Units | None  # of the formats that have none
    link: bool
    photos: bool  # the library takes them
    edits: Edits = "keep"

    def record(self, entry_id: str, name: str, file: MeshFile, plate: int | None) -> Record:
        """Of a file that is new to the library."""
        entry = Entry(entry_id, name, "", file.digest, (), {}, None, None, plate=plate)
        names = file.name, *sorted(file.side_files)
        return self.applied_to(Record(entry, names, (), self.link, attachments=file.attachment_digests))

    def applied_to(self, record: Record) -> Record:
        """What the user has set stays, and what is asked now is added."""
        entry = record.entry
        tags, metadata = check_tags(entry.tags + self.tags), check_metadata({**entry.metadata, **self.metadata})
        record = record.with_entry(tags=tags, metadata=metadata, up=None if record.is_photo else self.up or entry.up)
        return (
            replace(record, units=self.units or record.units)
            if suffix_of(record.files[0]) in UNITLESS_SUFFIXES
            else record
        )


class Change(ABC):
    """One entry to be. Planning it may read files or ask a server, and says what was there before."""

    destination: Destination
    path: str
    is_skippable = False  # bad input is no failure
    follows_moves = False
    before: Record | None = None
    is_mending = False

    @abstractmethod
    def plan(self) -> Draft | Record: ...

    def finds_damage(self) -> bool:
        """In what was there before. Ask before sparing the library bytes that it should have already."""
        self.is_mending = bool(self.before and self.destination.damaged([self.before.entry.id], thorough=True))
        return self.is_mending


def with_up(record: Record, up: object) -> Record:
    check_choice("up", up, Axis)
    if record.is_photo:
        raise InputError(f"{record.entry.name} is a photo, and has no up axis")
    return record.with_entry(up=up)


def succeeding(before: Record, record: Record) -> Record:
    """A new file's record in the place of an entry, whose labels it takes. The same content keeps its up axis too."""
    old, new = before.entry, record.entry
    tags, metadata = check_tags(old.tags + new.tags), check_metadata(old.metadata | new.metadata)
    up = new.up or (old.up if old.digest == new.digest else None)
    units = record.units or (before.units if suffix_of(record.files[0]) in UNITLESS_SUFFIXES else None)
    return replace(record.with_entry(id=old.id, name=old.name, tags=tags, metadata=metadata, up=up), units=units)


def least_draft(before: Record | None, record: Record, file: MeshFile) -> Draft:
    """Without the file, if the library has all that it would make of it."""

    def made_of(each: Record) -> object:
        return each.content, suffix_of(each.files[0]), each.linked, each.units, each.attachments

    if not before or made_of(before) != made_of(record) or not before.is_complete:
        return Draft(record, file)
    entry = before.entry
    record = record.with_entry(triangles=entry.triangles, size=entry.size, units=entry.units, words=entry.words)
    return Draft(replace(record.with_entry(up=record.entry.up or entry.up), survey=before.survey), before=before)


def carry_through(destination: Destination, changes: Sequence[Change]) -> Iterator[AddResult]:
    for change, outcome in zip(changes, destination.apply(change.plan for change in changes), strict=True):
        if isinstance(outcome, EditedError):
            yield AddResult(change.path, "skipped", outcome.entry.id, error=str(outcome))
        elif isinstance(outcome, InputError):
            yield AddResult(change.path, "skipped" if change.is_skippable else "refused", error=str(outcome))
        else:
            yield AddResult(change.path, _status(change, outcome), outcome.entry.id, outcome.entry.triangles)


def _status(change: Change, after: Record) -> Status:
    if (before := change.before) is None:
        return "added"
    if change.follows_moves and before.entry.source != after.entry.source:
        return "moved"
    is_same = after.is_as(before) and after.entry.size == before.entry.size
    return "unchanged" if is_same and not change.is_mending else "updated"
