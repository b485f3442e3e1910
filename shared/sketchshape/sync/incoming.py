"""Models on their way into a library, each reported once its fate is durable."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from sketchshape.api import limits
from sketchshape.api.commands import REFUSALS, Outcome, Plan, Put
from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Lookup
from sketchshape.api.records import Record
from sketchshape.api.results import AddResult, Entry, Status
from sketchshape.api.shapes import Axis, Units
from sketchshape.catalog import trash
from sketchshape.geometry.formats.registry import UNITLESS_SUFFIXES, suffix_of
from sketchshape.writer.drafts import measured
from sketchshape.writer.rules import after_put

Apply = Callable[[Iterable[Plan]], Iterator[Outcome]]
Edits = Literal["keep", "replace", "ask"]  # what becomes of an upload of new content under an entry's file name


@dataclass(frozen=True)
class Inventory:
    """What a sync may ask of a library. An answer may be out of date by the time that a command arrives."""

    records: Callable[[Lookup], list[Record]]
    # Of some ids, those whose stored bytes are missing or cut short or, if it is thorough, altered in any way.
    damaged: Callable[[Sequence[str], bool], set[str]]

    def entry(self, entry_id: str) -> Record | None:
        return next(iter(self.records(Lookup(ids=(entry_id,)))), None)

    def entries(self, **lookup: Any) -> list[Record]:
        """Those that have left the library too, as they last did. The likeliest to be meant come last."""
        found = sorted(self.records(Lookup(shelf="anywhere", **lookup)), key=trash.recency)
        latest = {record.entry.id: record for record in found if record.fate in (None, *trash.ABSENT)}
        absent = tuple(entry_id for entry_id, record in latest.items() if record.fate)
        for start in range(0, len(absent), limits.MAX_TEXTS):
            for back in self.records(Lookup(ids=absent[start : start + limits.MAX_TEXTS])):  # with another file
                del latest[back.entry.id]
        return sorted(latest.values(), key=trash.recency)

    def new_id(self, choices: Iterable[str], record: Record) -> str:
        """The first that is not in use, even in the trash; unless another caller just gave it to this very file."""

        def is_free(entry_id: str) -> bool:
            users = self.records(Lookup(shelf="anywhere", ids=(entry_id,)))
            return all((each.fate, each.content, each.entry.source) == (None, record.content, source) for each in users)

        source = record.entry.source
        return next(filter(is_free, choices))

    def rehearse(self, plans: Iterable[Plan]) -> Iterator[Outcome]:
        """The `Apply` of a dry run, which reads each file and stores nothing."""
        for plan in plans:
            try:
                if isinstance(put := plan(), Put):
                    read = replace(put, record=measured(put.record, put.file)[0]) if put.file else put
                    yield after_put(read, self.entry(put.id))
                else:
                    yield put if isinstance(put, Record) else None
            except REFUSALS as refusal:
                yield refusal


class Skipped(InputError):
    """A model that is left out for now, which is no failure."""

    def __init__(self, why: str, entries: Sequence[Record], is_question: bool = False) -> None:
        super().__init__(why)
        self.ids, self.is_question = tuple(record.entry.id for record in entries), is_question


@dataclass(frozen=True)
class AddRequest:
    id: str | None = None  # the caller's own, which replaces the whole entry
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, str] | None = None
    up: Axis | Literal["auto"] = "auto"  # which leaves it to the format, or else to the shape
    units: Units | None = None  # of the formats that have none
    link: bool = False
    photos: bool = False  # the library takes them
    include_removed: bool = False
    in_passes: bool = False

    def __post_init__(self) -> None:
        if self.id is not None:
            limits.check_id(self.id)
        if self.units is not None:
            limits.check_choice("units", self.units, Units)
        limits.check_up(self.up)
        object.__setattr__(self, "metadata", limits.check_metadata(self.metadata or {}))

    def record(self, entry_id: str, name: str, file: MeshFile, plate: int | None, credit: dict[str, str]) -> Record:
        entry = Entry(entry_id, name, "", file.digest, (), {}, None, None, plate=plate, credit=credit)
        names = file.name, *sorted(file.side_files)
        return self.said_of(Record(entry, names, (), self.link, attachments=file.attachment_digests))

    def said_of(self, record: Record) -> Record:
        """With no other labels than those that are asked for now."""
        up = None if self.up == "auto" or record.is_photo else self.up
        units = self.units if suffix_of(record.files[0]) in UNITLESS_SUFFIXES else None
        return replace(record.with_entry(tags=self.tags, metadata=self.metadata, up=None), said_up=up, units=units)


class Incoming(ABC):
    """One entry to be. Planning it may read files or ask a server, and notes what the library had before."""

    inventory: Inventory
    path: str
    is_skippable = False  # bad input is no failure
    follows_moves = False
    before: Record | None = None
    is_mending = False

    @abstractmethod
    def plan(self) -> Put | Record: ...

    def least(self, put: Put) -> Put | Record:
        """Without its bytes if the library has all that it would make of them, and no command if nothing is new."""
        before, record = self.before, put.record
        if not before or before.fate:
            return put
        if put.has_bytes:
            if self._would_add_to(before, record):
                return put
            if self.inventory.damaged([before.entry.id], True):
                self.is_mending = True
            if self.is_mending or put.drawings:  # only the writer sees whether the store lacks those
                return put
        put = replace(put, file=None, normal_form=None, painted_form=None, features={})
        return before if after_put(put, before) == before and not before.entry.waiting else put

    @staticmethod
    def _would_add_to(before: Record, record: Record) -> bool:
        is_same = (record.content, suffix_of(record.files[0])) == (before.content, suffix_of(before.files[0]))
        # An upload that brings no textures leaves those that its entry has.
        is_attached = record.attachments == before.attachments or not (record.attachments or record.entry.source)
        is_alike = record.linked == before.linked and record.units in (None, before.units)
        return not (is_same and is_attached and is_alike and before.is_complete)

    def result(self, outcome: Outcome) -> AddResult:
        if isinstance(outcome, Skipped):
            namesakes = outcome.ids if outcome.is_question else ()
            return AddResult(self.path, "skipped", outcome.ids[0], error=str(outcome), namesakes=namesakes)
        if not isinstance(outcome, Record):
            return AddResult(self.path, "skipped" if self.is_skippable else "refused", error=str(outcome))
        return AddResult(self.path, self._status(outcome), outcome.entry.id, outcome.entry.triangles)

    def _status(self, after: Record) -> Status:
        def seen(record: Record) -> object:
            return (
                record.entry,
                record.entry.size,
                record.files,
                record.linked,
                record.units,
                record.present_attachments,
                record.drawings,
            )

        if after.entry.waiting:
            return "listed"
        if not (before := self.before) or before.fate or before.entry.waiting:
            return "added"
        if self.follows_moves and before.entry.source != after.entry.source:
            return "moved"
        return "unchanged" if seen(after) == seen(before) and not self.is_mending else "updated"


def carry_through(apply: Apply, models: Sequence[Incoming]) -> Iterator[AddResult]:
    for model, outcome in zip(models, apply(model.plan for model in models), strict=True):
        yield model.result(outcome)
