"""The trash: removed entries and replaced versions, which keep their bytes and which no search or list sees."""

import threading
import time
from dataclasses import replace

from sketchshape.api.filters import Lookup
from sketchshape.api.records import Record
from sketchshape.api.results import Trashed, TrashReason
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase

KEPT_SECONDS = 30 * 24 * 3600
ABSENT = ("removed", "gone", "left out")  # the fates of whole entries, where the others are of their versions

Writes = dict[str, Record | None]  # each slot's record to be

_last, _ticking = 0, threading.Lock()


def now() -> int:
    """In microseconds since 1970, and never the same twice."""
    global _last
    with _ticking:
        return (_last := max(_last + 1, time.time_ns() // 1000))


def into_trash(record: Record, reason: TrashReason, by: str) -> Writes:
    """A version has no pairs. They stay with its entry, so that deleting one leaves no copy."""
    record = record if reason in ABSENT else replace(record, drawings={})
    key = layout.trash_slot(record.slot, moment := now())
    return {key: record.with_entry(trashed=Trashed(key, reason, moment // 10**6, by))}


def note_of(record: Record) -> Writes:
    """What keeps a removed entry's file out of a sync for good. It has no labels, and holds no bytes."""
    if not record.entry.source:
        return {}
    note = Trashed(f"x-{record.slot}", "left out", now() // 10**6)
    bare = record.without_labels().with_entry(name=record.relative or record.slot, words=(), trashed=note)
    return {note.key: replace(bare, linked=True)}


def dropping(catalog: Catalog, key: str) -> Writes:
    record = catalog.record(key)
    is_last = record and record.fate == "removed" and not catalog.store.has(layout.entry_key(record.slot))
    return {key: None} | (note_of(record) if record and is_last else {})


def drop_expired(database: CatalogDatabase) -> None:
    def is_due(record: Record) -> bool:
        return bool(record.entry.trashed and record.entry.trashed.time + KEPT_SECONDS <= time.time())

    catalog = database.catalog
    if any(map(is_due, database.records(Lookup(shelf="trash"), most=1))):  # they come oldest first
        due = filter(is_due, database.records(Lookup(shelf="trash")))
        catalog.write({slot: its for record in due for slot, its in dropping(catalog, record.place).items()})


def recency(record: Record) -> tuple[bool, bool, str]:
    """Sorts notes first, then the trash from its oldest, and last what is in the library."""
    return record.fate is None, record.fate != "left out", record.place if record.fate else ""
