"""A whole library in one zip file, under the same keys as in a store."""

import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO, Literal

from sketchshape.api import limits
from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.files import MOST_LEVELS_UP
from sketchshape.api.records import Record
from sketchshape.api.shapes import Axis, Colour, Extra, Units
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.verifying import needed_keys, read_contents
from sketchshape.geometry.formats.limits import MAX_PLATES, check_bytes
from sketchshape.geometry.signatures import Survey
from sketchshape.models.folder import Model

LEFT_OUT = "left-out.json"  # names the entries and pairs that were too damaged to be exported, if there were any
LATEST_TIME = 1e11  # in seconds since 1970; a much later one is no date that can be shown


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

    def peek(self, key: str, count: int) -> tuple[bytes, int] | None:
        return None if (data := self.get(key)) is None else (data[:count], len(data))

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
        catalog = Catalog(ZipStore(archive), path, advice="export or copy it again")
        if not layout.decode_manifest(catalog.store.get(layout.MANIFEST) or b"", path):
            raise InputError(f"{path} is a zip file, but not a sketchshape export")
        yield catalog


def write_archive(catalog: Catalog, model: Model, file: BinaryIO) -> None:
    """Each entry can be imported, even if a writer is at work, or is named as left out."""
    generation = model.fingerprint

    def objects(slot: str) -> tuple[dict[str, bytes], list[str]]:
        """And the names of what is left out."""
        try:
            if (record := catalog.read_record(slot)) is None:
                return {}, []
        except DamagedError:
            return {}, [layout.entry_key(slot)]
        entry = {layout.entry_key(slot): layout.encode_record(record)}
        if all(key in archive.NameToInfo for key in needed_keys(catalog, record, generation)):
            return entry, []
        contents = read_contents(catalog, record, generation)
        if contents.faults and catalog.record(slot) != record:
            return objects(slot)
        # An import makes the rest again.
        vital = layout.original_keys(record) or [layout.normal_form_key(record.shape)]
        if not contents.faults.keys().isdisjoint(vital):
            return {}, [record.entry.name]
        lost = [pair for pair in record.pairs if layout.drawing_key(pair.digest) in contents.faults]
        return contents.sound | entry, [f"the pair {pair.id} of {record.entry.name}" for pair in lost]

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(layout.MANIFEST, layout.encode_manifest(generation))
        listed = catalog.listed_channels(generation)
        for name, data in (model.files() | ({layout.CHANNELS: json.dumps(listed).encode()} if listed else {})).items():
            archive.writestr(layout.model_key(generation, name), data)
        left_out = []
        for found, lost in catalog.each(objects, catalog.slots(), large=True):
            left_out += lost
            for key, data in found.items():
                if key not in archive.NameToInfo:
                    archive.writestr(key, data)
        if left_out:
            archive.writestr(LEFT_OUT, json.dumps(sorted(left_out)))


def check_record(record: Record) -> None:
    """A record from elsewhere gets the checks that a caller's arguments get, as keys and paths come of it."""
    entry = record.entry
    limits.check_id(entry.id)
    limits.check_text("a name", entry.name, limits.MAX_NAME_BYTES)
    limits.check_tags(entry.tags)
    limits.check_metadata(entry.metadata)
    limits.check_up(entry.up or "auto")
    limits.check_up(record.said_up or "auto")
    if record.units is not None:
        limits.check_choice("units", record.units, Units)
    if entry.plate is not None:
        limits.check_count("a plate's number", entry.plate, 1, MAX_PLATES + 1)
    digests = [entry.digest, *record.present_attachments.values(), *record.drawings]
    if not all(re.fullmatch("[0-9a-f]{64}", str(digest)) for digest in digests):
        raise InputError(f"{entry.name} has no valid digest")
    limits.check_pairs(entry.name, len(record.drawings))
    if not all(isinstance(time, float) and 0 <= time < LATEST_TIME for time in record.drawings.values()):
        raise InputError(f"{entry.name}: the time of a pair is damaged")
    if record.paint and (record.is_photo or not re.fullmatch(layout.PAINT, str(record.paint))):
        raise InputError(f"{entry.name} has no valid hash of its paint")
    for colour in entry.colours:
        limits.check_choice("a colour", colour, Colour)
    for axis, odds in record.doubts.items():
        limits.check_choice("a likely up axis", axis, Axis)
        if not (isinstance(odds, float) and math.isfinite(odds)):
            raise InputError(f"{entry.name}: the odds of its up axis are damaged")
    limits.check_text("a family", entry.family or "none", limits.MAX_ID_BYTES)
    for extra in entry.left_out:
        limits.check_choice("what is left out", extra, Extra)
    limits.check_metadata({"folder": entry.folder})
    for key, text in entry.credit.items():
        limits.check_choice("a part of a credit", key, Literal["author", "licence", "copyright", "url", "from"])
        limits.check_text("a credit", text, 4 * limits.MAX_CREDIT_LETTERS)
    if not _is_measured_soundly(record):
        raise InputError(f"{entry.name}: its size or its signature is damaged")
    attached = (re.sub(rf"^(\.\./){{1,{MOST_LEVELS_UP}}}", "", name) for name in record.attachments)
    # The mesh's name is as its file system has it, where a backslash may be a letter. The others are paths in the mesh.
    paths = [*map(PurePosixPath, record.files[:1]), *map(PureWindowsPath, [*record.files[1:], *attached])]
    if not record.files or any(path.root or not path.name or ".." in path.parts or "\0" in str(path) for path in paths):
        raise InputError(f"{entry.name} names a file outside its own folder")


def _is_measured_soundly(record: Record) -> bool:
    try:
        sizes = filter(None, (record.entry.size, record.entry.straightened))
        has_signature = not record.survey or len(Survey.decode(record.survey).counts) > 0
        return has_signature and all(
            len(size) == 3 and all(0 <= side < math.inf for side in size) and max(size) > 0 for size in sizes
        )
    except (ValueError, TypeError):
        return False
