"""Removing the entries whose files are gone, unless they may only be away."""

import os
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial
from pathlib import Path

from sketchshape.api.commands import Remove
from sketchshape.api.filters import Lookup
from sketchshape.api.records import Record
from sketchshape.api.results import AddResult
from sketchshape.sync.incoming import Apply, Inventory
from sketchshape.sync.sources import is_gone, is_hidden


def prune_folders(
    inventory: Inventory, apply: Apply, folders: Sequence[Path], synced: Set[str | None]
) -> list[AddResult]:
    """Of the entries that came from below the folders. `synced` has the ids that the sync just found files for."""
    roots, records = [folder.resolve() for folder in folders], inventory.records(Lookup())
    gone, missing = [], defaultdict(list)
    for record in records:
        path = Path(record.entry.source)
        if record.entry.id in synced or not (root := next(filter(path.is_relative_to, roots), None)):
            continue
        if is_gone(path):
            missing[_last_trace(record, root)].append(record)
    held = []
    for trace, theirs in sorted(missing.items()):
        if cause := _why_away(trace, theirs):
            error = f"{trace} {cause}, so {len(theirs):,} entries from there were not pruned"
            held.append(
                AddResult(str(trace), "skipped", error=f"{error}; if they are gone for good, remove them or it")
            )
        else:
            gone += theirs
    return remove_gone(apply, gone) + held


def remove_gone(apply: Apply, records: Sequence[Record]) -> list[AddResult]:
    """They go to the trash, and a sync brings each back if its file comes back."""
    entries = sorted((record.entry for record in records), key=lambda entry: entry.source)
    list(apply(partial(Remove, entry.id, file_is_gone=True) for entry in entries))
    return [AddResult(entry.source, "removed", entry.id, entry.triangles) for entry in entries]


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
