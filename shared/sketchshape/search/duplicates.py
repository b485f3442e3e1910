"""Entries that are the same file, or the same shape: signatures say which may be, and an alignment decides."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.api.filters import Filter, Lookup
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import DuplicateGroup, Hit
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.layout import is_normal_form, normal_form_key
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.geometry.signatures import LENGTH, PROPORTIONS, Floats, Survey
from sketchshape.system.blas import one_blas_thread

if TYPE_CHECKING:
    from sketchshape.geometry.alignment import Surface

# How far apart each number of two signatures may be, if they are worth aligning. Decimation spares the proportions.
REACH = np.where(np.isin(np.arange(LENGTH), PROPORTIONS), 0.012, 0.04)
CLOSE = 0.4  # of that, if they have equally many triangles, as tessellation then explains no gap
NEAREST = 4  # that each is aligned with, at most
MOST_AROUND, CACHED_SURFACES = 100, 64

Steps = tuple[int, int]  # done, and in all


class Twins:
    """Says which entries of one library are the same. The database remembers each alignment's verdict."""

    def __init__(self, database: CatalogDatabase) -> None:
        self.database = database
        self._surface = lru_cache(CACHED_SURFACES)(self._sample)

    def groups(self, selection: Filter, of: str | None = None) -> Iterator[Steps | DuplicateGroup]:
        """How far the comparing is, again and again, and then the groups, or that of one id. None share an entry."""
        copies, records = defaultdict(list), self._around(of, selection) if of else self.database.records(selection)
        for record in sorted(records, key=lambda each: (each.entry.name, each.entry.id)):
            copies[record.content].append(record)
        files = list(copies.values())
        groups = [[same] for same in files if not same[0].survey]
        surveyed = [same for same in files if same[0].survey]
        clusters = yield from self._cluster([same[0] for same in surveyed])
        groups += [[surveyed[number] for number in cluster] for cluster in clusters]
        found = []
        for group in groups:
            members = sorted((record.entry.name, record.entry.id) for same in group for record in same)
            if len(members) > 1 and of in (None, *(entry_id for _, entry_id in members)):
                names, ids = zip(*members, strict=True)
                found.append(DuplicateGroup("shape" if len(group) > 1 else "file", ids, names))
        yield from sorted(found, key=lambda group: (group.names, group.ids))

    def distinct(self, hits: Sequence[Hit], most: int) -> list[Hit]:
        """The hits that are the same as no better one."""
        records, kept = self.database.load(hashed(hit.id) for hit in hits), list[Hit]()
        contents, shown, signatures = set(), list[Record](), list[Floats]()
        for hit in hits:
            if (record := records.get(hashed(hit.id))) is None or record.content in contents:
                continue
            contents.add(record.content)
            if record.survey:
                signature = _signature(record)
                distances = np.abs(np.reshape(signatures, (-1, len(signature))) - signature).max(axis=1)
                if any(self._same(shown[n], record) for n in np.argsort(distances)[:NEAREST]):
                    continue
                shown.append(record)
                signatures.append(signature)
            kept.append(hit)
            if len(kept) == most:
                break
        return kept

    def _around(self, entry_id: str, selection: Filter) -> list[Record]:
        """The entries that may be the same as this one."""
        record, near = self.database.catalog.find(entry_id), {}
        if record.survey:
            near = self.database.near(_signature(record) * REACH, REACH, whole=True)
        slots = {
            *sorted(near, key=near.__getitem__)[:MOST_AROUND],
            *self.database.slots(Lookup(digest=record.entry.digest)),
        }
        return list(
            self.database.load(slots if selection == Filter() else slots & self.database.slots(selection)).values()
        )

    def _cluster(self, records: Sequence[Record]) -> Generator[Steps, None, list[list[int]]]:
        """Each group has a leader, and only leaders are compared, so a series of near sizes does not chain into one."""
        signatures, leader_of = np.array([_signature(record) for record in records]), list(range(len(records)))
        members, before = {number: [number] for number in leader_of}, 0
        while len(members) not in (0, before):
            before, pairs = len(members), _near_pairs(signatures, list(members))
            for done, pair in enumerate(pairs, start=1):
                first, second = sorted((leader_of[n] for n in pair), key=lambda n: (-len(members[n]), n))
                if first != second and self._same(records[first], records[second]):
                    for number in members[second]:
                        leader_of[number] = first
                    members[first] += members.pop(second)
                yield done, len(pairs)
        return list(members.values())

    def _same(self, *pair: Record) -> bool:
        first, second = sorted(pair, key=lambda record: record.shape.name)
        reach = CLOSE if first.entry.triangles == second.entry.triangles else 1
        if np.abs(_signature(first) - _signature(second)).max() > reach:
            return False

        @one_blas_thread()
        def align() -> bool:
            from sketchshape.geometry.alignment import same_shape

            surfaces = [self._surface(normal_form_key(record.shape)) for record in (first, second)]
            return bool(surfaces[0] and surfaces[1] and same_shape(surfaces[0], surfaces[1]))

        return self.database.verdict(hashed(first.shape.name + first.survey + second.shape.name + second.survey), align)

    def _sample(self, key: str) -> "Surface | None":
        """None if it is damaged, or its entry has been removed meanwhile."""
        from sketchshape.geometry.alignment import Surface

        data = self.database.catalog.store.get(key)
        return Surface(decode_mesh(data)) if is_normal_form(data) else None


def _signature(record: Record) -> Floats:
    """In which a distance of one is the reach."""
    return Survey.decode(record.survey).signatures[0] / REACH


def _near_pairs(signatures: Floats, among: list[int]) -> list[tuple[int, int]]:
    """Each with its few nearest, the closest pairs first."""
    from scipy.spatial import KDTree

    points, numbers = signatures[among], np.array(among)
    gaps, others = KDTree(points).query(points, NEAREST + 1, p=np.inf, distance_upper_bound=1)
    rows, columns = np.nonzero(np.isfinite(gaps))
    pairs = np.sort([numbers[rows], numbers[others[rows, columns]]], axis=0).T[np.argsort(gaps[rows, columns])]
    return list(dict.fromkeys((first, second) for first, second in pairs.tolist() if first != second))
