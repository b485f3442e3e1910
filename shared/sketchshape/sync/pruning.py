"""Removing the entries whose files are gone, unless they may only be away."""

import os
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from pathlib import Path

from sketchshape.api.filters import Selection
from sketchshape.api.results import AddResult
from sketchshape.catalog.layout import Record
from sketchshape.sync.destination import Destination
from sketchshape.sync.sources import is_gone, is_hidden


def prune_folders(destination: Destination, folders: Sequence[Path], synced: Set[str | None]) -> list[AddResult]:
    """Of the entries that came from below the folders. `synced` has the ids that the sync just found files for."""
    roots, records = [folder.resolve() for folder in folders], destination.records(Selection())
    latest = {record.entry.source: record.entry.digest for record in records if record.entry.id in synced}
    gone, missing = [], defaultdict(list)
    for record in records:
        path = Path(record.entry.source)
        if record.entry.id in synced or not (root := next(filter(path.is_relative_to, roots), None)):
            continue
        if is_gone(path):
            missing[_last_trace(record, root)].append(record)
        elif record.entry.plate and latest.get(record.entry.source, record.entry.digest) != record.entry.digest:
            gone.append(record)  # a plate that its project has no more
    held = []
    for trace, theirs in sorted(missing.items()):
        if cause := _why_away(trace, theirs):
            error = f"{trace} {cause}, so {len(theirs):,} entries from there were not pruned"
            held.append(
                AddResult(str(trace), "skipped", error=f"{error}; if they are gone for good, remove them or it")
            )
        else:
            gone += theirs
    if gone:
        destination.delete([record.entry.id for record in gone])
    entries = sorted((record.entry for record in gone), key=lambda entry: entry.source)
    return [AddResult(entry.source, "removed", entry.id, entry.triangles) for entry in entries] + held


def _last_trace(record: Record, root: Path) -> Path:
    """Its disk's mount point if the disk is not there, or else the deepest part of its path that is."""
    if record.mount and not os.path.ismount(record.mount) and not root.is_relative_to(record.mount):
        return Path(record.mount)
    path = Path(record.entry.source)
    return next(place for place in [path, *path.parents] if os.path.lexists(place))


def _why_away(trace: Path, records: Sequence[Record]) -> str | None:
    if any(record.mount == str(trace) for record in records) and not os.path.ismount(trace):
        return "is no longer mounted"
    if trace.is_symlink() and not trace.exists():
        return "is a link that leads nowhere"
    with suppress(OSError):  # a folder from which its one model was deleted is empty too
        if (len(records) > 1 or trace.is_symlink()) and all(is_hidden(path.name) for path in trace.iterdir()):
            return "is empty, as it is when a disk is not mounted there"
    return None
