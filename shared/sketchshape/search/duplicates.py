"""Entries that are copies or variants of one part: signatures say which may be, and an alignment decides."""

import json
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.api.filters import Filter, Lookup
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import DuplicateGroup, Hit
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.layout import is_normal_form, normal_form_key
from sketchshape.geometry.formats.registry import GLTF_SUFFIXES, suffix_of
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.geometry.signatures import LENGTH, PROPORTIONS, Floats, Survey
from sketchshape.search.paints import Paints
from sketchshape.system.blas import one_blas_thread

if TYPE_CHECKING:
    from sketchshape.geometry.surfaces import Surface

# How far apart each number of two signatures may be, if they are worth aligning. Decimation spares the proportions.
REACH, SIZE_REACH = np.where(np.isin(np.arange(LENGTH), PROPORTIONS), 0.012, 0.04), 0.04
MOST_MISSES, MOST_AROUND, CACHED_SURFACES = 8, 100, 64
COPY = "may be a copy"  # among variants, only if nearer ones used up its tries

Steps = tuple[int, int]  # done, and in all


class Duplicates:
    """Says which entries of one library are copies or variants. The database remembers each alignment's verdict."""

    def __init__(self, database: CatalogDatabase) -> None:
        self.database = database
        self._surface, self._paints = lru_cache(CACHED_SURFACES)(self._read), Paints(database)

    def groups(self, selection: Filter, of: str | None = None) -> Iterator[Steps | DuplicateGroup]:
        """How far the comparing is, again and again, with the groups of copies and then of variants; or one id's."""
        files, records = defaultdict(list), self._around(of, selection) if of else self.database.records(selection)
        sizes = {record.content: record.entry.size for record in records if record.entry.size}
        # The surest lead, as a bare number, a coarse mesh or a format without paint may match two parts that differ.
        for record in sorted(
            records, key=lambda r: (r.paint == "", not r.entry.units, -(r.entry.triangles or 0), r.entry.id)
        ):
            paint = tuple(record.present_attachments.values()) if record.paint is None else record.paint
            files[record.content, record.entry.size or sizes.get(record.content), paint].append(record)
        same = {each[0].slot: sorted((r.entry.name, r.entry.id) for r in each) for each in files.values()}
        sets = yield from _cluster([each[0] for each in files.values()], LENGTH + 2, self._is_copy)
        parts = sorted(((sorted(e for r in each for e in same[r.slot]), each) for each in sets), key=lambda p: p[0])
        for members, each in parts:
            names, ids = zip(*members, strict=True)
            if len(ids) > 1 and of in (None, *ids):
                yield DuplicateGroup("shape" if len(each) > 1 else "file", ids, names)
        shown = {each[0].slot: min(members, key=lambda member: member[1] != of) for members, each in parts}
        leaders = sorted((each[0] for _, each in parts), key=lambda record: shown[record.slot][1] != of)
        for first, *others in (yield from _cluster(leaders, LENGTH, self._difference, 1 if of else None)):
            names, ids = zip(*(shown[record.slot] for record in (first, *others)), strict=True)
            if others and of in (None, ids[0]):
                yield DuplicateGroup("variant", ids, names, ("", *(self._difference(first, r) for r in others)))

    def distinct(self, hits: Sequence[Hit], most: int) -> list[Hit]:
        """The hits that are copies of no better one."""
        records, kept = self.database.load(hashed(hit.id) for hit in hits), list[Hit]()
        shown, places = list[Record](), np.empty((len(hits), LENGTH + 2))
        for hit in hits:
            if len(kept) < most and (record := records.get(hashed(hit.id))):
                places[len(shown)] = _place(record)
                gaps = np.abs(places[: len(shown)] - places[len(shown)]).max(axis=1)
                near = [other for other in shown if other.content == record.content]
                near += [shown[n] for n in np.argsort(gaps)[:MOST_MISSES] if gaps[n] <= 1]
                if not (original := next((other for other in near if self._is_copy(other, record)), None)):
                    shown, kept = [*shown, record], [*kept, hit]
                elif record.paint and not original.paint:  # or one STL would hide every colour of its part
                    shown[shown.index(original)] = record
        return kept

    def _around(self, entry_id: str, selection: Filter) -> list[Record]:
        """The entries that may be copies or variants of this one."""
        place = _place(own := self.database.catalog.find(entry_id))
        near = self.database.near(place[:LENGTH] * REACH, REACH, whole=True) if own.survey else {}
        slots = {*near, *self.database.slots(Lookup(digest=own.entry.digest))}
        found = self.database.load(slots if selection == Filter() else slots & self.database.slots(selection))
        records = sorted(found.values(), key=lambda r: (np.fmin(np.abs(_place(r) - place), 1).sum(), r.slot))
        return [record for n, record in enumerate(records) if n < MOST_AROUND or record.content == own.content]

    def _is_copy(self, first: Record, second: Record) -> bool:
        if self._paints.difference(first, second):
            return False
        sizes = {first.entry.size, second.entry.size} - {None}
        return len(sizes) < 2 if first.content == second.content else self._difference(first, second) == COPY

    def _difference(self, *pair: Record) -> str:
        """How the second differs from the first, or nothing if they are not known to be alike."""
        first, second = sorted(pair, key=lambda record: record.shape.name)
        ratio = _ratio(first, second)

        @one_blas_thread()
        def align() -> str | None:
            from sketchshape.geometry.alignment import compare

            one, other = (self._surface(normal_form_key(record.shape)) for record in (first, second))
            return json.dumps(compare(one, other, ratio or 1)) if one and other else None

        key = hashed(f"{first.shape.name}{first.survey} {second.shape.name}{second.survey} {ratio}")
        if not (likeness := json.loads(self.database.verdict(key, align) or "null")):
            return ""
        in_detail, is_mirrored, scale = likeness
        times, digits = scale if first is pair[0] else 1 / scale, 4 if abs(scale - 1) < 0.01 else 3
        size = f"{float(f'{times:.{digits}g}'):g} times the size" * (scale != 1) if ratio else "size unknown"
        differences = ["mirrored" * is_mirrored, size, "differs in detail" * in_detail]
        return ", ".join(filter(None, [*differences, "" if in_detail else self._paints.difference(*pair)])) or COPY

    def _read(self, key: str) -> "Surface | None":
        """None if it is damaged, or its entry has been removed meanwhile."""
        from sketchshape.geometry.surfaces import Surface

        data = self.database.catalog.store.get(key)
        return Surface(decode_mesh(data)) if is_normal_form(data) else None


