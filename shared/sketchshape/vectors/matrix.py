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
from sketchshape.api.shapes import shape_called
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE, LogPosition
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.layout import Features
from sketchshape.system.atomic import write_atomically
from sketchshape.vectors import signs
from sketchshape.vectors.interface import Batch, IndexLayout, Slots, VectorIndex, Vectors, ViewQuery
from sketchshape.vectors.matrix_file import MatrixFile
from sketchshape.vectors.picking import best, best_blends
from sketchshape.vectors.rows import Neighbour, Row

STATE = "state-5.json"  # give it a new number with each change to the files: an index without it is built again
# A free line's key is all zeros. An id ends in a full stop, as NumPy would drop a zero at its end.
KEY = np.dtype([("slot", "S32"), ("revision", "S32"), ("shape", "S80"), ("id", "S257")])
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
        self._semantic = MatrixFile(self.folder / "semantic.f32", (layout.semantic_size,), "<f4")
        self._views = MatrixFile(self.folder / "views.f16", (layout.views, layout.view_size), "<f2")
        self._surfaces = MatrixFile(self.folder / "surfaces.f16", (layout.surface_size,), "<f2")
        self._signs = MatrixFile(self.folder / "signs.u64", (layout.views, signs.WORDS), np.uint64)
        self._files = [self._keys, self._semantic, self._views, self._surfaces, self._signs]
        self._in_use, self._mask = threading.Lock(), lru_cache(CACHED_FILTERS)(self._make_mask)
        self._state, self._position = b"", LogPosition()  # of what is mapped
        self._line_of: dict[str, int] = {}  # by slot

    def nearest(
        self, semantic: Vectors, count: int, tags: Iterable[str], exact: bool, among: Slots = None
    ) -> list[Neighbour]:
        with self._connected():
            self._refresh()
            lines = self._lines(tags, among)
            return self._neighbours(lines[best(self._kinds(semantic)[lines], count)])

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
            kinds = self._kinds(semantic)[lines]
            rough = np.mean([self._rough_looks(wanted, codes)[lines] for wanted, codes in coded], axis=0)
            spare = max(SPARE_ENTRIES * by_view, int(SPARE_SHARE * len(lines)))
            likely = best_blends(kinds, rough, ROUGH_SHARES, spare)
            looks = np.mean([self._looks(wanted, codes, lines[likely]) for wanted, codes in coded], axis=0)
            by_both = best_blends(kinds[likely], looks, SHARES, 1 + by_view // 3)
            chosen = np.union1d(best(kinds, by_kind), likely[np.union1d(best(looks, by_view), by_both)])
            return self._neighbours(lines[chosen])

    def _kinds(self, semantic: Vectors) -> Vectors:
        return self._semantic.lines @ semantic.astype(np.float32)

    def _rough_looks(self, wanted: ViewQuery, codes: signs.Codes) -> Vectors:
        return signs.COSINES[signs.least_distances(self._signs.lines, wanted.view, codes)]

    def _looks(self, wanted: ViewQuery, codes: signs.Codes, lines: Lines) -> Vectors:
        """Each entry's best, of the pairs whose signs are nearest."""
        nearness = signs.COSINES[signs.distances(self._signs.lines[lines], wanted.view, codes)] - wanted.handicap
        pairs = np.argsort(-nearness, axis=1)[:, :SPARE_VIEWS]
        views = self._views.lines[lines[:, None], wanted.view[pairs]].astype(np.float32)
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
        for name in (STATE, *(file.path.name for file in self._files)):
            (folder / name).unlink(missing_ok=True)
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
            self._keys.write(gone, np.zeros((len(gone), 1), KEY))
            free += gone
            rows = {slot: row for slot, row in batch.items() if row}
            for slot in (slot for slot in rows if slot not in line_of):
                line_of[slot], lines = (free.pop(), lines) if free else (lines, lines + 1)
            for file, values in zip(self._files, zip(*map(_line, rows, rows.values()), strict=True), strict=False):
                file.write([line_of[slot] for slot in rows], values)
        return lines

    def _fetch(self, _: None, slots: Sequence[str]) -> Iterator[Row]:
        self._refresh()
        for line in (self._line_of[slot] for slot in slots if slot in self._line_of):
            key, files = self._keys.lines[line], (self._semantic, self._views, self._surfaces)
            features = Features(*(file.lines[line].astype(np.float32) for file in files))
            yield Row(key["id"][:-1].decode(), key["revision"].decode(), shape_called(key["shape"].decode()), features)

    def _slots(self, _: None) -> Iterable[str]:
        self._refresh()
        return list(self._line_of)

    def _differing_copies(self, _: None, rows: dict[str, Row]) -> list[str]:
        codes = self._signs.lines
        return [s for s, row in rows.items() if not signs.are_of(codes[self._line_of[s]], row.features.view_specific)]

    def _make_mask(self, slots: Slots) -> Mask:
        mask = np.zeros(len(self._keys.lines), bool)
        mask[[line for slot, line in self._line_of.items() if slots is None or slot in slots]] = True
        return mask

    def _lines(self, tags: Iterable[str], among: Slots) -> Lines:
        tagged = self._database.slots(Filter(tags)) if (tags := tuple(tags)) else None
        return np.flatnonzero(self._mask(among) & self._mask(tagged))

    def _neighbours(self, lines: Lines) -> list[Neighbour]:
        found = zip(self._keys.lines[lines].tolist(), self._semantic.lines[lines], strict=True)
        return [Neighbour(key[3][:-1].decode(), key[1].decode(), vector) for key, vector in found]


def _line(slot: str, row: Row) -> tuple[NDArray[np.generic], ...]:
    """What each file has of it."""
    key, made = np.array([(slot, row.revision, row.shape.name, f"{row.id}.".encode())], KEY), row.features
    return key, made.semantic, made.view_specific, made.surface, signs.sign_codes(made.view_specific)
