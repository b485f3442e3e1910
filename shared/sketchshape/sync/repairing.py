"""A repair from the caller's side, where the files are that a library was made from."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.options import Repair
from sketchshape.api.results import Damage
from sketchshape.catalog.layout import Record
from sketchshape.geometry.files import read_mesh_file
from sketchshape.sync.destination import Destination, put
from sketchshape.writer.drafts import Draft


def repair(
    check: Callable[[Repair], list[Damage]], changing: Callable[[], AbstractContextManager[Destination]]
) -> list[Damage]:
    """Rebuild, then take files back from their sources, and only then set aside."""
    found = check("rebuild")
    left = [damage for damage in found if damage.outcome == "found"]
    if not left or any(damage.key.startswith(("models/", "manifest")) for damage in left):
        return found
    with changing() as destination:
        _restore_from_sources(destination, left)
    last = {damage.key: damage for damage in check("set aside")}
    ended = [last.pop(each.key, replace(each, outcome="restored")) if each in left else each for each in found]
    return ended + list(last.values())


def _restore_from_sources(destination: Destination, found: Sequence[Damage]) -> None:
    for entry_id in dict.fromkeys(entry_id for damage in found for entry_id in damage.ids):
        record = destination.lookup(entry_id)
        if record and record.entry.source and destination.damaged([entry_id], thorough=True):
            with suppress(InputError):
                put(destination, Draft(record, _source_file(record)))


def _source_file(record: Record) -> MeshFile:
    file = read_mesh_file(Path(record.entry.source), record.is_photo, attached=not record.linked)
    if not (replace(record, attachments={}) if record.linked else record).describes(file):
        raise InputError(f"{record.entry.source} has changed")
    attachments = {name: file.attachments.get(name) if its else None for name, its in record.attachments.items()}
    return replace(file, name=record.files[0], attachments=attachments)
