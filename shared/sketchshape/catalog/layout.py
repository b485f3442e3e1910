"""The stored format: its keys and its records. `docs/storage.md` describes it."""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple, TypeGuard

from sketchshape.api.errors import LibraryError
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import Entry, Trashed
from sketchshape.api.shapes import Shape
from sketchshape.catalog.migrations import FORMAT, migrate
from sketchshape.geometry.mesh import is_drawable
from sketchshape.sketches.photos import decode_photo
from sketchshape.system import tensors

MANIFEST = "manifest.json"
UPGRADING = "upgrading"  # it is there while entries of format 1 may remain
HEAD = "log/head.json"
CHANNELS = "channels.json"  # beside a model's files: the fingerprint of each of its channels
SET_ASIDE = "damaged/"  # before the key of an object that a repair could not mend
SHELVES = {"t": "trash/", "x": "left-out/"}  # by a slot's first letter; any other is in entries/

GENERATION = "[0-9a-f]{24}"
_SLOT, _DIGEST = r"(t\d{12,16}-|x-)?[0-9a-f]{32}", "[0-9a-f]{64}"
PAINT = "[0-9a-f]{16}"
_SHAPE = rf"{_DIGEST}(/\d+|/\d*-{PAINT})?\.(-?[xyz]|photo)\.safetensors"
_KEY = re.compile(
    rf"(entries|trash|left-out)/{_SLOT}\.json|holders/{_DIGEST}/{_SLOT}|originals/{_DIGEST}/\d+|meshes/{_SHAPE}"
    rf"|features/{GENERATION}/{_SHAPE}|models/{GENERATION}/(config\.json|weights\.safetensors|README\.md|channels\.json)"
    r"|log/\d{12}\.json|history/\d{16}-[0-9a-f]{8}\.json"
    rf"|drawings/{_DIGEST}\.pbm"
)


def is_ours(key: str) -> bool:
    """False for what a user or a sync program has put among our objects. That is never read, changed or deleted."""
    return bool(_KEY.fullmatch(key))


def entry_key(slot: str) -> str:
    """A slot is the hash of an entry's id or, with a prefix, a place for what was displaced from there."""
    return f"{SHELVES.get(slot[0], 'entries/')}{slot}.json"


def is_live(slot: str) -> bool:
    return slot[0] not in SHELVES


def trash_slot(slot: str, microseconds: int) -> str:
    return f"t{microseconds:016d}-{slot}"


def is_trash_key(text: object) -> bool:
    return isinstance(text, str) and text.startswith("t") and bool(re.fullmatch(_SLOT, text))


def holder_key(digest: str, slot: str) -> str:
    return f"holders/{digest}/{slot}"


def original_key(digest: str, part: int) -> str:
    return f"originals/{digest}/{part}"


def original_keys(record: Record) -> list[str]:
    parts = [original_key(record.entry.digest, part) for part in range(len(record.files))]
    return [] if record.linked else parts + [original_key(digest, 0) for digest in record.present_attachments.values()]


def drawing_key(digest: str) -> str:
    return f"drawings/{digest}.pbm"


def drawing_keys(record: Record) -> list[str]:
    return list(map(drawing_key, record.drawings))


def normal_form_key(shape: Shape) -> str:
    """Of a render mesh, or of a photo's normal form."""
    return f"meshes/{shape.name}.safetensors"


def is_normal_form(data: bytes | None) -> TypeGuard[bytes]:
    return data is not None and tensors.is_whole(data) and (decode_photo(data) is not None or is_drawable(data))


def features_key(fingerprint: str, shape: Shape) -> str:
    """The fingerprint is a channel's."""
    return f"features/{fingerprint}/{shape.name}.safetensors"


def model_key(generation: str, name: str) -> str:
    return f"models/{generation}/{name}"


def change_key(position: int) -> str:
    return f"log/{position:012d}.json"


class Manifest(NamedTuple):
    generation: str
    format: int = FORMAT
    edition: str = ""  # it is new whenever the live model's files are, as its search settings may then be


def encode_manifest(generation: str) -> bytes:
    return json.dumps(Manifest(generation, edition=secrets.token_hex(8))._asdict()).encode()


def decode_manifest(data: bytes, place: object) -> Manifest | None:
    """None if it is no manifest."""
    try:
        manifest = json.loads(data)
        if manifest["format"] > FORMAT:
            raise LibraryError(
                f"{place} is in library format {manifest['format']}, and this sketchshape reads up to "
                f"format {FORMAT}; upgrade sketchshape"
            )
        found = Manifest(manifest["generation"], manifest["format"], manifest.get("edition", ""))
        return found if re.fullmatch(GENERATION, found.generation) else None
    except (ValueError, KeyError, TypeError):
        return None


def encode_record(record: Record) -> bytes:
    fields = asdict(record) | {"format": FORMAT}
    return json.dumps(fields | {"checksum": hashed(json.dumps(fields))}).encode()


def decode_record(data: bytes, slot: str = "") -> Record:
    """Of any format."""
    fields = json.loads(data)
    if (checksum := fields.pop("checksum", None)) is not None and checksum != hashed(json.dumps(fields)):
        raise ValueError("a record does not match its checksum")
    entry = migrate(fields, slot)["entry"]
    entry |= {name: tuple(its) for name, its in entry.items() if isinstance(its, list)}
    entry["trashed"] = Trashed(**entry["trashed"]) if entry.get("trashed") else None
    files, stamps = tuple(fields["files"]), tuple(map(tuple, fields["stamps"]))
    return Record(**fields | {"entry": Entry(**entry), "files": files, "stamps": stamps})


def decode_channels(data: bytes | None) -> dict[str, str] | None:
    with suppress(ValueError, TypeError, AttributeError):
        channels = json.loads(data or b"")
        if {KIND, LOOK} <= channels.keys() and all(re.fullmatch(GENERATION, each) for each in channels.values()):
            return dict(channels)
    return None
