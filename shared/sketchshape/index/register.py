"""The entries in SQLite, for all that is asked of them without a model."""

import logging
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path, PurePosixPath
from sqlite3 import Connection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import BusyError, LibraryError
from sketchshape.geometry.signatures import LENGTH, Survey
from sketchshape.index.names import search_terms, searchable_text
from sketchshape.selection import Selection
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.changelog import LogPosition
from sketchshape.storage.layout import Record, hashed

T = TypeVar("T")
FILE = "entries-1.sqlite"  # give it a new number with each change to the tables
_NUMBERS = [f"n{place}" for place in range(LENGTH)]
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS records (slot TEXT PRIMARY KEY, version TEXT, record BLOB);
CREATE TABLE IF NOT EXISTS entries (
    slot TEXT PRIMARY KEY, name BLOB, file BLOB, digest TEXT, source TEXT, longest REAL, tags TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_name ON entries (name);
CREATE INDEX IF NOT EXISTS by_file ON entries (file);
CREATE INDEX IF NOT EXISTS by_digest ON entries (digest);
CREATE INDEX IF NOT EXISTS by_source ON entries (source);
CREATE TABLE IF NOT EXISTS pieces ({" REAL, ".join(_NUMBERS)} REAL, slot TEXT);
CREATE INDEX IF NOT EXISTS by_signature ON pieces ({", ".join(_NUMBERS)}, slot);
CREATE INDEX IF NOT EXISTS by_holder ON pieces (slot);
CREATE TABLE IF NOT EXISTS verdicts (pair TEXT PRIMARY KEY, same INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS applied (number INTEGER, token TEXT);
"""
READERS, BATCH = 16, 500

log = logging.getLogger(__name__)


class Register:
    """Finds entries by name, size, path, content and the signatures of their pieces.

    It holds nothing that the catalog lacks, and catches up with the catalog's log at each call. If the log does not
    lead on from where it was, it lists the entries and reads those that have changed.
    """

    def __init__(self, catalog: Catalog, folder: Path | None = None, wait: float = 30) -> None:
        """Without a folder that can be written, it is temporary. `wait` is the seconds to wait for another process."""
        self.catalog, self._wait, self._in_use = catalog, wait, threading.Lock()
        self._readers = READERS if folder is None else 1  # a bucket answers slowly, and a folder at once
        if folder is None or (folder.parent.exists() and not os.access(folder.parent, os.W_OK)):
            self._temporary = tempfile.TemporaryDirectory(prefix="sketchshape-")
            folder = Path(self._temporary.name, "register")
        self.folder = folder

    def records(self, selection: Selection, after: str = "", most: int = -1) -> list[Record]:
        """In order of slot."""
        condition, values = _condition(selection)
        query = f"SELECT record FROM entries JOIN records USING (slot) WHERE {condition} ORDER BY slot LIMIT ?"
        if after:
            query, values = query.replace("WHERE", "WHERE slot > ? AND", 1), [after, *values]
        return [Record.decode(record) for [record] in self._ask(query, [*values, most])]

    def slots(self, selection: Selection) -> frozenset[str]:
        condition, values = _condition(selection)
        return frozenset(slot for [slot] in self._ask(f"SELECT slot FROM entries WHERE {condition}", values))

    def load(self, slots: Iterable[str]) -> dict[str, Record]:
        """Those that are there."""

        def work(database: Connection) -> list[Any]:
            query = "SELECT slot, record FROM records WHERE slot = ?"
            return [row for slot in wanted for row in database.execute(query, [slot])]

        wanted = list(slots)
        return {slot: Record.decode(record) for slot, record in self._use(work)}

    def with_a_piece_like(self, signature: NDArray[np.floating], reach: float) -> dict[str, float]:
        """The slots of entries of several pieces, with how far the nearest piece's signature is from this one."""
        within = " AND ".join(f"{number} BETWEEN ? AND ?" for number in _NUMBERS)
        distance = ", ".join(f"abs({number} - ?)" for number in _NUMBERS)
        bounds = np.column_stack([signature - reach, signature + reach]).ravel().tolist()
        query = f"SELECT slot, min(max({distance})) FROM pieces INDEXED BY by_signature WHERE {within} GROUP BY slot"
        return dict(self._ask(query, [*signature.tolist(), *bounds]))

    def verdict(self, pair: str, judge: Callable[[], bool]) -> bool:
        """What `judge` says, or once said, of a pair that is named by its content."""
        if known := self._ask("SELECT same FROM verdicts WHERE pair = ?", [pair]):
            return bool(known[0][0])
        self._ask("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", [pair, same := bool(judge())])
        return same

    def catch_up(self) -> None:
        self._use(lambda _: [])

    def drop(self) -> None:
        with self._in_use:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _ask(self, query: str, values: Sequence[object]) -> list[Any]:
        return self._use(lambda database: database.execute(query, values).fetchall())

    def _use(self, work: Callable[[Connection], list[T]], mend: bool = True) -> list[T]:
        if (head := self.catalog.log.head()) == LogPosition() and self.catalog.generation() is None:
            return []
        if not self._in_use.acquire(timeout=self._wait):
            raise BusyError("the entries are still being read; try again in a while")
        try:
            self.folder.mkdir(exist_ok=True)
            with closing(sqlite3.connect(self.folder / FILE, self._wait)) as database, database:
                if _applied(database) != head:
                    self._apply_changes(database)
                return work(database)
        except (OSError, sqlite3.DatabaseError) as error:
            kind = getattr(error, "sqlite_errorname", "")
            if kind.startswith("SQLITE_BUSY"):
                raise BusyError(f"another process is using {self.folder}; try again when it is done") from None
            if not (mend and kind.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))):
                raise LibraryError(f"{self.folder} cannot be used ({error})") from error
        finally:
            self._in_use.release()
        log.warning("%s is damaged, and will be built again", self.folder)
        self.drop()
        return self._use(work, mend=False)

    def _apply_changes(self, database: Connection) -> None:
        database.executescript(f"BEGIN IMMEDIATE; {SCHEMA}")
        applied, head = _applied(database), self.catalog.log.head()
        touched = self.catalog.log.touched(applied, head) if applied else None
        if touched is None:
            versions = self.catalog.versions()
            known = dict(database.execute("SELECT slot, version FROM records"))
            touched = [slot for slot in known | versions if not versions.get(slot) or known.get(slot) != versions[slot]]
        else:
            versions = {}
        for slot, record in self._read(iter(touched)):
            for table in ("records", "entries", "pieces"):
                database.execute(f"DELETE FROM {table} WHERE slot = ?", [slot])
            if record:
                _insert(database, slot, record, versions.get(slot))
        database.execute("DELETE FROM applied")
        database.execute("INSERT INTO applied VALUES (?, ?)", [head.number, head.token])

    def _read(self, slots: Iterator[str]) -> Iterator[tuple[str, Record | None]]:
        with ThreadPoolExecutor(self._readers) as pool:
            while batch := list(islice(slots, BATCH)):
                yield from zip(batch, (pool.map if self._readers > 1 else map)(self.catalog.record, batch), strict=True)


