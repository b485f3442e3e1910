"""Removals that can be taken back. An entry in the trash keeps its bytes, and nothing else sees it."""

import time
from collections.abc import Sequence

from sketchshape.api.errors import NotFoundError
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Record
from sketchshape.writer.drafts import Draft, with_stored_form

KEPT_SECONDS = 24 * 3600


def into_trash(catalog: Catalog, entry_ids: Sequence[str]) -> dict[str, Record | None]:
    """The slots to write beside the removal itself."""
    until, records = int(time.time()) + KEPT_SECONDS, map(catalog.record, map(layout.hashed, entry_ids))
    return {layout.trash_slot(record.slot, until): record for record in records if record}


def from_trash(catalog: Catalog, entry_id: str) -> tuple[list[str], Draft | Record]:
    """The trash's slots for an id, and its entry as it was last removed. An entry that has the id again stays."""
    slots = sorted(slot for slot in catalog.trash_slots() if slot.endswith(layout.hashed(entry_id)))
    if present := catalog.record(layout.hashed(entry_id)):
        return [], present
    if not slots or (record := catalog.record(slots[-1])) is None:
        raise NotFoundError(f"no entry with the id {entry_id!r} was removed undoably in the last day")
    return slots, with_stored_form(record, catalog)


def empty_old_trash(catalog: Catalog) -> None:
    if due := [slot for slot in catalog.trash_slots() if slot < layout.trash_slot("", int(time.time()))]:
        catalog.write(dict.fromkeys(due))
