"""An object store in a folder, where a key is a relative path."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

SCRATCH = ".partial"  # the folder of files that are still being written


class FolderStore:
    """See `sketchshape.storage.store.Store`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def get(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except FileNotFoundError:
            return None

    def has(self, key: str) -> bool:
        return (self.root / key).is_file()

    def put(self, key: str, data: bytes) -> None:
        write_atomically(self.root / key, data, self.root / SCRATCH)

    def delete(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            path.unlink()
            _sync_folder(path.parent)
        if key.count("/") > 1:
            with suppress(OSError):  # it still holds other objects
                path.parent.rmdir()

    def keys(self, prefix: str) -> Iterator[str]:
        for folder, _, names in os.walk(self.root / prefix):
            below = Path(folder).relative_to(self.root).as_posix()
            # Finder and the like leave hidden files behind, and no key starts with a dot.
            yield from (f"{below}/{name}" for name in names if not name.startswith("."))

    def discard_partial_writes(self) -> None:
        shutil.rmtree(self.root / SCRATCH, ignore_errors=True)


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """After a crash or a power cut, `path` holds either what it held before or all that was written."""
    partial = (scratch or path.parent) / f".{uuid.uuid4().hex}"
    _make_folder(partial.parent)
    _make_folder(path.parent)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    with replacing(path, scratch) as file:
        file.write(data)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
