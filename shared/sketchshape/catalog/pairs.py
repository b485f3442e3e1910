"""Finding pairs, which lie in their entries' records, and reading their drawings."""

from collections.abc import Callable, Iterable

from sketchshape.api import limits
from sketchshape.api.commands import Patch
from sketchshape.api.errors import NotFoundError
from sketchshape.api.filters import Lookup
from sketchshape.api.queries import Drawing
from sketchshape.api.records import Record
from sketchshape.api.results import Pair
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.layout import drawing_key
from sketchshape.sketches.keeping import decode_drawing, is_drawing

Records = Callable[[Lookup], list[Record]]


def pairs_of(records: Iterable[Record]) -> list[Pair]:
    """The oldest first."""
    return sorted((pair for record in records for pair in record.pairs), key=lambda pair: (pair.time, pair.id))


def find_pairs(records: Records, ids: str | Iterable[str]) -> list[Pair]:
    wanted = [limits.check_id(each) for each in limits.as_list(ids)]
    parts = (tuple(wanted[start : start + limits.MAX_TEXTS]) for start in range(0, len(wanted), limits.MAX_TEXTS))
    found = {pair.id: pair for part in parts for pair in pairs_of(records(Lookup(pairs=part)))}
    if unknown := next((each for each in wanted if each not in found), None):
        raise NotFoundError(f"no pair has the id {unknown!r}; list the pairs to see their ids")
    return [found[each] for each in wanted]


def removals(pairs: Iterable[Pair]) -> list[Patch]:
    """One for each entry."""
    ids: dict[str, list[str]] = {}
    for pair in pairs:
        ids.setdefault(pair.entry, []).append(pair.id)
    return [Patch(entry_id, remove_pairs=tuple(its)) for entry_id, its in ids.items()]


def read_pair(database: CatalogDatabase, pair_id: str) -> Drawing:
    catalog, [pair] = database.catalog, find_pairs(database.records, pair_id)
    if is_drawing(pair.digest, data := catalog.store.get(key := drawing_key(pair.digest)) or b""):
        return decode_drawing(data)
    if pair not in catalog.find(pair.entry).pairs:
        raise NotFoundError(f"the pair {pair_id!r} has just been deleted")
    raise catalog.damage(key)
