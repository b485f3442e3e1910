"""The ordered log of changes, which crash recovery and the vector index follow."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from sketchshape.storage.layout import HEAD, change_key, is_trash
from sketchshape.storage.store import Store

LONGEST, KEPT = 32, 8  # changes in a log that is due to be trimmed, and in one that just was


@dataclass(frozen=True)
class LogPosition:
    """The place of a change in the log. The token tells this history from that of a restored backup."""

    number: int = 0
    token: str = ""


@dataclass(frozen=True)
class Change:
    """Says where to look, not what was done: the entries themselves are the truth."""

    position: LogPosition
    slots: dict[str, list[str]]  # each entry touched → the digests that it held or was to hold


class ChangeLog:
    """A change is written before its work begins, and the head moves to it when the work is done."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def head(self) -> LogPosition:
        if not (data := self.store.get(HEAD)):
            return LogPosition()
        head = json.loads(data)
        return LogPosition(head["position"], head["token"])

    def read(self, number: int) -> Change | None:
        if (data := self.store.get(change_key(number))) is None:
            return None
        change = json.loads(data)
        return Change(LogPosition(number, change["token"]), change["slots"])

    def unfinished(self) -> Change | None:
        return self.read(self.head().number + 1)

    def begin(self, slots: dict[str, list[str]]) -> Change:
        position = LogPosition(self.head().number + 1, secrets.token_hex(8))
        self.store.put(change_key(position.number), json.dumps({"token": position.token, "slots": slots}).encode())
        return Change(position, slots)

    def finish(self, change: Change) -> None:
        head = {"position": change.position.number, "token": change.position.token}
        self.store.put(HEAD, json.dumps(head).encode())

    def holds(self, position: LogPosition) -> bool:
        change = self.read(position.number)
        return position == (change.position if change else LogPosition())

    def touched(self, since: LogPosition, until: LogPosition) -> Iterable[str] | None:
        """The slots changed between two positions, or None if the log does not lead from one to the other."""
        if not self.holds(since) or since.number > until.number:
            return None
        slots: set[str] = set()
        for number in range(since.number + 1, until.number + 1):
            if (change := self.read(number)) is None:
                return None
            slots.update(slot for slot in change.slots if not is_trash(slot))
        return slots

    def is_long(self) -> bool:
        oldest = self.head().number - LONGEST + 1
        return oldest > 0 and self.store.has(change_key(oldest))

    def trim(self) -> None:
        """Drop all but the last changes. An index that has not applied the others must then be built again."""
        first_kept = change_key(max(1, self.head().number - KEPT + 1))
        # Oldest first, so that the log is still long if this is interrupted.
        for key in sorted(key for key in self.store.keys("log/") if key != HEAD and key < first_kept):
            self.store.delete(key)