def _ratio(first: Record, second: Record) -> float:
    """The second's longest side over the first's, or 0 if unknown. Beside a glTF file, a bare number may be metres."""
    one, other = (record.entry.straightened or record.entry.size for record in (first, second))
    ratio = max(other) / max(one) if one and other else 0
    for gltf, bare, metres in ((first, second, ratio * 1000), (second, first, ratio / 1000)):
        if suffix_of(gltf.files[0]) in GLTF_SUFFIXES and not bare.entry.units and 0.5 < metres < 2:
            return metres
    return ratio


def _place(record: Record) -> Floats:
    """Its signature, then its size on a circle that joins metres to millimetres. One is the reach; NaN is unknown."""
    if not record.survey:
        return np.full(LENGTH + 2, np.nan)
    survey, radius = Survey.decode(record.survey), np.log(1000) / (2 * np.pi)
    angle = (survey.log_radii[0] + np.log(max(record.entry.size or [np.nan]))) / radius
    return np.append(survey.signatures[0] / REACH, np.array([np.cos(angle), np.sin(angle)]) * radius / SIZE_REACH)


def _cluster(
    records: Sequence[Record], numbers: int, belongs: Callable[..., object], most: int | None = None
) -> Generator[Steps, None, list[list[Record]]]:
    """The earliest leads each group, and all are compared with it, so a series of near sizes does not chain."""
    from scipy.spatial import KDTree

    places = np.reshape([_place(record)[:numbers] for record in records], (-1, numbers))
    places = np.where(np.isnan(places), 1e6 + 2 * np.indices(places.shape)[0], places)  # the unknown are near nothing
    tree, is_free, groups = KDTree(places), np.ones(len(records), bool), []
    for leader in filter(is_free.__getitem__, range(len(records))[:most]):
        is_free[leader], group, near = False, [leader], np.array(tree.query_ball_point(places[leader], 1, np.inf))
        near = near[np.lexsort([near, np.abs(places[near] - places[leader]).sum(axis=1)])]
        for tried, other in enumerate(near[is_free[near]], start=1):
            if belongs(records[leader], records[other]):
                is_free[other] = False
                group.append(other)
            yield leader + 1, len(records)
            if tried >= MOST_MISSES + 3 * (len(group) - 1):  # each that belongs earns more tries
                break
        groups.append([records[n] for n in sorted(group)])
    return groups
