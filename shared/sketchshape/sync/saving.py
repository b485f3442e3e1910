"""Writing what a library holds to the caller's disk. A file is there whole, or not at all."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from sketchshape.api.errors import DamagedError, InputError
from sketchshape.catalog.archive import LEFT_OUT, read_archive
from sketchshape.catalog.catalog import REPAIR
from sketchshape.system.atomic import drafting, publish, write_atomically

NAMED = 5  # of the entries that an export lacks


def save_files(files: Mapping[str, bytes], folder: Path) -> Path:
    """Returns the path of the first."""
    paths = {folder / name: data for name, data in files.items()}
    try:
        for path, data in paths.items():
            if path.exists() and path.read_bytes() != data:
                raise InputError(f"{path} exists and is another file; choose another folder")
        for path, data in paths.items():
            write_atomically(path, data)
    except OSError as error:
        raise InputError(f"{error.filename or folder} cannot be written ({error.strerror})") from None
    return next(iter(paths))


def save_export(write: Callable[[BinaryIO], None], path: Path) -> int:
    """One that lacks entries never replaces a file, which may be the backup that has them."""
    try:
        _check_is_no_other_file(path)
        with drafting(path.parent) as (draft, stream):
            write(stream)
            stream.flush()
            with read_archive(draft) as archive:
                count, left_out = len(archive.slots()), json.loads(archive.store.get(LEFT_OUT) or "[]")
            if left_out and path.exists():
                _check_is_no_other_file(path := path.with_suffix(".incomplete" + path.suffix))
            publish(draft, stream, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror})") from None
    if left_out:
        names = ", ".join(left_out[:NAMED]) + (" and more" if len(left_out) > NAMED else "")
        raise DamagedError(
            f"{path} has {count:,} entries, and lacks {len(left_out):,} that are damaged ({names}); {REPAIR}"
        )
    return count


def _check_is_no_other_file(path: Path) -> None:
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            with read_archive(path):
                pass
        except InputError:
            raise InputError(f"{path} exists and is not an export; choose another name") from None
