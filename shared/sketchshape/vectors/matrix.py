"""An index in which each entry is one line of some memory-mapped files."""

import json
import logging
import secrets
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from sketchshape.api.errors import BusyError, DamagedError, LibraryError
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.shapes import shape_called
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE, LogPosition
from sketchshape.catalog.features import Features
from sketchshape.system.atomic import write_atomically
from sketchshape.vectors import codes
from sketchshape.vectors.interface import Batch, Slots, VectorIndex, Vectors, differing
from sketchshape.vectors.matrix_file import MatrixFile
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row
from sketchshape.vectors.shortlisting import Wanted, best, shortlist

STATE = "state-7.json"  # give it a new number with each change to the files: an index without it is built again
# A free line's key is all zeros. An id ends in a full stop, as NumPy would drop a zero at its end.
# `seen` has a bit for each channel that has features of the entry.
KEY = np.dtype([("slot", "S32"), ("revision", "S32"), ("shape", "S80"), ("id", "S257"), ("seen", "<u4")])
OWN_FILES = "keys.bin", "signs.bin", "rests.bin", "*.vectors.bin", "*.notes.bin"
CACHED_FILTERS = 32
LOCK_POLL_SECONDS = 0.005

Lines = NDArray[np.integer]

log = logging.getLogger(__name__)


