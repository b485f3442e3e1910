"""Temporary folders that do not outlast their processes for long, even if those are killed."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX, OWNER = "sketchshape-", "owner.lock"


class Scratch:
    """It goes when it is closed or collected. Making one removes those whose processes have died."""

    def __init__(self, parent: str | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        (lock := FileLock(self.path / "new.lock", thread_local=False)).acquire()
        (self.path / OWNER).hardlink_to(self.path / "new.lock")  # so it is never seen before it is held
        self.close = weakref.finalize(self, _remove, self.path, lock)
        for other in self.path.parent.glob(f"{PREFIX}*/{OWNER}"):
            with suppress(Timeout, OSError), FileLock(other, blocking=False):
                shutil.rmtree(other.parent)


def _remove(path: Path, lock: FileLock) -> None:
    shutil.rmtree(path, ignore_errors=True)
    lock.release()
