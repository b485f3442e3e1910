"""How the bucket itself refuses a writer whose turn is over, however long that was frozen."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from sketchshape.api.errors import UnavailableError
from sketchshape.catalog import layout
from sketchshape.catalog.changelog import ChangeLog
from sketchshape.store.s3 import S3Store
from sketchshape_services.ingest.lease import Lease

FENCE = "writer"
# All other objects are named by their content, so it does no harm to write one late.
REWRITTEN = layout.MANIFEST, "log/", "entries/", *layout.SHELVES.values()
REMEMBERED_BYTES = 1 << 18  # of one object


class Seen(NamedTuple):
    data: bytes | None
    version: str | None
    tick: int  # taken once it was read


class FencedStore:
    """The index writer's `Store`. The object `writer` names the last that has claimed the library.

    An object is rewritten only if it is as this writer read it, at a time when nobody had claimed it since. A claim
    gives a new version to whatever an earlier writer may be about to write. S3 has no conditional delete that all
    stores know, so the fence is read just before each.
    """

    def __init__(self, store: S3Store, lease: Lease) -> None:
        self.store, self.lease, self.is_claimed = store, lease, False
        self._token, self._ticks, self._confirmed = b"", count(1), 0
        self._memory: dict[str, Seen] | None = None

    def __getattr__(self, reading: str) -> Any:
        return getattr(self.store, reading)

    def claim(self) -> None:
        self.lease.check()
        self._token = secrets.token_hex(16).encode()
        self.store.put(FENCE, self._token)
        unfinished = ChangeLog(self.store, lambda: None).unfinished()
        for key in [*map(layout.entry_key, unfinished.slots if unfinished else ()), layout.HEAD]:
            if (seen := self._read(key)).data is not None:
                self._rewrite(key, seen.data + b" ", seen)  # a version is a hash of the content
        self.is_claimed = True

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """For one batch, which then reads no small object twice, nor one that it wrote."""
        self._memory = {}
        try:
            yield
        finally:
            self.forget()

    def forget(self) -> None:
        """From now until the next batch."""
        self._memory = None

    def get(self, key: str) -> bytes | None:
        return self._read(key).data

    def put(self, key: str, data: bytes) -> None:
        with self._writing() as memory:
            if key.startswith(REWRITTEN):
                version = self._rewrite(key, data, self._read(key))
            else:
                version = None
                self.store.put(key, data)
            memory[key] = Seen(data, version, 0)
            if len(data) > REMEMBERED_BYTES:
                del memory[key]

    def delete(self, key: str) -> None:
        with self._writing() as memory:
            self._confirm()
            self.store.delete(key)
            memory[key] = Seen(None, None, 0)

    @contextmanager
    def _writing(self) -> Iterator[dict[str, Seen]]:
        self.lease.check()
        try:
            yield {} if self._memory is None else self._memory
        except Exception:
            self.forget()  # nobody knows whether it was written
            raise

    def _read(self, key: str) -> Seen:
        memory = self._memory
        if memory and (seen := memory.get(key)):
            return seen
        seen = Seen(*self.store.versioned(key), next(self._ticks))
        return seen if memory is None or len(seen.data or b"") > REMEMBERED_BYTES else memory.setdefault(key, seen)

    def _rewrite(self, key: str, data: bytes, seen: Seen) -> str:
        if seen.tick > self._confirmed:
            self._confirm()
        if (version := self.store.put_if(key, data, seen.version)) is None:
            raise UnavailableError("another index writer has changed the library")
        return version

    def _confirm(self) -> None:
        tick = next(self._ticks)
        if self.store.get(FENCE) != self._token:
            self.is_claimed = False
            raise UnavailableError("another index writer has claimed the library")
        self._confirmed = max(self._confirmed, tick)
