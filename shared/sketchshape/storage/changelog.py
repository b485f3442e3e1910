"""The ordered log of changes, which crash recovery and the vector index follow."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from sketchshape.storage.layout import HEAD, change_key
from sketchshape.storage.store import Store


@dataclass(frozen=True)
class Mark:
    """A place in the log. The token tells this history from that of a restored backup."""

    position: int = 0
    token: str = ""


@dataclass(frozen=True)
class Change:
    """Says where to look, not what was done: the entries themselves are the truth."""

    mark: Mark
    slots: dict[str, list[str]]  # each entry touched → the digests that it held or was to hold


class ChangeLog:
    """A change is written before its work begins, and the head moves to it when the work is done."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def head(self) -> Mark:
        data = self.store.get(HEAD)
        return Mark(**json.loads(data)) if data else Mark()

    def read(self, position: int) -> Change | None:
        if (data := self.store.get(change_key(position))) is None:
            return None
        change = json.loads(data)
        return Change(Mark(position, change["token"]), change["slots"])

    def unfinished(self) -> Change | None:
        return self.read(self.head().position + 1)

    def begin(self, slots: dict[str, list[str]]) -> Change:
        mark = Mark(self.head().position + 1, secrets.token_hex(8))
        self.store.put(change_key(mark.position), json.dumps({"token": mark.token, "slots": slots}).encode())
        return Change(mark, slots)

    def finish(self, change: Change) -> None:
        self.store.put(HEAD, json.dumps(asdict(change.mark)).encode())

    def touched(self, since: Mark, until: Mark) -> Iterable[str] | None:
        """The slots changed between two marks, or None if the log does not lead from one to the other."""
        start = self.read(since.position)
        if (start.mark if start else Mark()) != since or since.position > until.position:
            return None
        slots: set[str] = set()
        for position in range(since.position + 1, until.position + 1):
            if (change := self.read(position)) is None:
                return None
            slots.update(change.slots)
        return slots
