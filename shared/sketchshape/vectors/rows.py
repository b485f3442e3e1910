"""An entry as a row of an index, and what a search gets back of it."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.records import Record
from sketchshape.api.shapes import Shape
from sketchshape.catalog.layout import Features


@dataclass(frozen=True)
class Neighbour:
    """An entry that is near a query, with just what ranking by category needs."""

    id: str
    revision: str  # changes whenever its shape or its features do
    semantic: NDArray[np.floating]


@dataclass(frozen=True)
class Row:
    """What an index keeps of an entry: all that matching its views needs. What a hit shows is in the catalog."""

    id: str
    revision: str
    shape: Shape
    features: Features
    tags: tuple[str, ...] = ()  # on its way into an index that filters by them itself

    @classmethod
    def of(cls, record: Record, features: Features, views: int) -> Self:
        """A photo's one view is repeated, so that every row has `views` of them."""
        content = (record.slot + record.shape.name).encode() + b"".join(x.tobytes() for x in vars(features).values())
        repeated = np.broadcast_to(features.view_specific, (views, features.view_specific.shape[1]))
        revision = hashlib.sha256(content).hexdigest()[:32]
        return cls(
            record.entry.id, revision, record.shape, replace(features, view_specific=repeated), record.entry.tags
        )

    def is_as(self, other: "Row") -> bool:
        arrays = map(np.array_equal, vars(self.features).values(), vars(other.features).values())
        return (self.id, self.revision, self.shape) == (other.id, other.revision, other.shape) and all(arrays)