class MatrixIndex(VectorIndex[None]):
    """Compares a query with every entry, so it is exact by kind, and a filter costs nothing more.

    Processes take turns, each for one call. Lines are written in place, and the state says how far the log is applied
    only once they are durable. So whatever a crash leaves half written, the next catching up writes again.
    """

    def __init__(
        self, catalog: Catalog, generation: str, layout: IndexLayout, home: Path, lock: Path, wait: float
    ) -> None:
        """Each generation has a folder in `home`. `wait` is the seconds to wait for another process."""
        super().__init__(catalog, generation, layout)
        self.folder, self._lock, self._wait = home / f"matrix-{generation}", lock, wait
        self._keys = MatrixFile(self.folder / "keys.bin", (), KEY)
        self._codes = [
            MatrixFile(self.folder / name, (layout[LOOK].vectors, codes.WORDS), np.uint64)
            for name in ("signs.bin", "rests.bin")
        ]
        self._vectors, self._notes = {}, {}
        for name, its in layout.items():
            self._vectors[name] = MatrixFile(self.folder / f"{name}.vectors.bin", (its.vectors, its.size), "<f2")
            self._notes[name] = MatrixFile(self.folder / f"{name}.notes.bin", (its.notes,), "<f2")
        self._files = [self._keys, *self._codes, *self._vectors.values(), *self._notes.values()]
        self._bits = {name: 1 << place for place, name in enumerate(layout)}
        self._in_use, self._lines = threading.Lock(), lru_cache(CACHED_FILTERS)(self._find_lines)
        self._state, self._position = b"", LogPosition()  # of what is mapped
        self._line_of: dict[str, int] = {}  # by slot

    def refresh(self) -> None:
        self.catch_up()

    def nearest(self, channel: str, vector: Vectors, count: int, among: Slots, exact: bool = True) -> list[Neighbour]:
        with self._reading():
            lines = self._lines(among, channel)
            return self._neighbours(lines[best(codes.products(self._vectors[channel].lines, lines, vector), count)])

    def holds(self, channel: str) -> bool:
        return self.count(channel) > 0

    def shortlist(self, wanted: Wanted, among: Slots) -> list[Neighbour]:
        with self._reading():
            kinds = codes.products(self._vectors[KIND].lines, lines := self._lines(among, KIND), wanted.semantic)
            return self._neighbours(shortlist(wanted, lines, kinds, *(file.lines for file in self._codes)))

    def neighbours(self, slots: Iterable[str]) -> list[Neighbour]:
        """Those that it has, in the same order."""
        with self._reading():
            return self._neighbours(np.array([self._line_of[slot] for slot in slots if slot in self._line_of], int))

    def rows(self, slots: Sequence[str]) -> dict[str, Row]:
        with self._reading():
            return {slot: self._row(self._line_of[slot]) for slot in slots if slot in self._line_of}

    def position(self) -> LogPosition | None:
        with self._connected():
            return self._applied(None)

    def revisions(self) -> dict[str, str]:
        with self._reading():
            held = self._keys.lines["revision"].tolist()
            return {slot: held[line].decode() for slot, line in self._line_of.items()}

    def take(self, batches: Iterable[Batch], position: LogPosition) -> None:
        """Rows from another index, in place of the catalog's."""
        with self._connected():
            self._update(None, batches, position) if self._applied(None) else self._build(None, batches, position)

    def copy_to(self, add: Callable[[Path], object]) -> LogPosition:
        """Gives each of its files while none changes. Returns how far they have applied the log."""
        with self._reading():
            for path in (self.folder / STATE, *(file.path for file in self._files)):
                add(path)
            return self._position

    def rebuild(self) -> None:
        with self._connected():
            self._remove(self.folder)
            head = self.catalog.log.head()
            self._build(None, self._batches(self.catalog.slots()), head)

    def count(self, channel: str = KIND) -> int:
        with self._reading():
            return len(self._lines(None, channel))

    def check_ready(self) -> None:
        self.count()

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

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._connected():
            self._remap()
            yield

    def _remap(self) -> None:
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
        self._lines.cache_clear()

    def _save(self, lines: int, position: LogPosition, is_whole: bool) -> None:
        """The token makes it differ from every state before."""
        self._keys.map(lines)
        checksum, self._state = zlib.crc32(self._keys.lines.data) if is_whole else None, b""
        state = lines, (position.number, position.token), checksum, secrets.token_hex(8)
        write_atomically(self.folder / STATE, json.dumps(state).encode())

    def _applied(self, _: None) -> LogPosition | None:
        if not (self.folder / STATE).exists():
            return None
        self._remap()
        return self._position

    def _build(self, _: None, batches: Iterable[Batch], head: LogPosition) -> None:
        for file in self._files:
            file.create()
        self._save(self._write(batches, {}, 0), head, is_whole=True)

    def _update(self, _: None, batches: Iterable[Batch], head: LogPosition, is_logged: bool = True) -> None:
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
        parts = {self._keys: np.array([key], KEY), **dict(zip(self._codes, row.codes, strict=True))}
        for name, features in row.features.items():
            parts |= {self._vectors[name]: features.vectors, self._notes[name]: features.notes}
        return parts

    def _row(self, line: int) -> Row:
        key, own = self._keys.lines[line], np.stack([file.lines[line] for file in self._codes])
        features = {
            name: Features(*(files[name].lines[line].astype(np.float32) for files in (self._vectors, self._notes)))
            for name, bit in self._bits.items()
            if key["seen"] & bit
        }
        return Row(
            key["id"][:-1].decode(), key["revision"].decode(), shape_called(key["shape"].decode()), features, own
        )

    def _slots(self, _: None) -> Iterable[str]:
        self._remap()
        return list(self._line_of)

    def _differing(self, _: None, batch: Batch) -> set[str]:
        self._remap()
        return differing(batch, (self._row(self._line_of[slot]) for slot in batch if slot in self._line_of))

    def _find_lines(self, among: Slots, channel: str) -> Lines:
        lines = np.flatnonzero(self._keys.lines["seen"] & self._bits[channel])
        return lines if among is None else np.intersect1d(lines, [self._line_of.get(s, -1) for s in among]).astype(int)

    def _neighbours(self, lines: Lines) -> list[Neighbour]:
        found = zip(
            self._keys.lines[lines].tolist(), self._vectors[KIND].lines[lines, 0].astype(np.float32), strict=True
        )
        return [Neighbour(key[3][:-1].decode(), key[1].decode(), vector) for key, vector in found]
