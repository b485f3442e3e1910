"""Writing files so that a crash leaves them whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def drafting(folder: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A hidden file, which is gone afterwards unless it was published."""
    draft = folder / f".{uuid.uuid4().hex}"
    _make_folder(folder)
    try:
        with draft.open("wb") as file:
            yield draft, file
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, file: BinaryIO, path: Path) -> None:
    """After a crash or a power cut, `path` holds either what it held before or all that was written."""
    file.flush()
    os.fsync(file.fileno())
    _make_folder(path.parent)
    draft.replace(path)
    sync_folder(path.parent)


def write_atomically(path: Path, data: bytes, scratch: Path | None = None) -> None:
    with drafting(scratch or path.parent) as (draft, file):
        file.write(data)
        publish(draft, file, path)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
