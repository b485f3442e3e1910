"""The one view of a catalog in SQLite, for all that is asked of its entries but their vectors."""

import json
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sketchshape.api.errors import BusyError, LibraryError
from sketchshape.api.filters import Filter, Lookup, Order
from sketchshape.api.records import Record
from sketchshape.api.results import Event, Labels
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE, LogPosition
from sketchshape.catalog.history import decode_events
from sketchshape.catalog.layout import decode_record, encode_record
from sketchshape.catalog.tables import FILE, NUMBERS, ORDERS, SCHEMA, condition, exact, replace_rows
from sketchshape.geometry.signatures import STEP

T = TypeVar("T")
MOST_LABELS = 1000  # of each kind
CACHED_FILTERS = 16
HURRIED_SECONDS = 0.2
THREAD_SECONDS = 30  # the least wait for another thread, as one add has several

log = logging.getLogger(__name__)


class CatalogDatabase:
    """Finds entries by name, size, path, content and the signatures of their pieces.

    It holds nothing that the catalog lacks, and catches up with the catalog's log at each call. If the log does not
    lead on from where it was, it lists the entries and reads those that have changed.
    """

    def __init__(self, catalog: Catalog, folder: Path, wait: float = 30) -> None:
        """`wait` is the seconds to wait for another process."""
        self.catalog, self._wait, self._in_use = catalog, wait, threading.Lock()
        self.folder, self._slots_at = folder.absolute(), lru_cache(CACHED_FILTERS)(self._find_slots)
        self._waiting = LogPosition(), dict[str, int]()

    def records(
        self, wanted: Filter, order: Order | None = None, offset: int = 0, most: int = -1, after: str = ""
    ) -> list[Record]:
        """With no order they come by slot, and can start `after` one."""
        test, values = condition(wanted)
        if after:
            test, values = f"{test} AND slot > ?", [*values, after]
        slots = f"SELECT slot FROM entries WHERE {test} ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?"

        def work(database: Connection) -> list[Any]:
            query, found = "SELECT record FROM records WHERE slot = ?", database.execute(slots, [*values, most, offset])
            return [_decoded(database.execute(query, slot).fetchone()[0]) for slot in found.fetchall()]

        return self._use(work)

    def slots(self, wanted: Filter) -> frozenset[str]:
        """The very same set until the library changes, so that an index can remember what it made of it."""
        return self._slots_at(wanted, self.catalog.log.head())

    def _find_slots(self, wanted: Filter, _: LogPosition | None = None) -> frozenset[str]:
        test, values = condition(wanted)
        return frozenset(slot for [slot] in self._ask(f"SELECT slot FROM entries WHERE {test}", values))

    def count(self, wanted: Filter) -> int:
        test, values = condition(wanted)
        return sum(count for [count] in self._ask(f"SELECT count(*) FROM entries WHERE {test}", values))

    def labels(self) -> Labels:
        return Labels(*map(self.labelled, ("folder", "tag", "word", "colour")))

    def labelled(self, kind: str, is_hurried: bool = False) -> dict[str, int]:
        return dict(self._use(partial(_counts, kind), is_hurried=is_hurried))

    def waiting(self) -> dict[str, int]:
        """How many entries each channel has yet to see. A search asks, so a busy database gives its last answer."""
        if (head := self.catalog.log.head()) != self._waiting[0]:
            with suppress(BusyError, LibraryError):
                self._waiting = head, self.labelled("waiting", is_hurried=True)
        return dict(self._waiting[1])

    def load(self, slots: Iterable[str]) -> dict[str, Record]:
        """Those that are there. They come from the store if the database is at work, so that a search never waits."""
        wanted = list(slots)
        try:
            return dict(self._use(partial(_load, wanted), is_hurried=True))
        except (BusyError, LibraryError):
            return {record.slot: record for record in self.catalog.each(self.catalog.record, wanted) if record}

    def remembered(self, slots: Iterable[str]) -> dict[str, Record]:
        """Records that are damaged or lost, as it read them after their last change."""
        address = f"{(self.folder / FILE).as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            applied, changes = _applied(database), self.catalog.log
            if applied and (since := changes.touched(applied, changes.head())) is not None:
                return dict(_load(set(slots) - since, database))
        return {}

    def near(self, signature: NDArray[np.floating], reach: ArrayLike, whole: bool) -> dict[str, float]:
        """The slots of the entries with such a signature, as a whole or in one of several pieces, and how far it is."""
        within = " AND ".join(f"{number} BETWEEN ? AND ?" for number in NUMBERS)
        distance = ", ".join(f"abs({number} - ?)" for number in NUMBERS)
        bounds = np.column_stack([np.subtract(signature, reach), np.add(signature, reach)]).ravel()
        query = f"SELECT slot, min(max({distance})) * ? FROM pieces WHERE whole = {whole:d} AND {within} GROUP BY +slot"
        return dict(self._ask(query, [*(signature / STEP).tolist(), STEP, *(bounds / STEP).tolist()]))

    def verdict(self, pair: str, judge: Callable[[], str | None]) -> str | None:
        """What `judge` says, or once said, of a pair that is named by its content. None is not remembered."""
        if known := self._ask("SELECT same FROM verdicts WHERE pair = ?", [pair]):
            return str(known[0][0])
        if (same := judge()) is not None:
            self._ask("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", [pair, same])
        return same

    def history(self, entry_id: str, offset: int, count: int) -> list[Event]:
        """The latest first, of one entry or else of all. The store's history is read only now, and each object once."""
        stored, known = set(self.catalog.keys("history/")), {key for [key] in self._ask("SELECT key FROM events", [])}
        rows = [row for rows in self.catalog.each(self._event_rows, stored - known) for row in rows]
        test, values = ("id = ?", [exact(entry_id)]) if entry_id else ("1", [])

        def work(database: Connection) -> list[Event]:
            database.executemany("DELETE FROM events WHERE key = ?", zip(known - stored))
            database.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", rows)
            query = f"SELECT event FROM events WHERE {test} ORDER BY key DESC, place DESC LIMIT ? OFFSET ?"
            return [Event(**json.loads(event)) for [event] in database.execute(query, [*values, count, offset])]

        return self._use(work)

    def _event_rows(self, key: str) -> list[tuple[str, int, bytes, str]]:
        try:
            events = enumerate(decode_events(self.catalog.store.get(key) or b"[]"))
            return [(key, place, exact(event.id), json.dumps(asdict(event))) for place, event in events]
        except UNREADABLE:
            log.warning("%s in %s is damaged, so its changes are left out of the history", key, self.catalog.place)
            return []

    def differences(self, slots: Sequence[str]) -> set[str]:
        """Those of the catalog's slots, and any others, for which it holds something else. Nothing may be changing."""
        if self._ask("PRAGMA integrity_check", []) not in ([], [("ok",)]):
            return set(slots)
        found = set(self._find_slots(Lookup(shelf="anywhere"))).symmetric_difference(slots)
        for slot, record in zip(slots, self.catalog.each(self.catalog.record, slots), strict=True):
            if record and self._ask("SELECT record FROM records WHERE slot = ?", [slot]) != [(encode_record(record),)]:
                found.add(slot)
        return found

    def catch_up(self) -> None:
        self._use(lambda _: [])

    def copy_to(self, add: Callable[[Path], object]) -> LogPosition:
        """Gives its file, which no other process may be using. Returns how far that has applied the log."""

        def work(database: Connection) -> list[LogPosition | None]:
            database.commit()
            add(self.folder / FILE)
            return [_applied(database)]

        return next(iter(self._use(work)), None) or LogPosition()

    def drop(self) -> None:
        with self._in_use:
            for name in (FILE, f"{FILE}-journal"):
                (self.folder / name).unlink(missing_ok=True)
            self._slots_at.cache_clear()

    def _ask(self, query: str, values: Sequence[object]) -> list[Any]:
        return self._use(lambda database: database.execute(query, values).fetchall())

    def _use(self, work: Callable[[Connection], list[T]], mend: bool = True, is_hurried: bool = False) -> list[T]:
        if (head := self.catalog.log.head()) == LogPosition() and self.catalog.generation() is None:
            return []
        if not self._in_use.acquire(timeout=HURRIED_SECONDS if is_hurried else max(self._wait, THREAD_SECONDS)):
            raise BusyError("the entries are still being read; try again in a while")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (
                closing(sqlite3.connect(self.folder / FILE, HURRIED_SECONDS if is_hurried else self._wait)) as database,
                database,
            ):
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
        log.warning("%s is damaged (%s), and will be built again", self.folder / FILE, kind)
        self.drop()
        return self._use(work, mend=False)

    def _apply_changes(self, database: Connection) -> None:
        database.executescript(f"BEGIN IMMEDIATE; {SCHEMA}")
        applied, head = _applied(database), self.catalog.log.head()
        touched = self.catalog.changed_slots(applied, head, partial(_slots, database)) if applied else None
        if touched is None:
            versions = self.catalog.versions()
            known = dict(database.execute("SELECT slot, version FROM records"))
            touched = {slot for slot in known | versions if not versions.get(slot) or known.get(slot) != versions[slot]}
        else:
            versions = {}
        for slot, record in self.catalog.each(lambda slot: (slot, self.catalog.record(slot)), touched):
            replace_rows(database, slot, record, versions.get(slot))
        database.execute("DELETE FROM applied")
        database.execute("INSERT INTO applied VALUES (?, ?)", [head.number, head.token])


class _AlteredRow(sqlite3.DatabaseError):
    sqlite_errorname = "SQLITE_CORRUPT"


def _decoded(data: bytes) -> Record:
    try:
        return decode_record(data)
    except UNREADABLE as error:
        raise _AlteredRow(error) from error


def _load(slots: Iterable[str], database: Connection) -> list[tuple[str, Record]]:
    query = "SELECT slot, record FROM records WHERE slot = ?"
    return [(slot, _decoded(data)) for each in slots for slot, data in database.execute(query, [each])]


def _counts(kind: str, database: Connection) -> list[tuple[str, int]]:
    query = "SELECT value, count(*) FROM labels WHERE kind = ? AND slot < 'g' GROUP BY value ORDER BY 2 DESC, 1 LIMIT ?"
    return [(value.decode(errors="replace"), count) for value, count in database.execute(query, [kind, MOST_LABELS])]


def _slots(database: Connection) -> list[str]:
    return [slot for [slot] in database.execute("SELECT slot FROM records")]


def _applied(database: Connection) -> LogPosition | None:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'applied'").fetchone():
        return None
    position = database.execute("SELECT number, token FROM applied").fetchone()
    return LogPosition(*position) if position else None
