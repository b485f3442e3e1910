"""Which entry a file is: the one at its path or, after a move, one of its content."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.api.filters import Selection
from sketchshape.catalog.layout import Record
from sketchshape.geometry.files import read_mesh_file
from sketchshape.sync.destination import Destination
from sketchshape.sync.sources import Source, is_gone, stamp

PATHS_AT_ONCE = 500

Clue = tuple[object, ...]


class Matcher:
    """For one sync. It gives no entry to two files, whichever threads ask."""

    def __init__(self, destination: Destination, sources: Sequence[Source], photos: bool) -> None:
        self._destination, self._photos, self._claiming = destination, photos, threading.Lock()
        sources = [source for source in sources if not source.error]
        self._paths = {str(source.absolute) for source in sources}
        self._claimed: set[str] = set()
        self._strays: dict[tuple[str, int], dict[Clue, list[Record]]] = {}
        at, paths = defaultdict(list), sorted(self._paths)
        for start in range(0, len(paths), PATHS_AT_ONCE):
            for record in destination.records(Selection(sources=tuple(paths[start : start + PATHS_AT_ONCE]))):
                at[record.entry.source, record.entry.plate or 1].append(record)
        self._by_path: dict[Source, Record] = {}
        for source in sources:
            if there := at.get((str(source.absolute), source.plate or 1)):
                self._by_path[source] = min(there, key=lambda r: (r.entry.id != next(source.default_ids()), r.entry.id))
        self._follow_exchanges(sources)

    def found_ids(self) -> list[str]:
        return [record.entry.id for record in self._by_path.values()]

    def at_path(self, source: Source) -> Record | None:
        return self._by_path.get(source)

    def moved_here(self, source: Source, digest: str) -> Record | None:
        """An entry of this content whose own file is gone, or that was imported and has not been synced since."""
        with self._claiming:
            if (content := (digest, source.plate or 1)) not in self._strays:
                self._strays[content] = self._find_strays(*content)
            for clue in _clues(source.absolute, stamp(source.absolute)):
                candidates = self._strays[content].get(clue, [])
                while candidates:
                    if (record := candidates.pop()).entry.id not in self._claimed:
                        self._claimed.add(record.entry.id)
                        return record
        return None

    def new_id(self, source: Source) -> str:
        return next(entry_id for entry_id in source.default_ids() if not self._destination.lookup(entry_id))

    def _find_strays(self, digest: str, plate: int) -> dict[Clue, list[Record]]:
        strays = defaultdict(list)
        for record in self._destination.records(Selection(digest=digest)):
            entry = record.entry
            is_elsewhere = entry.source and entry.source not in self._paths and (entry.plate or 1) == plate
            if is_elsewhere and (not record.stamps or _is_vacated(Path(entry.source))):
                for clue in _clues(Path(entry.source), record.stamps[0] if record.stamps else None):
                    strays[clue].append(record)
        return strays

    def _follow_exchanges(self, sources: Sequence[Source]) -> None:
        """Where files have taken each other's names, entries go with the files.

        A rename keeps a file's time and a copy does not, so an entry stays with a file that was backed up and edited.
        """
        stamps = {source: stamp(source.absolute) for source in sources}
        displaced = {
            (record.stamps[0], source.plate): source
            for source, record in self._by_path.items()
            if record.stamps and record.stamps[0] != stamps[source]
        }
        moves = {}
        for source in sources:
            own = self._by_path.get(source)
            is_settled = own and own.stamps[:1] == (stamps[source],)
            if not is_settled and (earlier := displaced.get((stamps[source], source.plate))):
                digests = [self._digest(place) for place in (source, earlier)]
                if digests[0] == self._by_path[earlier].entry.digest != digests[1]:
                    moves[earlier] = source
        while blocked := [old for old, new in moves.items() if new in self._by_path and new not in moves]:
            for old in blocked:  # that file's own entry has nowhere to go
                del moves[old]
        followed = {new: self._by_path.pop(old) for old, new in moves.items()}
        self._by_path |= followed

    def _digest(self, source: Source) -> str | None:
        with suppress(InputError):
            return read_mesh_file(source.absolute, self._photos).digest
        return None


def _clues(path: Path, stamp: object) -> Iterator[Clue]:
    """What tells equal files apart, the surest first: the end of the path, then the time, and then nothing."""
    yield from (path.parts[start:] for start in range(1, len(path.parts)))
    yield (stamp,)
    yield ()


def _is_vacated(path: Path) -> bool:
    """On a disk that ignores case, a file that was renamed in case alone still answers to its old name."""
    with suppress(OSError):
        if os.path.exists(path.with_name(path.name.swapcase())):  # noqa: PTH110 (it never raises)
            return path.name not in os.listdir(path.parent)  # noqa: PTH208
    return is_gone(path)
