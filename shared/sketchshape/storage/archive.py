"""A whole library in one zip file, under the same keys as in a store."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from sketchshape import limits
from sketchshape.errors import InputError, LibraryError
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record


class ZipStore:
    """A store that can only be read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive

    def get(self, key: str) -> bytes | None:
        if not self.has(key):
            return None
        check_bytes(self.archive.getinfo(key).file_size)
        try:
            return self.archive.read(key)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.archive.filename} is damaged ({error}); copy it again") from None

    def has(self, key: str) -> bool:
        return key in self.archive.NameToInfo

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key in self.archive.namelist() if key.startswith(prefix) and not key.endswith("/"))

    def put(self, key: str, data: bytes) -> None:
        raise TypeError("an archive cannot be changed")

    def delete(self, key: str) -> None:
        raise TypeError("an archive cannot be changed")


@contextmanager
def read_archive(path: Path) -> Iterator[Catalog]:
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path") from None
    except zipfile.BadZipFile:
        raise InputError(f"{path} is not a whole sketchshape export; export or copy it again") from None
    with archive:
        catalog = Catalog(ZipStore(archive), path)
        if catalog.generation() is None:
            raise InputError(f"{path} is a zip file, but not a sketchshape export")
        yield catalog


def write_archive(catalog: Catalog, generation: str, file: BinaryIO) -> None:
    """Each entry is whole, even if a writer is at work."""

    def objects(slot: str) -> dict[str, bytes]:
        if (record := catalog.record(slot)) is None:
            return {}
        keys = [layout.normal_form_key(record.shape), layout.features_key(generation, record.shape)]
        if not record.linked:
            keys += [layout.original_key(record.entry.digest, part) for part in range(len(record.files))]
        try:
            found = {key: catalog.require(key) for key in keys if key not in archive.NameToInfo}
        except LibraryError:
            if catalog.record(slot) == record:
                raise
            return objects(slot)
        return found | {layout.entry_key(slot): record.encode()}

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(layout.MANIFEST, layout.encode_manifest(generation))
        for key in catalog.store.keys(f"models/{generation}/"):
            archive.writestr(key, catalog.require(key))
        for slot in catalog.slots():
            for key, data in objects(slot).items():
                archive.writestr(key, data)


def check_record(record: Record) -> None:
    """A record from elsewhere gets the checks that a caller's arguments get, as keys and paths come of it."""
    entry = record.entry
    limits.check_text("an id", entry.id, limits.MAX_ID_BYTES)
    limits.check_text("a name", entry.name, limits.MAX_NAME_BYTES)
    limits.check_tags(entry.tags)
    limits.check_metadata(entry.metadata)
    limits.check_up(entry.up or "auto")
    if not re.fullmatch("[0-9a-f]{64}", str(entry.digest)):
        raise InputError(f"{entry.name} has no valid digest")
    paths = [PureWindowsPath(name) for name in record.files]  # the stricter reading of the two
    if not paths or any(path.root or not path.name or ".." in path.parts or "\0" in str(path) for path in paths):
        raise InputError(f"{entry.name} names a file outside its own folder")
