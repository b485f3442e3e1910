"""Which entry a file is: the one at its path or, after a move, one of its content."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.api.records import Record
from sketchshape.catalog.trash import recency
from sketchshape.geometry.files import read_mesh_file
from sketchshape.sync.incoming import Inventory
from sketchshape.sync.plates import match_plates
from sketchshape.sync.sources import Source, is_gone, stamp

PATHS_AT_ONCE = 500

Clue = tuple[object, ...]


class Matcher:
    """For one sync. It gives no entry to two files, whichever threads ask."""

    def __init__(self, inventory: Inventory, sources: Sequence[Source], photos: bool) -> None:
        self._inventory, self._photos, self._claiming = inventory, photos, threading.Lock()
        self._at: dict[str, list[Source]] = defaultdict(list)
        for source in (sources := [source for source in sources if not source.error]):
            self._at[str(source.absolute)].append(source)
        self._claimed: set[str] = set()
        self._strays: dict[tuple[str, int], dict[Clue, list[Record]]] = {}
        there, paths = defaultdict(list), sorted(self._at)
        for start in range(0, len(paths), PATHS_AT_ONCE):
            for record in inventory.entries(sources=tuple(paths[start : start + PATHS_AT_ONCE])):
                there[record.entry.source].append(record)
        self._by_path: dict[Source, Record] = {}
        for source in sources:
            own = next(source.default_ids())
            numbered = [each for each in there[str(source.absolute)] if (each.entry.plate or 1) == (source.plate or 1)]
            if numbered:
                self._by_path[source] = max(numbered, key=lambda r: (recency(r), r.entry.id == own, r.entry.id))
        self._follow_exchanges(sources)
        self.lost_plates: list[Record] = []  # the entries of plates that their projects have no more
        for path, records in there.items():
            if records and (self._at[path][0].plate or any(record.entry.plate for record in records)):
                self._follow_plates(self._at[path], records)

    def found_ids(self) -> list[str]:
        return [record.entry.id for record in self._by_path.values() if not record.fate]

    def at_path(self, source: Source) -> Record | None:
        """It may be one that has left the library."""
        return self._by_path.get(source)

    def moved_here(self, source: Source, digest: str, otherwise: Record | None) -> Record | None:
        """An entry of this content whose own file is gone, or that was imported and has not been synced since.

        If one that has left the library was at this path, only one that is still in it comes before that.
        """
        with self._claiming:
            if (content := (digest, source.plate or 1)) not in self._strays:
                self._strays[content] = self._find_strays(*content)
            for clue in _clues(source.absolute, stamp(source.absolute)[:2]):
                candidates = self._strays[content].get(clue, [])
                while candidates and not (otherwise and candidates[-1].fate):
                    if (record := candidates.pop()).entry.id not in self._claimed:
                        self._claimed.add(record.entry.id)
                        return record
        return otherwise

    def _find_strays(self, digest: str, plate: int) -> dict[Clue, list[Record]]:
        strays = defaultdict(list)
        for record in self._inventory.entries(digest=digest):
            entry = record.entry
            is_elsewhere = entry.source and entry.source not in self._at and (entry.plate or 1) == plate
            if is_elsewhere and ((not record.stamps and not record.fate) or _is_vacated(Path(entry.source))):
                for clue in _clues(Path(entry.source), record.stamps[0][:2] if record.stamps else None):
                    if clue or record.fate in (None, "gone"):  # content alone keeps no file out
                        strays[clue].append(record)
        return strays

    def _follow_plates(self, plates: Sequence[Source], there: Sequence[Record]) -> None:
        """Where a project has been saved again, entries go with their plates and not with their numbers."""
        own, now = [self._by_path.get(source) for source in plates], stamp(plates[0].absolute)
        others = [record for record in there if record not in own and not record.fate]
        if not others and all(record and record.stamps[:1] == (now,) for record in own):
            return
        try:
            file = read_mesh_file(plates[0].absolute)
        except InputError:  # adding it says why
            return
        taken = {record.entry.id for source, record in self._by_path.items() if source not in plates}
        candidates = {r.entry.id: r for r in [*there, *filter(None, own)] if r.entry.id not in taken}.values()
        found = match_plates(file, {source.plate: source.name for source in plates}, candidates)
        for source in plates:
            self._by_path.pop(source, None)
        self._by_path |= {source: found[source.plate] for source in plates if source.plate in found}
        unmatched = (record for record in candidates if record not in found.values() and not record.fate)
        self.lost_plates += [each for each in unmatched if each.entry.plate and each.source_digest != file.digest]

    def _follow_exchanges(self, sources: Sequence[Source]) -> None:
        """Where files have taken each other's names, entries go with the files.

        A rename keeps a file's time and a copy does not, so an entry stays with a file that was backed up and edited.
        """
        stamps = {source: stamp(source.absolute)[:2] for source in sources}
        displaced = {
            (record.stamps[0][:2], source.plate): source
            for source, record in self._by_path.items()
            if record.stamps and not record.fate and record.stamps[0][:2] != stamps[source]
        }
        moves = {}
        for source in sources:
            own = self._by_path.get(source)
            is_settled = own and own.stamps and own.stamps[0][:2] == stamps[source]
            if not is_settled and (earlier := displaced.get((stamps[source], source.plate))):
                digests = [self._digest(place) for place in (source, earlier)]
                if digests[0] == self._by_path[earlier].source_digest != digests[1]:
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
