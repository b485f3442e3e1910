"""The index as one query sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sketchshape.api.queries import Query
from sketchshape.api.records import hashed
from sketchshape.api.results import Entry
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.stages.interfaces import Floats
from sketchshape.vectors.interface import Slots, VectorIndex
from sketchshape.vectors.rows import Neighbour, Row
from sketchshape.vectors.shortlisting import Wanted


@dataclass(frozen=True)
class Finder:
    """Finds only entries that pass the query's filters, and never those that the query is asked with."""

    index: VectorIndex
    database: CatalogDatabase
    query: Query
    among: Slots  # that its filters leave
    checks_shapes: bool  # against the catalog, as the index may still hold one that an entry has given up

    def nearest(self, channel: str, vector: Floats, count: int, exact: bool = False) -> list[Neighbour]:
        return self._others(self.index.nearest(channel, vector, count + self._spare, self.among, exact))[:count]

    def shortlist(self, wanted: Wanted) -> list[Neighbour]:
        more = replace(wanted, by_kind=wanted.by_kind + self._spare, by_look=wanted.by_look + self._spare)
        return self._others(self.index.shortlist(more, self.among))

    def load(self, neighbours: Sequence[Neighbour]) -> list[tuple[Row, Entry]]:
        """Without those that are gone."""
        rows = {hashed(row.id): row for row in self.index.load(neighbours)}
        records = self.database.load(rows)
        found = ((row, records[slot]) for slot, row in rows.items() if slot in records)
        return [(row, record.entry) for row, record in found if record.shape == row.shape or not self.checks_shapes]

    @property
    def _spare(self) -> int:
        return len(self.query.left_out)

    def _others(self, found: list[Neighbour]) -> list[Neighbour]:
        left_out = self.query.left_out
        return [neighbour for neighbour in found if neighbour.id not in left_out]
