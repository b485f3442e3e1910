"""An embedded library's index: vectors in memory-mapped files, and the rest of each row in SQLite."""

import logging
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from json import JSONDecodeError
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError

from sketchshape.api.errors import BusyError, DamagedError, LibraryError
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import LogPosition
from sketchshape.catalog.layout import hashed
from sketchshape.vectors import signs
from sketchshape.vectors.interface import Batch, IndexLayout, Slots, VectorIndex, Vectors, ViewQuery
from sketchshape.vectors.matrix_file import MatrixFile
from sketchshape.vectors.picking import best, best_blends
from sketchshape.vectors.rows import Neighbour, Row

SCHEMA_VERSION = 4  # raise it with each change to the tables or the files: an index of another is built again
# An entry's line is its place in the matrix files. The one row of `state` has a new `version` after each change.
SCHEMA = """
CREATE TABLE entries (line INTEGER PRIMARY KEY, slot TEXT UNIQUE, id TEXT, revision TEXT, description TEXT, other BLOB);
CREATE TABLE tags (tag TEXT, line INTEGER, PRIMARY KEY (tag, line)) WITHOUT ROWID;
CREATE INDEX tags_by_line ON tags (line);
CREATE TABLE free (line INTEGER PRIMARY KEY);
CREATE TABLE state (lines INTEGER, version TEXT, applied_number INTEGER, applied_token TEXT);
INSERT INTO state VALUES (0, '', NULL, NULL);
"""
PREFIX = "matrix-"
CACHED_TAGS = 64
LOCK_POLL_SECONDS = 0.005
SPARE_ENTRIES, SPARE_VIEWS = 6, 6  # times the wanted entries, and views of each, that are compared exactly
SPARE_SHARE = 0.008  # of a large library, in which more entries are within the signs' error of the best
ROUGH_SHARES, SHARES = (0.3, 0.6, 1), (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)  # of look, in the blends that are tried

Mask = NDArray[np.bool_]
Lines = NDArray[np.integer]

log = logging.getLogger(__name__)


