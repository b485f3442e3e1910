"""The lease that says which index writer has its turn, as two stacks overlap during an upgrade."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sketchshape.api.errors import SketchshapeError, UnavailableError
from sketchshape_services.backends import MilvusServer, reaching_valkey
from sketchshape_services.ingest.queue import JobQueue

TAKE_OR_RENEW = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
GIVE_UP = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Lease:
    def __init__(self, queue: JobQueue) -> None:
        self.valkey, self.key, self.seconds = queue.valkey, queue.key("lease"), queue.settings.takeover_seconds
        self.owner, self._until, self._ended = uuid.uuid4().hex, 0.0, threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)
        self._renewer.start()

    @property
    def held(self) -> bool:
        return time.monotonic() < self._until

    def check(self) -> None:
        if not self.held:
            raise UnavailableError("the index writer has lost its lease")

    def release(self) -> None:
        self._ended.set()
        self._renewer.join()
        self._until = 0
        with suppress(SketchshapeError), reaching_valkey():
            self.valkey.eval(GIVE_UP, 1, self.key, self.owner)

    def _renew(self) -> None:
        while True:
            asked = time.monotonic()
            with suppress(SketchshapeError), reaching_valkey():
                taken = self.valkey.eval(TAKE_OR_RENEW, 1, self.key, self.owner, int(1000 * self.seconds))
                # It is trusted for less time than it is granted, so that a write is seldom left for the fence to stop.
                self._until = asked + 0.7 * self.seconds if taken else 0
            if self._ended.wait(min(1, self.seconds / 5)):
                return


@contextmanager
def leased_milvus(server: MilvusServer, lease: Lease) -> Iterator[Any]:
    """A client that refuses each call without the lease, so that a writer that was frozen cannot undo its successor."""

    class Leased:
        def __getattr__(self, method: str) -> Any:
            lease.check()
            return getattr(client, method)

    with server.connected() as client:
        yield Leased()
