"""An entry as a row of an index, and what a search gets back of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import KIND, LOOK
from sketchshape.api.records import Record
from sketchshape.api.shapes import Shape
from sketchshape.catalog.features import Features
from sketchshape.vectors.codes import Words, are_near, encode


@dataclass(frozen=True)
class ChannelLayout:
    """The sizes of one channel's features."""

    vectors: int
    size: int
    notes: int = 0


IndexLayout = Mapping[str, ChannelLayout]  # by channel


@dataclass(frozen=True)
class Neighbour:
    """An entry that is near a query, with just what ranking by category needs."""

    id: str
    revision: str  # changes whenever its shape or its features do
    semantic: NDArray[np.floating]


@dataclass(frozen=True)
class Row:
    """What an index keeps of an entry: its features. What a hit shows is in the catalog."""

    id: str
    revision: str
    shape: Shape
    features: dict[str, Features]  # by channel: kind's, look's, and those of any other that has seen it
    given_codes: Words | None = None  # where it has them in place of its views

    @classmethod
    def of(cls, record: Record, features: Mapping[str, Features], layout: IndexLayout) -> Self:
        """A photo's one view is repeated, so that all rows are alike. A kind that is not known yet is all zeros."""
        arrays = (array.tobytes() for _, each in sorted(features.items()) for array in (each.vectors, each.notes))
        revision = hashlib.sha256((record.slot + record.shape.name).encode() + b"".join(arrays)).hexdigest()[:32]
        whole = {KIND: Features(np.zeros((1, layout[KIND].size), np.float32))} | {
            name: replace(each, vectors=np.broadcast_to(each.vectors, (layout[name].vectors, layout[name].size)))
            for name, each in features.items()
        }
        return cls(record.entry.id, revision, record.shape, whole)

    @property
    def semantic(self) -> NDArray[np.floating]:
        return self.features[KIND].vectors[0]

    @property
    def views(self) -> NDArray[np.floating]:
        return self.features[LOOK].vectors

    @property
    def codes(self) -> Words:
        return encode(self.views) if self.given_codes is None else self.given_codes

    def with_views(self, views: NDArray[np.floating]) -> Self:
        return replace(self, features=self.features | {LOOK: replace(self.features[LOOK], vectors=views)})

    def shortened(self) -> Self:
        """With codes in place of its views."""
        return replace(self, given_codes=self.codes).with_views(self.views[:, :0])

    def is_as(self, other: "Row") -> bool:
        own, theirs = ({name: each.encode() for name, each in row.features.items()} for row in (self, other))
        is_same = (self.id, self.revision, self.shape, own) == (other.id, other.revision, other.shape, theirs)
        return is_same and are_near(self.codes, other.codes)
