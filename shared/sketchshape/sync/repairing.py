"""Repairs from the caller's side, where the files are that a library was made from."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from sketchshape.api.commands import Put
from sketchshape.api.errors import InputError
from sketchshape.api.files import MISSING
from sketchshape.api.filters import Lookup
from sketchshape.api.options import Repair
from sketchshape.api.records import Record
from sketchshape.api.results import AddResult, Damage
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.formats.registry import UNPAINTED_SUFFIXES, suffix_of
from sketchshape.sync.incoming import Apply, Inventory


def repair(
    check: Callable[[Repair], list[Damage]], inventory: Inventory, changing: Callable[[], AbstractContextManager[Apply]]
) -> list[Damage]:
    """Rebuild, then take files back from their sources, and only then set aside."""
    found = check("rebuild")
    left = [damage for damage in found if damage.outcome == "found"]
    if not left or any(damage.key.startswith(("models/", "manifest")) for damage in left):
        return found
    ids = dict.fromkeys(entry_id for damage in left for entry_id in damage.ids)
    records = [record for record in map(inventory.entry, ids) if record and record.entry.source]
    with changing() as apply:  # the next check shows what was refused
        list(apply(partial(_from_source, record) for record in records if inventory.damaged([record.entry.id], True)))
    last = {damage.key: damage for damage in check("set aside")}
    ended = [last.pop(each.key, replace(each, outcome="restored")) if each in left else each for each in found]
    return ended + list(last.values())


def read_linked_paint(inventory: Inventory, changing: Callable[[], AbstractContextManager[Apply]]) -> dict[str, str]:
    """Of the linked entries from before paint was read. Gives the reason for each id that could not be."""
    unread = [record for record in inventory.records(Lookup()) if record.paint is None and record.linked]
    if not unread:
        return {}
    with changing() as apply:
        outcomes = zip(unread, apply(partial(_from_source, record) for record in unread), strict=True)
        return {record.entry.id: str(outcome) for record, outcome in outcomes if isinstance(outcome, Exception)}


def without_paint(inventory: Inventory, reasons: Mapping[str, str]) -> list[AddResult]:
    """The entries whose paint has still not been read."""
    results, unread = [], (record for record in inventory.records(Lookup()) if record.paint is None)
    for record in (record for record in unread if suffix_of(record.files[0]) not in UNPAINTED_SUFFIXES):
        entry, usual = record.entry, "it is linked to a file elsewhere" if record.linked else "its file cannot be read"
        why = f"its colours are not known, as {reasons.get(entry.id, usual)}"
        results.append(AddResult(entry.source or entry.name, "skipped", entry.id, entry.triangles, why))
    return results


def _from_source(record: Record) -> Put:
    file = read_mesh_file(Path(record.entry.source), record.is_photo, attached=True, reach=record.reach)
    if record.linked:  # so its textures are whatever lies there now
        record = replace(record, attachments=file.attachment_digests, stamps=record.stamps and (MISSING,))
    if not record.describes(file):
        raise InputError(f"{record.entry.source} has changed")
    attachments = {name: file.attachments.get(name) if its else None for name, its in record.attachments.items()}
    return Put(record.without_labels(), replace(file, name=record.files[0], attachments=attachments))
