"""Waiting for folders to change. They are polled, as a network share sends no notice of another machine's changes."""

import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from sketchshape.api.files import Stamp
from sketchshape.geometry.attachments import ATTACHMENT_SUFFIXES
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.sync.sources import looks_like_a_model, stamp, walk_files

POLL_SECONDS = 1
IDLE = 10  # times as long as a look takes, so that a large tree costs a tenth of a core at most
LONGEST_UNREST = 60  # seconds, after which a folder that is still changing is synced all the same


class Watcher:
    def __init__(self, paths: Sequence[Path], photos: bool, stop: threading.Event) -> None:
        self.paths, self.photos, self.stop = paths, photos, stop
        self._synced: dict[Path, Stamp] | None = None

    def changes(self) -> Iterator[None]:
        """Once at the start, and then whenever files have changed and come to rest, so that none is half copied."""
        earlier, since = None, time.monotonic()
        while not self.stop.is_set():
            start, now = time.monotonic(), self._look()
            pause = max(POLL_SECONDS, IDLE * (time.monotonic() - start))
            if now == self._synced:
                since = start
            elif earlier in (None, now) or start - since > LONGEST_UNREST:
                self._synced = now
                yield
                since = time.monotonic()
            earlier = now
            self.stop.wait(pause)

    def try_again(self) -> None:
        self._synced = None

    def _look(self) -> dict[Path, Stamp]:
        found = (file for path in self.paths for file in (walk_files(path, []) if path.is_dir() else [path]))
        return {path: stamp(path) for path in found if self._matters(path.name)}

    def _matters(self, name: str) -> bool:
        return looks_like_a_model(name, self.photos) or suffix_of(name) in {".bin", *ATTACHMENT_SUFFIXES}
