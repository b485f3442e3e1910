"""What an entry becomes when a command meets it. Nothing here reads or writes."""

import re
from collections.abc import Mapping
from dataclasses import replace

from sketchshape.api.commands import Patch, Put
from sketchshape.api.errors import ConflictError, InputError
from sketchshape.api.files import PLATE_TITLE
from sketchshape.api.limits import check_metadata, check_pairs, check_tags
from sketchshape.api.records import Record
from sketchshape.api.results import TrashReason
from sketchshape.catalog.trash import now
from sketchshape.geometry.credits import credited
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.sketches.keeping import by_digest


def after_patch(patch: Patch, before: Record) -> Record:
    entry = before.entry
    if patch.up and before.is_photo:
        raise InputError(f"{entry.name} is a photo, and has no up axis")
    tags = set(entry.tags if patch.tags is None else patch.tags).difference(patch.remove_tags).union(patch.add_tags)
    pairs = entry.metadata if patch.metadata is None else patch.metadata
    metadata = {key: value for key, value in pairs.items() if key not in patch.unset_metadata} | {**patch.set_metadata}
    said = before.with_entry(name=patch.name or entry.name, tags=tags, metadata=metadata)
    after = _labelled(before, replace(said, said_up=patch.up or before.said_up), before)
    if after.labels != before.labels and patch.revision not in (None, entry.revision):
        raise ConflictError(f"{entry.name} has changed since revision {patch.revision}; read it again, and then say so")
    left = {pair.digest: pair.time for pair in before.pairs if pair.id not in patch.remove_pairs}
    return _paired(after, left, dict.fromkeys(by_digest(patch.add_pair), now() / 1e6))


def _paired(record: Record, kept: Mapping[str, float], brought: Mapping[str, float]) -> Record:
    """A drawing that was kept already keeps its time."""
    check_pairs(record.entry.name, len(drawings := {**brought, **kept}))
    return replace(record, drawings=dict(sorted(drawings.items())))


def after_put(put: Put, before: Record | None) -> Record:
    new = put.record.with_entry(trashed=None)
    if not put.has_bytes and (not before or new.entry.digest not in (before.entry.digest, before.source_digest)):
        raise ConflictError(f"{new.entry.name} is no longer the file that the library had; add it again")
    is_merge = put.labelling == "merge"
    if before is None:
        return new if is_merge else replace(new.with_entry(revision=now()), stored=now(), drawings={})
    content = _content(put, new, before)
    if content.content == before.content == new.content:
        content = content.with_entry(credit=credited(before.entry.credit, new.entry.credit))
    if content.content == before.content or not is_merge:
        content = replace(content, stored=before.stored if content.content == before.content else now())
    if is_merge:
        keeps_origin = content.content == before.content or new.entry.source == before.entry.source
    else:
        keeps_origin = put.labelling == "add" and not new.entry.source
    after = _labelled(content.with_origin_of(before if keeps_origin else new), _said(put, content, before), before)
    return _paired(after, before.drawings, new.drawings if is_merge else {})


def _content(put: Put, new: Record, before: Record) -> Record:
    """Whose file the entry has afterwards."""
    is_same = new.content == before.content and suffix_of(new.files[0]) == suffix_of(before.files[0])
    if not put.has_bytes:
        has_moved = is_same and new.entry.source and put.labelling != "merge"
        return replace(before, files=(new.files[0], *before.files[1:])) if has_moved else before
    if put.labelling == "merge":  # an older copy undoes nothing
        brings_the_files = is_same and before.linked and not new.linked
        return new if brings_the_files or (not is_same and new.stored > before.stored) else before
    if is_same and put.labelling == "add" and not new.entry.source:  # an upload of known content
        kept = dict.fromkeys(before.attachments, "") if before.linked else before.attachments
        return replace(new, files=before.files, attachments=dict(sorted((kept | new.present_attachments).items())))
    return new


def _said(put: Put, content: Record, before: Record) -> Record:
    """Whose labels the entry has afterwards."""
    if put.labelling == "replace":
        return put.record
    is_older = put.labelling == "merge" and put.record.entry.revision <= before.entry.revision
    first, last = (put.record, before) if is_older else (before, put.record)
    name = last.entry.name if put.labelling == "merge" else before.entry.name
    if content.entry.plate != before.entry.plate and PLATE_TITLE.sub("", name) == PLATE_TITLE.sub("", last.entry.name):
        name = last.entry.name  # nobody has renamed it, so it follows its plate's number
    tags, metadata = first.entry.tags + last.entry.tags, first.entry.metadata | last.entry.metadata
    return replace(last.with_entry(name=name, tags=tags, metadata=metadata), said_up=last.said_up or first.said_up)


def _labelled(content: Record, said: Record, before: Record) -> Record:
    tags, metadata = check_tags(said.entry.tags), check_metadata(said.entry.metadata)
    said_up = None if content.is_photo else said.said_up
    after = content.with_entry(name=said.entry.name, tags=tags, metadata=metadata, up=said_up or content.entry.up)
    after, revision = replace(after, said_up=said_up, doubts={} if said_up else after.doubts), before.entry.revision
    return after.with_entry(revision=revision if after.labels == before.labels else max(revision + 1, now()))


def why_displaced(put: Put, before: Record, after: Record) -> TrashReason | None:
    """None if the entry has lost nothing."""
    old, new = before.entry, after.entry
    keeps_labels = (
        old.name == new.name and set(old.tags) <= set(new.tags) and old.metadata.items() <= new.metadata.items()
    )
    if put.labelling != "add" and not keeps_labels:
        return "overwritten"
    keeps_files = before.content == after.content and (after.linked or before.digests <= after.digests)
    return None if keeps_files else "overwritten" if put.labelling == "replace" else "replaced"


def check_is_whole(name: str, new: bytes, old: bytes) -> None:
    """Against its last version, since half an OBJ file is an OBJ file too, where other formats state their counts."""
    new = new.rstrip(b"\0")  # some programs make room for all of a file before they copy it
    ends_a_line, rest = new.endswith((b"\n", b"\r")), old[len(new) :].strip()
    if old.startswith(new):
        is_cut = bool(rest) and not (ends_a_line and re.match(rb"#|[og]\s", rest))  # or its last objects were deleted
    else:
        is_cut = not ends_a_line and old.endswith(b"\n") and len(new) < len(old)
    if is_cut:
        raise InputError(
            f"{name}: it breaks off, so it may be half copied, and the library keeps its last version; "
            "if it is whole, add a comment line at its end"
        )