def _applied(database: Connection) -> LogPosition | None:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'applied'").fetchone():
        return None
    position = database.execute("SELECT number, token FROM applied").fetchone()
    return LogPosition(*position) if position else None


def _insert(database: Connection, slot: str, record: Record, version: str | None) -> None:
    entry = record.entry
    database.execute("INSERT INTO records VALUES (?, ?, ?)", [slot, version, record.encode()])
    names = _exact(entry.name), _exact(PurePosixPath(entry.name).name)
    known = entry.digest, hashed(entry.source), entry.size and max(entry.size), " ".join(map(hashed, entry.tags))
    database.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [slot, *names, *known, searchable_text(record)]
    )
    if record.survey:
        pieces = [[*signature, slot] for signature in Survey.decode(record.survey).signatures[1:].tolist()]
        database.executemany(f"INSERT INTO pieces VALUES ({'?, ' * LENGTH}?)", pieces)


def _condition(selection: Selection) -> tuple[str, list[object]]:
    least, most = selection.size or (None, None)
    tests: list[tuple[str, list[Any]]] = [("instr(tags, ?)", [hashed(tag)]) for tag in selection.tags]
    tests += [("instr(text, ?)", [term]) for term in search_terms(selection.name or "")]
    if selection.size:
        tests.append(("longest BETWEEN ? AND ?", [float(least or 0), float("inf") if most is None else float(most)]))
    if selection.called is not None:
        tests.append(("(name = ? OR file = ?)", [_exact(selection.called)] * 2))
    if selection.digest is not None:
        tests.append(("digest = ?", [selection.digest]))
    if selection.sources:
        tests.append((f"source IN ({', '.join('?' * len(selection.sources))})", list(map(hashed, selection.sources))))
    return " AND ".join(test for test, _ in tests) or "1", [value for _, values in tests for value in values]


def _exact(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
