"""Whether the objects that an entry needs are as they were stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sketchshape.api.files import MeshFile
from sketchshape.api.options import KIND
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import Problem
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.sketches.keeping import is_drawing
from sketchshape.system import tensors


@dataclass(frozen=True)
class Contents:
    """An entry's objects, by key."""

    sound: dict[str, bytes]
    faults: dict[str, Problem]


def needed_keys(catalog: Catalog, record: Record, generation: str | None) -> list[str]:
    """The normal forms, then the features of a generation if one is given, then the original files and drawings."""
    features = catalog.feature_keys(generation, record).values() if generation else ()
    given = *layout.original_keys(record), *layout.drawing_keys(record)
    return [*map(layout.normal_form_key, record.shapes), *features, *given]


def read_contents(catalog: Catalog, record: Record, generation: str | None) -> Contents:
    keys = needed_keys(catalog, record, generation)
    found = {key: data for key in keys if (data := catalog.store.get(key)) is not None}
    corrupt = {key for key, data in found.items() if not _is_sound(key, data, record)}
    parts = [] if record.linked else layout.original_keys(record)[: len(record.files)]
    if parts and found.keys() >= set(parts):  # they have one digest between them
        side_files = {name: found[key] for name, key in zip(record.files[1:], parts[1:], strict=True)}
        if MeshFile(record.files[0], found[parts[0]], side_files).digest != record.entry.digest:
            corrupt.update(parts)
    faults: dict[str, Problem] = {key: "missing" for key in keys if key not in found}
    sound = {key: data for key, data in found.items() if key not in corrupt}
    return Contents(sound, faults | dict.fromkeys(sorted(corrupt), "corrupt"))


def damaged_entries(catalog: Catalog, entry_ids: Iterable[str], thorough: bool) -> set[str]:
    """Unless `thorough`, an entry is read whole only if one of its objects is missing or not of its length."""
    generation = catalog.generation()

    def if_damaged(entry_id: str) -> str | None:
        record = catalog.record(hashed(entry_id))
        record = record and replace(record, drawings={})  # which no file could bring back
        if record and not thorough and _has_its_lengths(catalog, record, generation):
            return None
        return None if record and not read_contents(catalog, record, generation).faults else entry_id

    return set(filter(None, catalog.each(if_damaged, entry_ids)))


def _is_sound(key: str, data: bytes, record: Record) -> bool:
    """As far as one object alone can show."""
    kind, name, *_ = key.split("/")
    if kind == "meshes":
        return layout.is_normal_form(data)
    if kind == "features":
        return Features.if_whole(data, KIND) is not None
    if kind == "drawings":
        return is_drawing(name.removesuffix(".pbm"), data)
    return name == record.entry.digest or hashlib.sha256(data).hexdigest() == name


def _has_its_lengths(catalog: Catalog, record: Record, generation: str | None) -> bool:
    sizes = {name: size for name, (size, *_) in zip(record.stamped_files, record.stamps, strict=False)}
    names = dict(zip(layout.original_keys(record), [*record.files, *record.present_attachments], strict=False))
    for key in needed_keys(catalog, record, generation):
        start, length = catalog.store.peek(key, tensors.HEADER_BYTES) or (b"", -2)
        if length != (sizes.get(names[key]) if key in names else tensors.promised_length(start)):
            return False
    return True
