"""What a command comes to, given the entry and the trash as they now are: which slots get which records."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from sketchshape.api.commands import EntryCommand, Patch, Plan, Put, Remove, Restore
from sketchshape.api.errors import ConflictError, DamagedError, NotFoundError
from sketchshape.api.filters import Lookup
from sketchshape.api.records import Record, hashed
from sketchshape.api.shapes import Axis
from sketchshape.catalog import layout, trash
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.channels.registry import Channels
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.sketches.keeping import by_digest
from sketchshape.writer import rules
from sketchshape.writer.drafts import Draft, turned_over, with_stored_form
from sketchshape.writer.passes import after_pass
from sketchshape.writer.preparing import Prepared, Preparer


@dataclass(frozen=True)
class Decision:
    record: Record | None  # the entry afterwards
    writes: trash.Writes = field(default_factory=dict)
    draft: Draft | None = None  # with the bytes that it needs
    drawings: Mapping[str, bytes] = field(default_factory=dict)  # that the store lacks, by key


class Decider:
    """The reading half of a `Writer`. Whatever a command would displace, it sends to the trash."""

    def __init__(self, database: CatalogDatabase, channels: Channels) -> None:
        self.database, self.catalog, self.channels = database, database.catalog, channels

    def planned(self, plan: Plan) -> EntryCommand | Record:
        """What comes back from the trash is put as any file is, since it may need this model's features."""
        if not isinstance(command := plan(), Restore):
            return command
        live = self.catalog.record(hashed(command.id))
        item = self.catalog.record(command.item) if command.item else None if live else self._absent(command.id)
        if not (item and item.digests):
            if live:  # as it is when the command is repeated
                return live
            raise NotFoundError(f"the trash has nothing of the id {command.id!r}")
        if live and item.fate == "replaced":  # its labels have lived on
            version = replace(item.without_labels().with_entry(source=""), said_up=item.said_up)
            return replace(with_stored_form(version, self.catalog), by=command.by, empties=item.place)
        latest = replace(item.with_entry(revision=trash.now()), stored=trash.now())
        return replace(with_stored_form(latest, self.catalog), by=command.by, empties=item.place, labelling="merge")

    def decide(self, prepared: Prepared) -> Decision | Exception:
        try:
            match prepared:
                case Draft() if prepared.follows:
                    after = after_pass(prepared, before := self.catalog.find(prepared.id))
                    return Decision(before) if after is before else self._storing(after, before, prepared, {})
                case Put():
                    return self._put(prepared)
                case Patch():
                    before = self.catalog.find(prepared.id)
                    after = rules.after_patch(prepared, before)
                    drawings = self._lacking(after, by_digest(prepared.add_pair))
                    if after == before and not drawings:
                        return Decision(before)
                    return replace(self._storing(after, before, None, {}), drawings=drawings)
                case Remove():
                    return Decision(None, self._removal(prepared))
        except Exception as error:  # the writer raises or reports it, once its neighbours are safe
            return error
        assert not isinstance(prepared, Restore)
        return Decision(prepared) if isinstance(prepared, Record) else prepared

    def _put(self, put: Put) -> Decision:
        draft, slot = put if isinstance(put, Draft) else None, put.record.slot
        writes: trash.Writes = {draft.empties: None} if draft and draft.empties else {}
        try:
            before = self.catalog.read_record(slot)
        except DamagedError:
            before = self.database.remembered([slot]).get(slot)
        if not before and put.labelling == "add" and (absent := self._absent(put.id)):
            if absent.fate != "gone" and not put.revives:
                raise ConflictError(f"{put.record.entry.name} was removed meanwhile; restore it first")
            before, writes[absent.place] = absent.with_entry(trashed=None) if absent.digests else None, None
        after = rules.after_put(put, before)
        if before and (reason := rules.why_displaced(put, before, after)):
            if put.file and put.labelling == "add" and suffix_of(put.file.name) == ".obj" and not before.linked:
                old = self.catalog.store.get(layout.original_keys(before)[0])
                rules.check_is_whole(put.file.name, put.file.data, old or b"")
            writes |= trash.into_trash(before, reason, put.by)
        is_its_file = (put.record.content, put.record.paint) == (after.content, after.paint)
        decision = self._storing(after, before, draft if is_its_file else None, writes)
        return replace(decision, drawings=self._lacking(after, put.drawings))

    def _lacking(self, record: Record, drawings: Mapping[str, bytes]) -> dict[str, bytes]:
        """Those of its pairs' that are new, or were damaged."""
        needed = {layout.drawing_key(digest): data for digest, data in drawings.items() if digest in record.drawings}
        return {key: data for key, data in needed.items() if self.catalog.store.get(key) != data}

    def _storing(self, after: Record, before: Record | None, draft: Draft | None, writes: trash.Writes) -> Decision:
        """The shape is turned and embedded again if it does not stand as the record says."""
        if not draft and before and before.shape != after.shape:
            draft = with_stored_form(before, self.catalog)
        if draft and draft.record.shape != after.shape:
            turned = turned_over(draft, cast(Axis, after.entry.up))
            forms = turned.normal_form, turned.painted_form
            whole = Draft(replace(after, doubts={}), draft.file, *forms, staging="")
            [[made]] = Preparer(self.channels, self.catalog).prepare([lambda: whole])
            if isinstance(made, Exception):
                raise made
            assert isinstance(made, Draft)
            draft, after = made, made.record
        return Decision(after, writes | {after.slot: after}, draft and replace(draft, record=after))

    def _removal(self, remove: Remove) -> trash.Writes:
        if remove.item:
            return trash.dropping(self.catalog, remove.item)
        live, writes = self.catalog.record(slot := hashed(remove.id)), trash.Writes()
        if remove.for_good:
            for item in self.database.records(Lookup(shelf="trash", ids=(remove.id,))):
                writes |= trash.dropping(self.catalog, item.place)
            writes |= trash.note_of(live) if live else {}
        elif live:
            writes = trash.into_trash(live, "gone" if remove.file_is_gone else "removed", remove.by)
        return writes | {slot: None} if self.catalog.store.has(layout.entry_key(slot)) else writes

    def _absent(self, entry_id: str) -> Record | None:
        """As it last left the library."""
        found = self.database.records(Lookup(shelf="anywhere", ids=(entry_id,)))
        return max((record for record in found if record.fate in trash.ABSENT), key=trash.recency, default=None)
