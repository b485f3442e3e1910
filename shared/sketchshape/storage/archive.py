"""A whole library in one zip file, under the same keys as in a store."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from sketchshape import limits
from sketchshape.errors import InputError, LibraryError
from sketchshape.geometry.formats.limits import MAX_PLATES, check_bytes
from sketchshape.geometry.loading import Units
from sketchshape.geometry.signatures import Survey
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

    def versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        return ((key, str(self.archive.getinfo(key).CRC)) for key in self.keys(prefix))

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
        keys += record.original_keys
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
    if record.units is not None:
        limits.check_choice("units", record.units, Units)
    if entry.plate is not None:
        limits.check_count("a plate's number", entry.plate, 1, MAX_PLATES + 1)
    if not all(
        re.fullmatch("[0-9a-f]{64}", str(digest)) for digest in [entry.digest, *record.present_attachments.values()]
    ):
        raise InputError(f"{entry.name} has no valid digest")
    if not _is_measured_soundly(record):
        raise InputError(f"{entry.name}: its size or its signature is damaged")
    paths = [PureWindowsPath(name) for name in record.stamped_files]  # the stricter reading of the two
    if not paths or any(path.root or not path.name or ".." in path.parts or "\0" in str(path) for path in paths):
        raise InputError(f"{entry.name} names a file outside its own folder")


def _is_measured_soundly(record: Record) -> bool:
    try:
        size = record.entry.size or (1, 1, 1)
        has_signature = not record.survey or len(Survey.decode(record.survey).counts) > 0
        return has_signature and len(size) == 3 and all(0 <= side < math.inf for side in size) and max(size) > 0
    except (ValueError, TypeError):
        return False
