"""A repair from the caller's side, where the files are that a library was made from."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from sketchshape.api.commands import Put
from sketchshape.api.errors import InputError
from sketchshape.api.options import Repair
from sketchshape.api.records import Record
from sketchshape.api.results import Damage
from sketchshape.geometry.files import read_mesh_file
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


def _from_source(record: Record) -> Put:
    file = read_mesh_file(Path(record.entry.source), record.is_photo, attached=not record.linked)
    if not (replace(record, attachments={}) if record.linked else record).describes(file):
        raise InputError(f"{record.entry.source} has changed")
    attachments = {name: file.attachments.get(name) if its else None for name, its in record.attachments.items()}
    return Put(record.without_labels(), replace(file, name=record.files[0], attachments=attachments))
