"""The stored format: its keys and its records. `docs/storage.md` describes it."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.errors import LibraryError
from sketchshape.models.config import ModelConfig
from sketchshape.results import Entry
from sketchshape.sketches.photos import is_photo

FORMAT = 1
MANIFEST = "manifest.json"
HEAD = "log/head.json"
PHOTO = "photo"  # in a shape's name, where a mesh has its up axis


def hashed(text: str) -> str:
    """What stands for a user's text in an object key or a filter."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def entry_key(slot: str) -> str:
    """A slot is the hash of an entry's id."""
    return f"entries/{slot}.json"


def holder_key(digest: str, slot: str) -> str:
    return f"holders/{digest}/{slot}"


def original_key(digest: str, part: int) -> str:
    return f"originals/{digest}/{part}"


def mesh_key(shape: str) -> str:
    return f"meshes/{shape}.safetensors"


def features_key(generation: str, shape: str) -> str:
    return f"features/{generation}/{shape}.safetensors"


def model_key(generation: str, name: str) -> str:
    return f"models/{generation}/{name}"


def change_key(position: int) -> str:
    return f"log/{position:012d}.json"


def shape_name(digest: str, up: str | None) -> str:
    """Entries of one shape share its render mesh and its features."""
    return f"{digest}.{up}"


def names_photo(shape: str) -> bool:
    return shape.endswith(PHOTO)


def encode_manifest(generation: str) -> bytes:
    return json.dumps({"format": FORMAT, "generation": generation}).encode()


def decode_manifest(data: bytes, place: object) -> str:
    """The live generation."""
    try:
        manifest = json.loads(data)
        if manifest["format"] > FORMAT:
            raise LibraryError(
                f"{place} is in library format {manifest['format']}, and this sketchshape reads up to "
                f"format {FORMAT}; upgrade sketchshape"
            )
        return str(manifest["generation"])
    except (ValueError, KeyError, TypeError):
        raise LibraryError(f"{place} has a {MANIFEST} that is not a sketchshape library's") from None


@dataclass(frozen=True)
class Record:
    """An entry, and what syncing and downloading need to know about its files."""

    entry: Entry
    files: tuple[str, ...]  # the mesh's base name, then its side files' relative paths
    stamps: tuple[tuple[int, int], ...]  # each file's size, and time of change in nanoseconds
    linked: bool  # the library keeps no copy of the files

    @property
    def slot(self) -> str:
        return hashed(self.entry.id)

    @property
    def is_photo(self) -> bool:
        return is_photo(self.files[0])

    @property
    def shape(self) -> str:
        return shape_name(self.entry.digest, PHOTO if self.is_photo else self.entry.up)

    def with_entry(self, **changes: Any) -> "Record":
        return replace(self, entry=replace(self.entry, **changes))

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Record":
        record = json.loads(data)
        entry = Entry(**record["entry"] | {"tags": tuple(record["entry"]["tags"])})
        return cls(entry, tuple(record["files"]), tuple(map(tuple, record["stamps"])), record["linked"])


@dataclass(frozen=True)
class Features:
    """What one model made of one shape."""

    semantic: NDArray[np.floating]  # (D,), of unit length
    view_specific: NDArray[np.floating]  # (line views, E), each of unit length; a photo has one
    surface: NDArray[np.floating]  # a descriptor for the viewpoint predictor; empty without one

    def fit(self, config: ModelConfig, of_photo: bool) -> bool:
        """Whether that model could have made these."""
        views = 1 if of_photo else len(config.angles("lines"))
        expected = (config.semantic_size,), (views, config.view_size), (config.surface_size,)
        arrays = vars(self).values()
        return tuple(x.shape for x in arrays) == expected and all(np.isfinite(x).all() for x in arrays)

    def encode(self) -> bytes:
        return safetensors.numpy.save({name: array.astype(np.float16) for name, array in vars(self).items()})

    @classmethod
    def decode(cls, data: bytes) -> "Features":
        return cls(**{name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()})
