"""Sharing a gateway among its callers."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from sketchshape.api.errors import BusyError

SHARE = 3  # a key may hold this many places for each that is still free


class CallLimit:
    """A limit on calls at once. One key gets three quarters of them at most, a second three quarters of the rest.

    So do all the keys of one library together.
    """

    def __init__(self, count: int, what: str) -> None:
        self.count, self.what, self._free = max(1, count), what, max(1, count)
        self._held, self._changed = Counter[tuple[str, str]](), threading.Condition()

    @contextmanager
    def taken(self, key: str | None, library: str | None = None, wait: float = 0) -> Iterator[None]:
        """None stands for everyone, on a server without keys or with one library."""
        shares = Counter((kind, name) for kind, name in {"key": key, "library": library}.items() if name)

        def has_room() -> bool:
            return self._free > 0 and all(self._held[share] < SHARE * self._free for share in shares)

        with self._changed:
            if not self._changed.wait_for(has_room, wait):
                raise BusyError(f"the server has too many {self.what} at once; try again later")
            self._held, self._free = self._held + shares, self._free - 1
        try:
            yield
        finally:
            with self._changed:
                self._held, self._free = self._held - shares, self._free + 1
                self._changed.notify_all()


class Watchdog:
    """Cancels the calls whose clients keep them waiting."""

    def __init__(self, period: float) -> None:
        self._waits: dict[object, tuple[float, grpc.ServicerContext]] = {}
        threading.Thread(target=self._watch, args=[period], daemon=True).start()

    @contextmanager
    def waiting(self, context: grpc.ServicerContext, seconds: float) -> Iterator[None]:
        self._waits[wait := object()] = time.monotonic() + seconds, context
        try:
            yield
        finally:
            del self._waits[wait]

    def _watch(self, period: float) -> None:
        while True:
            time.sleep(period)
            for deadline, context in list(self._waits.values()):
                if time.monotonic() > deadline:
                    context.cancel()
