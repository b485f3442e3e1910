"""Making again what an entry has lost, or putting by what is left of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sketchshape.api.errors import DamagedError
from sketchshape.api.files import MISSING
from sketchshape.api.records import Record
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.integrity.inspecting import DamagedSlot
from sketchshape.writer.drafts import Draft, copy_of, with_stored_form
from sketchshape.writer.writer import Writer


def rebuild(writer: Writer, damaged: Sequence[DamagedSlot]) -> None:
    """Marks from the record, features from the normal form, and that from the original."""
    catalog = writer.catalog
    if unmarked := {each.slot: each.record for each in damaged if each.record and _lacks(each, "holders/")}:
        catalog.write(unmarked)
    records = [each.record for each in damaged if each.record and _lacks(each, "meshes/", "features/")]
    live = {record.slot: record for record in records if catalog.record(record.slot) == record}
    list(writer.apply(partial(_draft, record, catalog) for record in live.values()))  # the next look shows what failed


def restore_records(catalog: Catalog, damaged: Sequence[DamagedSlot], known: dict[str, Record]) -> None:
    """From the database, which has a copy if it read the entry after its last change."""
    corrupt = [each.slot for each in damaged if each.faults.get(layout.entry_key(each.slot)) == "corrupt"]
    if copies := {slot: known[slot] for slot in corrupt if slot in known}:
        catalog.write(copies)


def set_aside(catalog: Catalog, found: DamagedSlot) -> None:
    """An entry that can still be drawn stays, without the files that it has lost. No byte is deleted unsaved."""
    slot, record, store = found.slot, found.record, catalog.store
    kept = _without_lost_files(record, found) if record else None
    if record and kept:
        keys = [*found.faults, *(layout.original_keys(record) if _lacks(found, "originals/") else [])]
    elif record:
        keys = [layout.normal_form_key(record.shape), *layout.original_keys(record), *layout.drawing_keys(record)]
    else:
        keys = [key for digest in found.marked for key in catalog.keys(f"originals/{digest}/")]
        keys += map(layout.drawing_key, found.marked)
    for key in [*keys, layout.entry_key(slot)]:
        if (data := store.get(key)) is not None:
            store.put(layout.SET_ASIDE + key, data)
    catalog.write({slot: kept})
    catalog.let_go({slot: found.marked})


def _without_lost_files(record: Record, found: DamagedSlot) -> Record | None:
    if _lacks(found, "meshes/", "features/"):
        return None
    drawings = {its: time for its, time in record.drawings.items() if layout.drawing_key(its) not in found.faults}
    record = replace(record, drawings=drawings)
    if not _lacks(found, "originals/"):
        return record
    if _lacks(found, f"originals/{record.entry.digest}/"):
        return replace(record, linked=True)
    left = {name: "" if _lacks(found, f"originals/{its}/") else its for name, its in record.attachments.items()}
    return replace(record, attachments=left, stamps=record.stamps and (MISSING,))  # so a sync reads it again


def _lacks(found: DamagedSlot, *prefixes: str) -> bool:
    return any(key.startswith(prefixes) for key in found.faults)


def _draft(record: Record, catalog: Catalog) -> Draft:
    try:
        return with_stored_form(record, catalog)
    except DamagedError:
        return copy_of(record, catalog, None)