class MatrixIndex(VectorIndex[Connection]):
    """Compares a query with every entry, so it is exact by kind, and a tag costs nothing more.

    Processes take turns, each for one call. A new vector goes to a line that no entry has, and only then does a
    transaction give the line to its entry, so a crash leaves the index whole.
    """

    cached_rows = 2048

    def __init__(
        self, catalog: Catalog, generation: str, layout: IndexLayout, root: Path, lock: Path, wait: float
    ) -> None:
        """Each generation has a folder in `root`. `wait` is the seconds to wait for another process."""
        super().__init__(catalog, generation, layout)
        self.folder, self._lock, self._wait = root / (PREFIX + generation), lock, wait
        self._semantic = MatrixFile(self.folder / "semantic.f32", (layout.semantic_size,), "<f4")
        self._views = MatrixFile(self.folder / "views.f16", (layout.views, layout.view_size), "<f2")
        self._signs = MatrixFile(self.folder / "signs.u64", (layout.views, signs.WORDS), np.uint64)
        self._files = [self._semantic, self._views, self._signs] if layout.searches_views else [self._semantic]
        self._in_use = threading.Lock()
        self._version: str | None = None  # of the state that is mapped, and that the masks describe
        self._masks: dict[str | None, Mask] = {}  # the lines with a tag; under None, all that are in use
        self._line_of: dict[str, int] = {}  # by slot, once a search has needed it

    def nearest(
        self, semantic: Vectors, count: int, tags: Iterable[str], exact: bool, among: Slots = None
    ) -> list[Neighbour]:
        with self._connected() as database:
            self._refresh(database)
            lines = self._lines(database, tags, among)
            return self._neighbours(database, lines[best(self._kinds(semantic)[lines], count)])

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
        with self._connected() as database:
            self._refresh(database)
            lines = self._lines(database, tags, among)
            kinds = self._kinds(semantic)[lines]
            rough = np.mean([self._rough_looks(wanted, codes)[lines] for wanted, codes in coded], axis=0)
            spare = max(SPARE_ENTRIES * by_view, int(SPARE_SHARE * len(lines)))
            likely = best_blends(kinds, rough, ROUGH_SHARES, spare)
            looks = np.mean([self._looks(wanted, codes, lines[likely]) for wanted, codes in coded], axis=0)
            by_both = best_blends(kinds[likely], looks, SHARES, 1 + by_view // 3)
            chosen = np.union1d(best(kinds, by_kind), likely[np.union1d(best(looks, by_view), by_both)])
            return self._neighbours(database, lines[chosen])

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
        with self._connected() as database:
            return int(database.execute("SELECT count(*) FROM entries").fetchone()[0])

    def check_ready(self) -> None:
        with self._connected() as database:
            self._refresh(database)

    def drop(self) -> None:
        with self._turn():
            _remove(self.folder)

    def drop_other_generations(self) -> None:
        with self._turn():
            for path in set(self.folder.parent.iterdir()) - {self.folder}:
                _remove(path)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._in_use, FileLock(self._lock).acquire(self._wait, LOCK_POLL_SECONDS):
                yield
        except Timeout:
            raise BusyError(f"another process is using {self.folder.parent}; try again when it is done") from None
        except (OSError, sqlite3.OperationalError) as error:
            raise LibraryError(f"the index in {self.folder.parent} cannot be used ({error})") from error

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with self._turn():
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(self.folder / "rows.sqlite")) as database:
                    yield database
            except (sqlite3.DatabaseError, SafetensorError, EOFError, JSONDecodeError) as error:
                if not _is_damage(error):
                    raise
                log.warning("The index in %s is damaged (%s), and will be built again", self.folder.parent, error)
                _remove(self.folder)
                raise DamagedError(f"the index in {self.folder.parent} was damaged ({error}); try again") from error

    def _applied(self, database: Connection) -> LogPosition | None:
        if database.execute("PRAGMA user_version").fetchone()[0] != SCHEMA_VERSION:
            return None
        lines, number, token = database.execute("SELECT lines, applied_number, applied_token FROM state").fetchone()
        if number is None:
            return None
        for file in self._files:
            file.check_length(lines)
        return LogPosition(number, token)

    def _build(self, database: Connection, batches: Iterable[Batch], head: LogPosition) -> None:
        for path in self.folder.parent.iterdir():
            if not path.name.startswith(PREFIX):  # Milvus Lite's files, in a library of the first release
                _remove(path)
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        drops = "".join(f"DROP TABLE {name};" for [name] in tables)
        database.executescript(f"BEGIN; {drops} {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
        for file in self._files:
            file.create()
        self._version = None
        self._update(database, batches, head)

    def _update(self, database: Connection, batches: Iterable[Batch], head: LogPosition) -> None:
        for batch in batches:
            with database:
                self._replace(database, batch)
        with database:
            database.execute("UPDATE state SET applied_number = ?, applied_token = ?", [head.number, head.token])

    def _replace(self, database: Connection, batch: Batch) -> None:
        rows = {slot: row for slot, row in batch.items() if row}
        lines = _take_lines(database, len(rows))  # before any is freed: those are in use until the transaction ends
        self._semantic.write(lines, (row.semantic for row in rows.values()))
        if self.layout.searches_views:
            views = [row.candidate(self.layout.views).features.view_specific for row in rows.values()]
            self._views.write(lines, views)
            self._signs.write(lines, map(signs.sign_codes, views))
        for slot in batch:
            for [line] in database.execute("SELECT line FROM entries WHERE slot = ?", [slot]).fetchall():
                database.execute("DELETE FROM entries WHERE line = ?", [line])
                database.execute("DELETE FROM tags WHERE line = ?", [line])
                database.execute("INSERT INTO free VALUES (?)", [line])
        for line, (slot, row) in zip(lines, rows.items(), strict=True):
            values = line, slot, row.id, row.revision, row.description, row.other_features
            database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", values)
            database.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", [(tag, line) for tag in row.tag_hashes])
        database.execute("UPDATE state SET version = ?", [secrets.token_hex(8)])

    def _fetch(self, database: Connection, slots: Sequence[str]) -> Iterator[Row]:
        self._refresh(database)
        query = "SELECT line, id, revision, description, other FROM entries WHERE slot = ?"
        for slot in slots:
            for line, entry_id, revision, description, other in database.execute(query, [slot]):
                yield Row(entry_id, revision, self._semantic.lines[line].copy(), description, other)

    def _slots(self, database: Connection) -> Iterable[str]:
        return (slot for [slot] in database.execute("SELECT slot FROM entries"))

    def _differing_copies(self, database: Connection, rows: dict[str, Row]) -> Iterator[str]:
        self._refresh(database)
        for slot, row in rows.items():
            [line] = database.execute("SELECT line FROM entries WHERE slot = ?", [slot]).fetchone()
            tags = {tag for [tag] in database.execute("SELECT tag FROM tags WHERE line = ?", [line])}
            is_right = self._masks[None][line] and tags == set(row.tag_hashes)
            if is_right and self.layout.searches_views:
                views = row.candidate(self.layout.views).features.view_specific
                is_right = np.array_equal(self._views.lines[line], views) and signs.are_of(
                    self._signs.lines[line], views
                )
            if not is_right:
                yield slot

    def _refresh(self, database: Connection) -> None:
        """See what any process has changed since the last call."""
        lines, version = database.execute("SELECT lines, version FROM state").fetchone()
        if version != self._version:
            for file in self._files:
                file.map(lines)
            self._masks = {None: ~self._mask(database.execute("SELECT line FROM free"))}
            self._version, self._line_of = version, {}

    def _mask(self, found: Iterable[tuple[int]]) -> Mask:
        mask = np.zeros(len(self._semantic.lines), bool)
        mask[[line for [line] in found]] = True
        return mask

    def _tagged(self, database: Connection, tag: str) -> Mask:
        if tag not in self._masks:
            if len(self._masks) > CACHED_TAGS:
                self._masks = {None: self._masks[None]}
            self._masks[tag] = self._mask(database.execute("SELECT line FROM tags WHERE tag = ?", [hashed(tag)]))
        return self._masks[tag]

    def _lines(self, database: Connection, tags: Iterable[str], among: Slots) -> Lines:
        """Of the entries that have all the tags."""
        masks = [self._masks[None], *(self._tagged(database, tag) for tag in tags)]
        if among is not None:
            self._line_of = self._line_of or dict(database.execute("SELECT slot, line FROM entries"))
            masks.append(self._mask((self._line_of[slot],) for slot in among if slot in self._line_of))
        return np.flatnonzero(np.logical_and.reduce(masks))

    def _neighbours(self, database: Connection, lines: Lines) -> list[Neighbour]:
        query = "SELECT id, revision FROM entries WHERE line = ?"
        found = []
        for line, vector in zip(lines.tolist(), self._semantic.lines[lines], strict=True):
            entry_id, revision = database.execute(query, [line]).fetchone()
            found.append(Neighbour(entry_id, revision, vector))
        return found


def _take_lines(database: Connection, count: int) -> list[int]:
    """Free lines first, and then new ones at the end."""
    reused = database.execute("SELECT line FROM free ORDER BY line LIMIT ?", [count]).fetchall()
    database.executemany("DELETE FROM free WHERE line = ?", reused)
    [end] = database.execute("SELECT lines FROM state").fetchone()
    new = range(end, end + count - len(reused))
    database.execute("UPDATE state SET lines = ?", [new.stop])
    return [*(line for [line] in reused), *new]


def _is_damage(error: Exception) -> bool:
    """Not a full disk, a missing permission or a fault of ours, which building again would not mend."""
    if isinstance(error, sqlite3.DatabaseError):
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return True


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
