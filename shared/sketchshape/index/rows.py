"""An entry as a row of an index, and what a search gets back of it."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.storage.layout import Features, Record, hashed
from sketchshape.storage.shapes import MeshShape, PhotoShape, Shape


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


@dataclass(frozen=True)
class Row(Neighbour):
    """What every index keeps of an entry."""

    description: str  # JSON: the name, the tags, the metadata, the digest and the up axis, which a photo lacks
    other_features: bytes  # all but the semantic vector, encoded

    @classmethod
    def of(cls, record: Record, features: Features) -> Self:
        entry, shape = record.entry, record.shape
        up = shape.up if isinstance(shape, MeshShape) else None
        description = json.dumps([entry.name, entry.tags, entry.metadata, shape.digest, up], ensure_ascii=False)
        others = replace(features, semantic=np.zeros(0)).encode()
        content = (record.slot + description).encode() + features.semantic.tobytes() + others
        return cls(entry.id, hashlib.sha256(content).hexdigest()[:32], features.semantic, description, others)

    @property
    def tag_hashes(self) -> list[str]:
        return [hashed(tag) for tag in json.loads(self.description)[1]]

    def candidate(self, views: int) -> Candidate:
        """A photo's one view is repeated, so that every candidate has `views` of them."""
        name, tags, metadata, digest, up = json.loads(self.description)
        others = Features.decode(self.other_features)
        repeated = np.broadcast_to(others.view_specific, (views, others.view_specific.shape[1]))
        shape = MeshShape(digest, up) if up else PhotoShape(digest)
        return Candidate(self.id, name, tuple(tags), metadata, shape, Features(self.semantic, repeated, others.surface))
