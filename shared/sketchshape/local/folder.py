"""An embedded library's folder: whether it is one, its lock, and what earlier formats left in it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sketchshape.api.errors import BusyError, LibraryError
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.store.folder import FolderStore

INDEX, LOCKS = "index", "locks"
_LOCK = re.compile("locks/(writer|matrix|index|index-wanted)")
_HEX = "[0-9a-f]" * 24
# Formats 1 and 2 kept their indexes here. Nothing is lost with them.
_OUTDATED = (
    "index/LOCK",
    f"index/collections/shapes_{_HEX}",
    "index/matrix-*/rows.sqlite*",
    "register/entries-3.sqlite*",
)


def check_is_ours(path: Path, catalog: Catalog) -> None:
    """It is a library, even one that has lost its manifest; or it holds nothing, or only the start of a library."""
    try:
        if not path.exists() or layout.decode_manifest(catalog.store.get(layout.MANIFEST) or b"", path):
            return
        if catalog.log.newest() or any(map(catalog.record, catalog.slots())):
            return
        if not all(layout.is_ours(key) or _LOCK.fullmatch(key) for key in catalog.store.keys("")):
            raise LibraryError(f"{path} holds other files; give a library a folder of its own")
    except OSError as error:
        raise LibraryError(f"{path} cannot be opened as a library ({error.strerror})") from None


def is_read_only(path: Path) -> bool:
    folders = [path, path / INDEX, path / LOCKS]
    return any(os.path.isdir(folder) and not os.access(folder, os.W_OK) for folder in folders)  # noqa: PTH112


@contextmanager
def locked(store: FolderStore, wait: float) -> Iterator[None]:
    """As its one writer."""
    try:
        with FileLock(store.root / LOCKS / "writer", timeout=wait):
            store.discard_partial_writes()
            yield
    except Timeout:
        raise BusyError(f"another process is changing {store.root}; try again when it is done") from None
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise LibraryError(
            f"{error.filename or store.root} cannot be written ({error.strerror}); "
            "what was reported done is safe, so mend that and run this again"
        ) from error


def drop_outdated_indexes(path: Path) -> None:
    for found in (each for pattern in _OUTDATED for each in list(path.glob(pattern))):
        shutil.rmtree(found) if found.is_dir() else found.unlink()
        with suppress(OSError):
            found.parent.rmdir()
