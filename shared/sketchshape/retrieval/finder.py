"""The index as one query sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sketchshape.index.interface import VectorIndex
from sketchshape.index.rows import Candidate, Neighbour
from sketchshape.queries import Query, StoredShape
from sketchshape.stages.interfaces import Floats
from sketchshape.storage.layout import hashed


@dataclass(frozen=True)
class Finder:
    """Finds only entries with the query's tags, and never the stored shape that the query asks about."""

    index: VectorIndex
    query: Query
    follows_log: bool  # each call first brings the index up to date
    checks_entries: bool  # against the catalog, as the index may still hold some that are gone

    def nearest(self, semantic: Floats, count: int, exact: bool) -> list[Neighbour]:
        return self._others(count, lambda more: self.index.nearest(semantic, more, self.query.tags, exact))

    def nearest_by_view(self, views: Floats, count: int) -> list[Neighbour]:
        return self._others(count, lambda more: self.index.nearest_by_view(views, more, self.query.tags))

    def load(self, neighbours: Sequence[Neighbour]) -> list[Candidate]:
        self._catch_up()
        candidates = self.index.load(neighbours)
        return list(filter(self._is_stored, candidates)) if self.checks_entries else candidates

    def _is_stored(self, candidate: Candidate) -> bool:
        record = self.index.catalog.record(hashed(candidate.id))
        return record is not None and record.shape == candidate.shape

    def _others(self, count: int, find: Callable[[int], list[Neighbour]]) -> list[Neighbour]:
        self._catch_up()
        if not isinstance(own := self.query.subject, StoredShape):
            return find(count)
        return [neighbour for neighbour in find(count + 1) if neighbour.id != own.id][:count]

    def _catch_up(self) -> None:
        if self.follows_log:
            self.index.catch_up()
