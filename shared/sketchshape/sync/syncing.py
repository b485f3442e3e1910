"""Bringing a library's entries into step with files on this machine, or with another library."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sketchshape.api.commands import Labelling, Outcome, Put
from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.files import MISSING, Stamp, levels_up
from sketchshape.api.records import Record
from sketchshape.api.results import AddResult
from sketchshape.catalog.archive import check_record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import drawing_key, entry_key
from sketchshape.geometry.credits import credited
from sketchshape.geometry.files import beside, read_mesh_file
from sketchshape.models.folder import Model
from sketchshape.sketches.keeping import is_drawing
from sketchshape.sync.customs import Customs
from sketchshape.sync.incoming import AddRequest, Apply, Incoming, Inventory, Skipped, carry_through
from sketchshape.sync.matching import Matcher
from sketchshape.sync.notes import Notes
from sketchshape.sync.pruning import remove_gone
from sketchshape.sync.sources import Source, stamp
from sketchshape.writer.drafts import copy_of

LEFT_OUT = "it was removed from the library, so it is left out; to bring it back, add it with --include-removed"
OLDER = "the library has a later version, which stays; to go back to this one, remove that first"


def sync_files(
    inventory: Inventory, apply: Apply, sources: Sequence[Source], request: AddRequest
) -> Iterator[AddResult]:
    matcher = Matcher(inventory, [] if request.id else sources, request.photos)
    known = [request.id] if request.id else matcher.found_ids()
    damaged, results = inventory.damaged(known, len(known) == 1), []
    customs, notes = Customs(sources if request.up == "auto" else []), Notes()
    files = [_SyncedFile(inventory, each, request, matcher, customs, notes, damaged) for each in sources]
    for result in carry_through(apply, files):
        results.append(result)
        yield result
    failed = {str(source.absolute) for source, result in zip(sources, results, strict=True) if not result.id}
    yield from remove_gone(apply, [record for record in matcher.lost_plates if record.entry.source not in failed])
    # Each of them may be no failure, but a place that was named must give something.
    fruitful = {source.place for source, its in zip(sources, results, strict=True) if its.id or its.status == "refused"}
    for place in dict.fromkeys(source.place for source in sources if source.place not in fruitful):
        yield AddResult(str(place), "refused", error=f"{place} holds no model that could be added")


class _SyncedFile(Incoming):
    def __init__(
        self,
        inventory: Inventory,
        source: Source,
        request: AddRequest,
        matcher: Matcher,
        customs: Customs,
        notes: Notes,
        damaged: set[str],
    ) -> None:
        self.inventory, self.source, self.request = inventory, source, request
        self.matcher, self.customs, self.notes, self.damaged = matcher, customs, notes, damaged
        self.path, self.is_skippable, self.follows_moves = str(source.path), source.is_skippable, not request.id
        self.revives = request.include_removed or (source.path == source.place and not source.plate)

    def plan(self) -> Put | Record:
        if self.source.error:
            raise InputError(self.source.error)
        self.before = self.inventory.entry(self.request.id) if self.request.id else self.matcher.at_path(self.source)
        put = (self._unread(self.before) if self.before else None) or self._read()
        labelling: Labelling = "replace" if self.request.id else "add"
        least = self.least(replace(put, labelling=labelling, revives=self.revives, in_passes=self.request.in_passes))
        return (
            replace(least, usual_up=self.customs.usual_up(self.source))
            if isinstance(least, Put) and least.file
            else least
        )

    def _unread(self, before: Record) -> Put | None:
        """If its stamps say that the file is as it was."""
        source, request = self.source, self.request
        if before.stamps != (stamp(source.absolute), *self._stamps(before)):
            return None
        self._stop_if_removed()
        credit = credited(before.entry.credit, self.notes.credit(source, unpacking=False))
        record = replace(request.said_of(before).with_entry(name=source.name, credit=credit), mount=source.mount)
        is_current = (
            (before.entry.source, before.entry.plate) == (str(source.absolute), source.plate)
            and (before.linked, record.units or before.units) == (request.link, before.units)
            and (before.is_complete and not before.fate and before.entry.id not in self.damaged)
            and (not request.id or before.entry.digest == before.source_digest)
        )
        return Put(record) if is_current else None

    def _read(self) -> Put:
        source, request, before = self.source, self.request, self.before
        first = stamp(source.absolute)  # before reading, so that an edit made meanwhile is seen next time
        file = read_mesh_file(source.absolute, request.photos, attached=True, reach=self._reach)
        if before and before.fate == "gone" and not before.entry.plate and before.source_digest != file.digest:
            before = None  # another file has the name of one that was pruned
        if not request.id and (not before or before.fate):
            self.before = before = self.matcher.moved_here(source, file.digest, before)
        self._stop_if_removed()
        record = request.record("", source.name, file, source.plate, self.notes.credit(source))
        record = record.with_entry(source=str(source.absolute))
        entry_id = before.entry.id if before else request.id or self.inventory.new_id(source.default_ids(), record)
        stamps = first, *self._stamps(record)
        origin = replace(record, stamps=stamps, relative=source.relative, mount=source.mount, source_digest=file.digest)
        # Someone has given the entry another file, and this one is as it was then.
        is_superseded = before and not before.fate and before.entry.digest != before.source_digest == file.digest
        return Put(origin.with_entry(id=entry_id), None if is_superseded and not request.id else file)

    @property
    def _reach(self) -> int:
        """A sync of a narrower folder keeps the textures that a wider one found."""
        before = self.before
        return max(
            self.source.reach, before.reach if before and before.entry.source == str(self.source.absolute) else 0
        )

    def _stamps(self, record: Record) -> list[Stamp]:
        """Of the files that go with it."""
        path, names = self.source.absolute, record.stamped_files[1:]
        return [stamp(beside(path, name)) if levels_up(name) <= self._reach else MISSING for name in names]

    def _stop_if_removed(self) -> None:
        if self.before and self.before.fate in ("removed", "left out") and not self.revives:
            raise Skipped(LEFT_OUT, [self.before])


class CopiedEntry(Incoming):
    """From another library."""

    def __init__(self, inventory: Inventory, slot: str, other: Catalog, model: Model | None) -> None:
        """`model` is the other's."""
        self.inventory, self.slot, self.other, self.model, self.path = inventory, slot, other, model, entry_key(slot)

    def plan(self) -> Put | Record:
        try:
            record = self.other.read_record(self.slot)
        except DamagedError as error:
            raise InputError(str(error)) from None
        assert record
        check_record(record)
        self.path, self.content, self.before = (
            record.entry.source,
            record.content,
            self.inventory.entry(record.entry.id),
        )
        stored = {digest: self.other.store.get(drawing_key(digest)) for digest in record.drawings}
        drawings = {digest: data for digest, data in stored.items() if data is not None}  # the export named any other
        if not all(is_drawing(*each) for each in drawings.items()):
            raise InputError(str(self.other.damage(f"a drawing of {record.entry.name}")))
        # Its stamps are of files elsewhere. Without them, the first sync of its content finds it, wherever that is.
        record = replace(record, stamps=(), drawings={digest: record.drawings[digest] for digest in drawings})
        return self.least(replace(copy_of(record, self.other, self.model), labelling="merge", drawings=drawings))

    def result(self, outcome: Outcome) -> AddResult:
        is_passed_over = isinstance(outcome, Record) and outcome.content != self.content
        return super().result(Skipped(OLDER, [outcome]) if isinstance(outcome, Record) and is_passed_over else outcome)
