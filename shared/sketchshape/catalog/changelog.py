"""The ordered log of changes, which crash recovery and the vector index follow."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from sketchshape.api.results import Event
from sketchshape.catalog.layout import HEAD, change_key, is_ours
from sketchshape.store.interface import Store

UNREADABLE = (ValueError, KeyError, TypeError, AttributeError)  # what damaged JSON can raise
STRAYS = "strays"  # in place of a slot: those who follow the log must list the entries
LONGEST, KEPT = 32, 8  # changes in a log that is due to be trimmed, and in one that just was


@dataclass(frozen=True)
class LogPosition:
    """The place of a change in the log. The token tells this history from that of a restored backup."""

    number: int = 0
    token: str = ""


@dataclass(frozen=True)
class Intent:
    """What the history is to be told of a change, as far as that then happens."""

    key: str = ""  # in the history
    events: dict[str, tuple[str, Event]] = field(default_factory=dict)  # by slot, each after a hash of what that held


@dataclass(frozen=True)
class LoggedChange:
    """Says where to look, not what was done: the entries themselves are the truth."""

    position: LogPosition
    slots: dict[str, list[str]]  # each entry touched → the digests that it held or was to hold
    intent: Intent


class ChangeLog:
    """A change is written before its work begins, and the head moves to it when the work is done."""

    def __init__(self, store: Store, listing_stamp: Callable[[], int | None]) -> None:
        """`listing_stamp` changes whenever an entry comes or goes, if the store can tell that cheaply."""
        self.store, self.listing_stamp = store, listing_stamp
        self.kept_from: int | None = None  # a change that is never trimmed, nor any later one

    def head(self) -> LogPosition:
        """If it is damaged, the newest change stands in for it until a writer begins the log anew."""
        return self._stored_head() or (newest.position if (newest := self.newest()) else LogPosition())

    def _stored_head(self) -> LogPosition | None:
        if (data := self.store.get(HEAD)) is None:
            return LogPosition()
        with suppress(*UNREADABLE):
            head = json.loads(data)
            return LogPosition(int(head["position"]), str(head["token"]))
        return None

    def read(self, number: int) -> LoggedChange | None:
        """None for a damaged one too."""
        with suppress(*UNREADABLE):
            change = json.loads(self.store.get(change_key(number)) or b"")
            key, events = change.get("history", ""), change.get("events", {})
            intent = Intent(key, {slot: (was, Event(**its)) for slot, (was, its) in events.items()})
            names = (name for slot, own in change["slots"].items() for name in [slot, *own])
            if all(name.replace("-", "").isalnum() for name in names) and (is_ours(key) or not events):
                return LoggedChange(LogPosition(number, change["token"]), change["slots"], intent)
        return None

    def numbers(self) -> list[int]:
        return sorted(int(key[4:16]) for key in self.store.keys("log/") if is_ours(key))

    def newest(self) -> LoggedChange | None:
        return next(filter(None, map(self.read, reversed(self.numbers()))), None)

    def unfinished(self) -> LoggedChange | None:
        return self.read(self.head().number + 1)

    def has_lost_its_head(self) -> bool:
        """It is damaged or missing, or an older copy was restored over it and later changes are still here."""
        last, head = max(self.numbers(), default=0), self._stored_head()  # in this order, as a writer may be at work
        if head is None or last > head.number + 1:
            return True
        change = self.read(head.number)
        return change is not None and change.position != head

    def has_strays(self) -> bool:
        """Whether entries may have come or gone since the last change: by hand, or as a copy was made or restored."""
        with suppress(*UNREADABLE):
            return self.listing_stamp() not in (None, json.loads(self.store.get(HEAD) or b"").get("listing"))
        return False

    def begin(self, slots: dict[str, list[str]], intent: Intent | None = None) -> LoggedChange:
        return self._write(self.head().number + 1, slots, intent or Intent())

    def _write(self, number: int, slots: dict[str, list[str]], intent: Intent) -> LoggedChange:
        position, told = LogPosition(number, secrets.token_hex(8)), asdict(intent)
        fields = {"token": position.token, "slots": slots, "history": told["key"], "events": told["events"]}
        self.store.put(change_key(number), json.dumps(fields).encode())
        return LoggedChange(position, slots, intent)

    def finish(self, change: LoggedChange) -> None:
        head = {"position": change.position.number, "token": change.position.token, "listing": self.listing_stamp()}
        self.store.put(HEAD, json.dumps(head).encode())

    def begin_anew(self) -> None:
        """After a gap, so that no earlier position leads here, and all who follow the log read the entries again."""
        numbers = self.numbers()
        self.finish(self._write(max([self.head().number, *numbers]) + 2, {}, Intent()))
        for number in numbers:
            self.store.delete(change_key(number))

    def holds(self, position: LogPosition) -> bool:
        change = self.read(position.number)
        return position == (change.position if change else LogPosition())

    def touched(self, since: LogPosition, until: LogPosition) -> set[str] | None:
        """The slots changed between two positions, or None if the log does not lead from one to the other."""
        if not self.holds(since) or since.number > until.number:
            return None
        slots: set[str] = set()
        for number in range(since.number + 1, until.number + 1):
            if (change := self.read(number)) is None:
                return None
            slots.update(change.slots)
        return slots

    def is_long(self) -> bool:
        oldest = self._last_dropped() + KEPT - LONGEST + 1
        return oldest > 0 and self.store.has(change_key(oldest))

    def trim(self) -> None:
        """Drop all but the last changes. An index that has not applied the others must then be built again."""
        last_dropped = self._last_dropped()
        for number in self.numbers():  # oldest first, so that the log is still long if this is interrupted
            if number <= last_dropped:
                self.store.delete(change_key(number))

    def _last_dropped(self) -> int:
        by_length = self.head().number - KEPT
        return by_length if self.kept_from is None else min(by_length, self.kept_from - 1)
