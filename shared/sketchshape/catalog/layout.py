"""The stored format: its keys and its records. `docs/storage.md` describes it."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard, cast

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.api.errors import LibraryError
from sketchshape.api.files import MeshFile, is_photo
from sketchshape.api.results import Entry
from sketchshape.api.shapes import Axis, MeshShape, PhotoShape, Shape, Units, as_size
from sketchshape.geometry.archives import Stamp
from sketchshape.geometry.mesh import is_drawable
from sketchshape.sketches.photos import decode_photo
from sketchshape.system import tensors

FORMAT = 2
MANIFEST = "manifest.json"
UPGRADING = "upgrading"  # it is there while entries of format 1 may remain
HEAD = "log/head.json"
SET_ASIDE = "damaged/"  # before the key of an object that a repair could not mend
MISSING: Stamp = (-1, -1)
_SLOT = re.compile(r"(t\d{12}-)?[0-9a-f]{32}")


def hashed(text: str) -> str:
    """What stands for a user's text in an object key or a filter."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def entry_key(slot: str) -> str:
    """A slot is the hash of an entry's id, or a place in the trash."""
    return f"{'trash' if is_trash(slot) else 'entries'}/{slot}.json"


def trash_slot(slot: str, until: int) -> str:
    """They sort by the second until which they are kept."""
    return f"t{until:012d}-{slot}"


def is_slot(name: str) -> bool:
    """False for the name of a file that is not ours, such as a sync program's conflicted copy."""
    return bool(_SLOT.fullmatch(name))


def is_trash(slot: str) -> bool:
    return slot.startswith("t")


def holder_key(digest: str, slot: str) -> str:
    return f"holders/{digest}/{slot}"


def original_key(digest: str, part: int) -> str:
    return f"originals/{digest}/{part}"


def normal_form_key(shape: Shape) -> str:
    """Of a render mesh, or of a photo's normal form."""
    return f"meshes/{shape.name}.safetensors"


def is_normal_form(data: bytes | None) -> TypeGuard[bytes]:
    return data is not None and tensors.is_whole(data) and (decode_photo(data) is not None or is_drawable(data))


def features_key(generation: str, shape: Shape) -> str:
    return f"features/{generation}/{shape.name}.safetensors"


def model_key(generation: str, name: str) -> str:
    return f"models/{generation}/{name}"


def change_key(position: int) -> str:
    return f"log/{position:012d}.json"


def encode_manifest(generation: str) -> bytes:
    return json.dumps({"format": FORMAT, "generation": generation}).encode()


def decode_manifest(data: bytes, place: object) -> tuple[str, int] | None:
    """The live generation and the format, or None if it is no manifest."""
    try:
        manifest = json.loads(data)
        if manifest["format"] > FORMAT:
            raise LibraryError(
                f"{place} is in library format {manifest['format']}, and this sketchshape reads up to "
                f"format {FORMAT}; upgrade sketchshape"
            )
        return (manifest["generation"], manifest["format"]) if str.isalnum(manifest["generation"]) else None
    except (ValueError, KeyError, TypeError):
        return None


@dataclass(frozen=True)
class Record:
    """An entry, and what syncing and downloading need to know about its files."""

    entry: Entry
    files: tuple[str, ...]  # the mesh's base name, then its side files' relative paths
    stamps: tuple[Stamp, ...]  # of `stamped_files`, when they were read; none if that was not for this library
    linked: bool  # the library keeps no copy of the files
    relative: str = ""  # the source's path, from the name of the folder that was added
    mount: str = ""  # where the source's disk was mounted, unless that was the root
    units: Units | None = None  # that the user gave, for a format that has none
    attachments: dict[str, str] = field(default_factory=dict)  # materials' and textures' digests; empty if missing
    survey: str = field(default="", compare=False, repr=False)  # its signatures, encoded. A client never sees them.

    @property
    def content(self) -> tuple[str, int | None]:
        return self.entry.digest, self.entry.plate

    @property
    def stamped_files(self) -> tuple[str, ...]:
        return *self.files, *self.attachments

    @property
    def present_attachments(self) -> dict[str, str]:
        return {name: digest for name, digest in self.attachments.items() if digest}

    @property
    def digests(self) -> set[str]:
        """Of all that it shares with other entries."""
        return {self.entry.digest, *([] if self.linked else self.present_attachments.values())}

    @property
    def original_keys(self) -> list[str]:
        if self.linked:
            return []
        parts = [original_key(self.entry.digest, part) for part in range(len(self.files))]
        return parts + [original_key(digest, 0) for digest in self.present_attachments.values()]

    @property
    def is_complete(self) -> bool:
        """Whether reading its file again could tell nothing new."""
        return self.is_photo or self.entry.size is not None

    def describes(self, file: MeshFile) -> bool:
        """Whether these are its very files."""
        return file.digest == self.entry.digest and self.present_attachments.items() <= file.attachment_digests.items()

    def is_as(self, other: "Record") -> bool:
        """Whether a user would see no difference."""

        def seen(record: Record) -> Record:
            return replace(record, stamps=(), relative="", mount="", attachments=record.present_attachments)

        return seen(self) == seen(other)

    @property
    def slot(self) -> str:
        return hashed(self.entry.id)

    @property
    def is_photo(self) -> bool:
        return is_photo(self.files[0])

    @property
    def shape(self) -> Shape:
        """Of a stored entry. A mesh on its way there may not have its up axis yet."""
        if self.is_photo:
            return PhotoShape(self.entry.digest)
        return MeshShape(self.entry.digest, cast(Axis, self.entry.up), self.entry.plate)

    def with_entry(self, **changes: Any) -> "Record":
        return replace(self, entry=replace(self.entry, **changes))

    def encode(self) -> bytes:
        fields = vars(self) | {"entry": vars(self.entry)}
        return json.dumps(fields | {"checksum": hashed(json.dumps(fields))}).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Record":
        """What format 1 lacks takes its default."""
        record = json.loads(data)
        if (checksum := record.pop("checksum", None)) is not None and checksum != hashed(json.dumps(record)):
            raise ValueError("a record does not match its checksum")
        entry = Entry(**record["entry"])
        entry = replace(entry, tags=tuple(entry.tags), words=tuple(entry.words), size=as_size(entry.size or ()))
        files, stamps = tuple(record["files"]), tuple(map(tuple, record["stamps"]))
        return cls(**record | {"entry": entry, "files": files, "stamps": stamps})


@dataclass(frozen=True)
class Features:
    """What one model made of one shape."""

    semantic: NDArray[np.floating]  # (D,), of unit length
    view_specific: NDArray[np.floating]  # (line views, E), each of unit length; a photo has one
    surface: NDArray[np.floating]  # a descriptor for the viewpoint predictor; empty without one

    def encode(self) -> bytes:
        return tensors.save({name: array.astype(np.float16) for name, array in vars(self).items()})

    @classmethod
    def decode(cls, data: bytes) -> "Features":
        return cls(**{name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()})

    @classmethod
    def if_whole(cls, data: bytes | None) -> "Features | None":
        try:
            return cls.decode(data) if data and tensors.is_whole(data) else None
        except TypeError:
            return None
