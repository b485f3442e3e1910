"""An embedded library's index: each entry is one line of some memory-mapped files."""

import json
import logging
import secrets
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from sketchshape.api.errors import BusyError, DamagedError, LibraryError
from sketchshape.api.filters import Filter
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.shapes import shape_called
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE, LogPosition
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.features import Features
from sketchshape.system.atomic import write_atomically
from sketchshape.vectors import signs
from sketchshape.vectors.interface import Batch, Slots, VectorIndex, Vectors, ViewQuery
from sketchshape.vectors.matrix_file import MatrixFile
from sketchshape.vectors.picking import best, best_blends
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row

STATE = "state-6.json"  # give it a new number with each change to the files: an index without it is built again
# A free line's key is all zeros. An id ends in a full stop, as NumPy would drop a zero at its end.
# `seen` has a bit for each channel that has features of the entry.
KEY = np.dtype([("slot", "S32"), ("revision", "S32"), ("shape", "S80"), ("id", "S257"), ("seen", "<u4")])
OWN_FILES = "keys.bin", "signs.bin", "*.vectors.bin", "*.notes.bin"
CACHED_FILTERS = 32
LOCK_POLL_SECONDS = 0.005
SPARE_ENTRIES, SPARE_VIEWS = 6, 6  # times the wanted entries, and views of each, that are compared exactly
SPARE_SHARE = 0.008  # of a large library, in which more entries are within the signs' error of the best
ROUGH_SHARES, SHARES = (0.3, 0.6, 1), (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)  # of look, in the blends that are tried

Mask = NDArray[np.bool_]
Lines = NDArray[np.integer]

log = logging.getLogger(__name__)


