"""An entry as a row of an index, and what a search gets back of it."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import MeshShape, PhotoShape, Shape, Size, as_size
from sketchshape.catalog.layout import Features, Record, hashed

LONGEST_SOURCE = 4096  # bytes, as on Linux. With more, a description might not fit its field in Milvus.


@dataclass(frozen=True)
class Neighbour:
    """An entry that is near a query, with just what ranking by category needs."""

    id: str
    revision: str  # changes whenever anything in its row does
    semantic: NDArray[np.floating]


@dataclass(frozen=True)
class Candidate:
    """All that matching views and a hit need, so that a search reads nothing from the store per entry."""

    id: str
    name: str
    tags: tuple[str, ...]
    metadata: dict[str, str]
    shape: Shape
    features: Features
    size: Size | None = None
    source: str = ""


@dataclass(frozen=True)
class Row(Neighbour):
    """What every index keeps of an entry."""

    description: str  # JSON: what a hit shows, and which shape it is. A photo has no up axis.
    other_features: bytes  # all but the semantic vector, encoded

    @classmethod
    def of(cls, record: Record, features: Features) -> Self:
        entry, shape = record.entry, record.shape
        up = shape.up if isinstance(shape, MeshShape) else None
        source = base64.b64encode(os.fsencode(entry.source)[-LONGEST_SOURCE:]).decode()
        known = entry.name, entry.tags, entry.metadata, shape.digest, up, entry.plate, entry.size, source
        description = json.dumps(known, ensure_ascii=False)
        others = replace(features, semantic=np.zeros(0)).encode()
        content = (record.slot + description).encode() + features.semantic.tobytes() + others
        return cls(entry.id, hashlib.sha256(content).hexdigest()[:32], features.semantic, description, others)

    def is_as(self, other: "Row") -> bool:
        texts = [(row.id, row.revision, row.description, row.other_features) for row in (self, other)]
        return texts[0] == texts[1] and np.array_equal(self.semantic, other.semantic)

    @property
    def name(self) -> str:
        return str(json.loads(self.description)[0])

    @property
    def tag_hashes(self) -> list[str]:
        return [hashed(tag) for tag in json.loads(self.description)[1]]

    def candidate(self, views: int) -> Candidate:
        """A photo's one view is repeated, so that every candidate has `views` of them."""
        name, tags, metadata, digest, up, plate, size, source = json.loads(self.description)
        others = Features.decode(self.other_features)
        repeated = np.broadcast_to(others.view_specific, (views, others.view_specific.shape[1]))
        shape = MeshShape(digest, up, plate) if up else PhotoShape(digest)
        features, source = Features(self.semantic, repeated, others.surface), os.fsdecode(base64.b64decode(source))
        return Candidate(self.id, name, tuple(tags), metadata, shape, features, as_size(size or ()), source)
