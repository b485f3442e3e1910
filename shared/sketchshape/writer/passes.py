"""The later passes of an `add`: embedding entries that are listed already. None of it needs the writer's lock."""

from dataclasses import replace

from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.channels.registry import Channels
from sketchshape.writer.drafts import Draft, with_stored_form


def next_pass(entry_id: str, catalog: Catalog, channels: Channels, staging: str | None = None) -> Draft | Record:
    """The entry itself, if it waits for nothing."""
    if not (record := catalog.find(entry_id)).entry.waiting:
        return record
    try:
        return a_pass(record, catalog, channels.due(record.entry.waiting), staging)
    except DamagedError as error:
        if catalog.record(record.slot) != record:  # a writer changed it between the two reads
            return next_pass(entry_id, catalog, channels, staging)
        raise InputError(str(error)) from None


def a_pass(record: Record, catalog: Catalog, due: tuple[str, ...], staging: str | None = None) -> Draft:
    return replace(with_stored_form(record, catalog), in_passes=True, follows=record, due=due, staging=staging)


def after_pass(draft: Draft, live: Record) -> Record:
    """All that people have said meanwhile stays. So does all of it, if it is no longer the shape that was embedded."""
    was, made = draft.follows, draft.record
    if not was or (live.shapes, live.doubts, live.entry.waiting) != (was.shapes, was.doubts, was.entry.waiting):
        return live
    found = {name: getattr(made.entry, name) for name in ("up", "words", "waiting")}
    return replace(live.with_entry(**found), doubts=made.doubts)
