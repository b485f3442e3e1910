"""Bringing a library to today's format: all that reading a record cannot do. It can be cut off, and goes on."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import split_features
from sketchshape.writer.drafts import Draft, copy_of
from sketchshape.writer.writer import Writer

STEP = 32  # entries, between which a server's writer takes other changes

log = logging.getLogger(__name__)


def begin_upgrade(writer: Writer) -> None:
    """What must come before any other change."""
    writer.catalog.begin_upgrade()
    split_features(writer.catalog, writer.model)


def read_paint(writer: Writer) -> None:
    """Of the entries from before paint was read, from their stored files. One that cannot be read stays as it is."""
    unread = [record for record in writer.catalog.records() if record.paint is None and not record.linked]
    list(writer.apply(partial(copy_of, record, writer.catalog, None) for record in unread))


def upgrade(writer: Writer) -> Iterator[tuple[int, int]]:
    """Says after each step how many entries are done, and how many there are. The caller is the one writer."""
    catalog = writer.catalog
    begin_upgrade(writer)
    slots = sorted(catalog.slots())
    for start in range(0, len(slots), STEP):
        records = [record for slot in slots[start : start + STEP] if (record := _still_to_do(catalog, slot))]
        outcomes = writer.apply(partial(_draft, record, catalog) for record in records)
        for record, outcome in zip(records, outcomes, strict=True):
            if isinstance(outcome, Exception):
                log.warning("%s stays without a size and a signature: %s", record.entry.name, outcome)
        yield min(start + STEP, len(slots)), len(slots)
    catalog.finish_upgrade()


def _still_to_do(catalog: Catalog, slot: str) -> Record | None:
    """An entry of format 1, which has no size or signatures."""
    record = catalog.record(slot)
    return record if record and not record.survey and not record.is_photo else None


def _draft(record: Record, catalog: Catalog) -> Draft:
    source, name = PurePosixPath(record.entry.source), PurePosixPath(record.entry.name)
    depth = len(name.parts) if source.parts[-len(name.parts) :] == name.parts else 1
    relative = "/".join(source.parts[1:][-depth - 1 :]).encode(errors="replace").decode()
    return copy_of(replace(record, relative=relative), catalog, None)
