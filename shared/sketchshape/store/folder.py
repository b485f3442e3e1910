"""An object store in a folder, where a key is a relative path."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sketchshape.system.atomic import sync_folder, write_atomically

SCRATCH = ".partial"  # the folder of files that are still being written


class FolderStore:
    """See `sketchshape.store.interface.Store`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def get(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except FileNotFoundError:
            return None

    def peek(self, key: str, count: int) -> tuple[bytes, int] | None:
        with suppress(FileNotFoundError), (self.root / key).open("rb", buffering=0) as file:
            return file.read(count), os.fstat(file.fileno()).st_size
        return None

    def has(self, key: str) -> bool:
        return (self.root / key).is_file()

    def put(self, key: str, data: bytes) -> None:
        write_atomically(self.root / key, data, self.root / SCRATCH)

    def delete(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            path.unlink()
            sync_folder(path.parent)
        if key.count("/") > 1:
            with suppress(OSError):  # it still holds other objects
                path.parent.rmdir()

    def keys(self, prefix: str) -> Iterator[str]:
        """Listed as they are asked for, so that the first of many costs no more than the first of few."""
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.root / prefix) as items:
            for item in items:
                if item.name.startswith("."):  # Finder and the like leave these behind, and no key starts with a dot
                    continue
                if item.is_dir():
                    yield from self.keys(f"{prefix}{item.name}/")
                else:
                    yield prefix + item.name

    def versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        for key in self.keys(prefix):
            with suppress(FileNotFoundError):
                status = (self.root / key).stat()
                yield key, f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"

    def changed_at(self, prefix: str) -> int | None:
        """When a key directly below it last came or went. Unlike a file's time, copying cannot set this back."""
        with suppress(FileNotFoundError):
            return (self.root / prefix).stat().st_ctime_ns
        return None

    def discard_partial_writes(self) -> None:
        for path in (self.root / SCRATCH).glob("." + "[0-9a-f]" * 32):
            path.unlink(missing_ok=True)
