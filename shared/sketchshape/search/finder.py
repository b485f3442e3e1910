"""The index as one query sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sketchshape.api.queries import Query, StoredShape
from sketchshape.catalog.layout import hashed
from sketchshape.stages.interfaces import Floats
from sketchshape.vectors.interface import Slots, VectorIndex, ViewQuery
from sketchshape.vectors.rows import Candidate, Neighbour


@dataclass(frozen=True)
class Finder:
    """Finds only entries that pass the query's filters, and never the stored shape that the query asks about."""

    index: VectorIndex
    query: Query
    among: Slots  # that its other filters leave
    checks_entries: bool  # against the catalog, as the index may still hold some that are gone

    def nearest(self, semantic: Floats, count: int, exact: bool) -> list[Neighbour]:
        return self._others(self.index.nearest(semantic, count + self._spare, self.query.tags, exact, self.among))[
            :count
        ]

    def shortlist(self, semantic: Floats, by_kind: int, views: Sequence[ViewQuery], by_view: int) -> list[Neighbour]:
        spare, only = self._spare, (self.query.tags, self.among)
        return self._others(self.index.shortlist(semantic, by_kind + spare, views, by_view + spare, *only))

    def load(self, neighbours: Sequence[Neighbour]) -> list[Candidate]:
        candidates = self.index.load(neighbours)
        return list(filter(self._is_stored, candidates)) if self.checks_entries else candidates

    def _is_stored(self, candidate: Candidate) -> bool:
        record = self.index.catalog.record(hashed(candidate.id))
        return record is not None and record.shape == candidate.shape

    @property
    def _spare(self) -> int:
        return isinstance(self.query.subject, StoredShape)

    def _others(self, found: list[Neighbour]) -> list[Neighbour]:
        return [neighbour for neighbour in found if StoredShape(neighbour.id) != self.query.subject]