class MatrixIndex(VectorIndex[None]):
    """Compares a query with every entry, so it is exact by kind, and a filter costs nothing more.

    Processes take turns, each for one call. Lines are written in place, and the state says how far the log is applied
    only once they are durable. So whatever a crash leaves half written, the next catching up writes again.
    """

    cached_rows = 2048

    def __init__(
        self, catalog: Catalog, generation: str, layout: IndexLayout, database: CatalogDatabase, lock: Path, wait: float
    ) -> None:
        """Each generation has a folder beside the database. `wait` is the seconds to wait for another process."""
        super().__init__(catalog, generation, layout)
        self.folder, self._database, self._lock, self._wait = (
            database.folder / f"matrix-{generation}",
            database,
            lock,
            wait,
        )
        self._keys = MatrixFile(self.folder / "keys.bin", (), KEY)
        self._signs = MatrixFile(self.folder / "signs.bin", (layout[LOOK].vectors, signs.WORDS), np.uint64)
        self._vectors, self._notes = {}, {}
        for name, its in layout.items():
            element = "<f2" if name == LOOK else "<f4"  # look's are many, and are scanned by their signs
            self._vectors[name] = MatrixFile(self.folder / f"{name}.vectors.bin", (its.vectors, its.size), element)
            self._notes[name] = MatrixFile(self.folder / f"{name}.notes.bin", (its.notes,), "<f2")
        self._files = [self._keys, self._signs, *self._vectors.values(), *self._notes.values()]
        self._bits = {name: 1 << place for place, name in enumerate(layout)}
        self._in_use, self._mask = threading.Lock(), lru_cache(CACHED_FILTERS)(self._make_mask)
        self._state, self._position = b"", LogPosition()  # of what is mapped
        self._line_of: dict[str, int] = {}  # by slot

    def nearest(
        self, semantic: Vectors, count: int, tags: Iterable[str], exact: bool, among: Slots = None
    ) -> list[Neighbour]:
        with self._connected():
            self._refresh()
            lines = self._lines(tags, among)
            return self._neighbours(lines[best(self._cosines(KIND, semantic)[lines], count)])

    def nearest_in(
        self, channel: str, vector: Vectors, count: int, tags: Iterable[str], among: Slots = None
    ) -> list[Neighbour]:
        with self._connected():
            self._refresh()
            lines = self._lines(tags, among)
            lines = lines[self._keys.lines["seen"][lines] & self._bits[channel] > 0]
            return self._neighbours(lines[best(self._cosines(channel, vector)[lines], count)])

    def holds(self, channel: str) -> bool:
        with self._connected():
            self._refresh()
            return bool((self._keys.lines["seen"] & self._bits[channel]).any())

    def shortlist(
        self,
        semantic: Vectors,
        by_kind: int,
        views: Sequence[ViewQuery],
        by_view: int,
        tags: Iterable[str],
        among: Slots = None,
    ) -> list[Neighbour]:
        """All entries' views are compared by their signs, and then those of the likeliest by their vectors.

        Among thousands of one kind, the best blend is often the best neither by kind nor by look.
        """
        coded = [(wanted, signs.sign_codes(wanted.vectors)[wanted.vector]) for wanted in views]
        with self._connected():
            self._refresh()
            lines = self._lines(tags, among)
            kinds = self._cosines(KIND, semantic)[lines]
            rough = np.mean([self._rough_looks(wanted, codes)[lines] for wanted, codes in coded], axis=0)
            spare = max(SPARE_ENTRIES * by_view, int(SPARE_SHARE * len(lines)))
            likely = best_blends(kinds, rough, ROUGH_SHARES, spare)
            looks = np.mean([self._looks(wanted, codes, lines[likely]) for wanted, codes in coded], axis=0)
            by_both = best_blends(kinds[likely], looks, SHARES, 1 + by_view // 3)
            chosen = np.union1d(best(kinds, by_kind), likely[np.union1d(best(looks, by_view), by_both)])
            return self._neighbours(lines[chosen])

    def _cosines(self, channel: str, vector: Vectors) -> Vectors:
        """Of each line, with the best of its vectors."""
        lines = self._vectors[channel].lines
        return (lines.reshape(-1, len(vector)) @ vector.astype(np.float32)).reshape(lines.shape[:2]).max(axis=1)

    def _rough_looks(self, wanted: ViewQuery, codes: signs.Codes) -> Vectors:
        return signs.COSINES[signs.least_distances(self._signs.lines, wanted.view, codes)]

    def _looks(self, wanted: ViewQuery, codes: signs.Codes, lines: Lines) -> Vectors:
        """Each entry's best, of the pairs whose signs are nearest."""
        nearness = signs.COSINES[signs.distances(self._signs.lines[lines], wanted.view, codes)] - wanted.handicap
        pairs = np.argsort(-nearness, axis=1)[:, :SPARE_VIEWS]
        views = self._vectors[LOOK].lines[lines[:, None], wanted.view[pairs]].astype(np.float32)
        cosines = np.take_along_axis(views @ wanted.vectors.T, wanted.vector[pairs][..., None], axis=2)[..., 0]
        return (cosines - wanted.handicap[pairs]).max(axis=1)

    def count(self) -> int:
        self.check_ready()
        return len(self._line_of)

    def check_ready(self) -> None:
        with self._connected():
            self._refresh()

    def drop(self) -> None:
        with self._connected():
            self._remove(self.folder)

    def drop_other_generations(self) -> None:
        with self._connected():
            for folder in set(self.folder.parent.glob("matrix-" + "[0-9a-f]" * 24)) - {self.folder}:
                self._remove(folder)

    def _remove(self, folder: Path) -> None:
        for path in (folder / STATE, *(each for pattern in OWN_FILES for each in folder.glob(pattern))):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # what else it holds is not ours
            folder.rmdir()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            with self._in_use, FileLock(self._lock).acquire(self._wait, LOCK_POLL_SECONDS):
                yield
        except Timeout:
            raise BusyError(f"another process is using {self.folder.parent}; try again when it is done") from None
        except OSError as error:
            raise LibraryError(f"the index in {self.folder.parent} cannot be used ({error})") from error

    def _refresh(self) -> None:
        """See what any process has changed since the last call."""
        if (state := (self.folder / STATE).read_bytes()) == self._state:
            return
        try:
            lines, position, checksum, _ = json.loads(state)
            for file in self._files:
                file.map(lines)
            if checksum not in (None, zlib.crc32(self._keys.lines.data)):
                raise ValueError("its keys do not match their checksum")
            self._position = LogPosition(*position)
            self._line_of = {slot.decode(): line for line, slot in enumerate(self._keys.lines["slot"].tolist()) if slot}
        except (EOFError, *UNREADABLE) as error:
            log.warning("The index in %s is damaged (%s), and will be built again", self.folder.parent, error)
            self._remove(self.folder)
            raise DamagedError(f"the index in {self.folder.parent} was damaged ({error}); try again") from error
        self._state = state
        self._mask.cache_clear()

    def _save(self, lines: int, position: LogPosition, is_whole: bool) -> None:
        """The token makes it differ from every state before."""
        self._keys.map(lines)
        checksum, self._state = zlib.crc32(self._keys.lines.data) if is_whole else None, b""
        state = lines, (position.number, position.token), checksum, secrets.token_hex(8)
        write_atomically(self.folder / STATE, json.dumps(state).encode())

    def _applied(self, _: None) -> LogPosition | None:
        if not (self.folder / STATE).exists():
            return None
        self._refresh()
        return self._position

    def _build(self, _: None, batches: Iterable[Batch], head: LogPosition) -> None:
        for file in self._files:
            file.create()
        self._save(self._write(batches, {}, 0), head, is_whole=True)

    def _update(self, _: None, batches: Iterable[Batch], head: LogPosition) -> None:
        self._save(lines := len(self._keys.lines), self._position, is_whole=False)
        self._save(self._write(batches, self._line_of, lines), head, is_whole=True)

    def _write(self, batches: Iterable[Batch], line_of: dict[str, int], lines: int) -> int:
        """Free lines are taken first. Returns how many there are in all."""
        free = np.setdiff1d(np.arange(lines), np.fromiter(line_of.values(), int)).tolist()
        for batch in batches:
            gone = [line_of.pop(slot) for slot, row in batch.items() if not row and slot in line_of]
            self._keys.write(dict.fromkeys(gone, np.zeros(1, KEY)), lines)
            free += gone
            rows = {slot: row for slot, row in batch.items() if row}
            for slot in (slot for slot in rows if slot not in line_of):
                line_of[slot], lines = (free.pop(), lines) if free else (lines, lines + 1)
            parts = {line_of[slot]: self._parts(slot, row) for slot, row in rows.items()}
            for file in self._files:
                file.write({line: its[file] for line, its in parts.items() if file in its}, lines)
        return lines

    def _parts(self, slot: str, row: Row) -> dict[MatrixFile, NDArray[np.generic]]:
        """What each file has of it."""
        key = slot, row.revision, row.shape.name, f"{row.id}.".encode(), sum(map(self._bits.__getitem__, row.features))
        parts: dict[MatrixFile, NDArray[np.generic]] = {
            self._keys: np.array([key], KEY),
            self._signs: signs.sign_codes(row.views),
        }
        for name, features in row.features.items():
            parts |= {self._vectors[name]: features.vectors, self._notes[name]: features.notes}
        return parts

    def _fetch(self, _: None, slots: Sequence[str]) -> Iterator[Row]:
        self._refresh()
        for line in (self._line_of[slot] for slot in slots if slot in self._line_of):
            key = self._keys.lines[line]
            features = {
                name: Features(*(files[name].lines[line].astype(np.float32) for files in (self._vectors, self._notes)))
                for name, bit in self._bits.items()
                if key["seen"] & bit
            }
            yield Row(key["id"][:-1].decode(), key["revision"].decode(), shape_called(key["shape"].decode()), features)

    def _slots(self, _: None) -> Iterable[str]:
        self._refresh()
        return list(self._line_of)

    def _differing_copies(self, _: None, rows: dict[str, Row]) -> list[str]:
        codes = self._signs.lines
        return [s for s, row in rows.items() if not signs.are_of(codes[self._line_of[s]], row.views)]

    def _make_mask(self, slots: Slots) -> Mask:
        mask = np.zeros(len(self._keys.lines), bool)
        mask[[line for slot, line in self._line_of.items() if slots is None or slot in slots]] = True
        return mask

    def _lines(self, tags: Iterable[str], among: Slots) -> Lines:
        tagged = self._database.slots(Filter(tags)) if (tags := tuple(tags)) else None
        return np.flatnonzero(self._mask(among) & self._mask(tagged))

    def _neighbours(self, lines: Lines) -> list[Neighbour]:
        found = zip(self._keys.lines[lines].tolist(), self._vectors[KIND].lines[lines, 0], strict=True)
        return [Neighbour(key[3][:-1].decode(), key[1].decode(), vector) for key, vector in found]
