"""Which entry a project's plate is, once the project has been saved again. A plate's number says little of that."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.files import PLATE_TITLE, MeshFile
from sketchshape.api.records import Record
from sketchshape.api.results import Entry
from sketchshape.catalog.trash import recency
from sketchshape.geometry.signatures import Floats, Survey
from sketchshape.writer.drafts import measured

SAME_PIECE, EDITED = 0.02, 0.1  # between signatures, and between the logarithms of sizes
LEAST_SHARED = 0.5  # of the surface of the smaller of two plates, for them to be one

Plate = int | None


def match_plates(file: MeshFile, titles: Mapping[Plate, str], records: Iterable[Record]) -> dict[Plate, Record]:
    """Each plate's record, if it has one: by its number if that was read from this very file, or else by its shape."""
    records = sorted(records, key=recency)
    by_number = {record.entry.plate or 1: record for record in records if file.digest in _digests(record)}
    found = {plate: by_number[plate or 1] for plate in titles if (plate or 1) in by_number}
    earlier, pairs = [record for record in records if file.digest not in _digests(record)], []
    for plate, title in titles.items() if earlier else ():
        with suppress(InputError):  # adding it says why
            if plate not in found:
                entry = Entry("", title, "", file.digest, (), {}, None, None, plate=plate)
                new = measured(Record(entry, (file.name,), (), False), file)[0]
                pairs += [(_evidence(new, old), recency(old), plate, old) for old in earlier]
    for evidence, _, plate, old in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if any(evidence[:-1]) and plate not in found and old not in found.values():
            found[plate] = old
    return found


def _digests(record: Record) -> tuple[str, str]:
    return record.entry.digest, record.source_digest


def _evidence(new: Record, old: Record) -> tuple[float, ...]:
    """That two plates are one, the strongest first. The last only breaks ties."""
    names = [
        match[0].partition(": ")[2] if (match := PLATE_TITLE.search(e.name)) else "" for e in (new.entry, old.entry)
    ]
    same_name, same_number = names[0] == names[1] != "", (new.entry.plate or 1) == (old.entry.plate or 1)
    if not (old.survey and old.entry.size and new.entry.size):
        return False, 0, same_name, False, same_number
    shares = sorted([_share_found(new, old, SAME_PIECE), _share_found(old, new, SAME_PIECE)])
    is_equal = shares[0] > 0.99 and new.entry.triangles == old.entry.triangles
    is_edited = same_number and _share_found(new, old, EDITED) >= LEAST_SHARED
    shared = round(sum(shares), 2) if shares[1] >= LEAST_SHARED else 0
    return is_equal, shared, same_name, is_edited, (new.entry.size == old.entry.size) + same_number / 2


def _share_found(of: Record, within: Record, reach: float) -> float:
    """Of a plate's surface, that in pieces which another has too, wherever they lie."""
    (own, areas), (theirs, _) = _pieces(of), _pieces(within)
    found = np.array([np.abs(theirs - piece).max(axis=1).min() <= reach for piece in own])
    return float(found @ areas / areas.sum())


def _pieces(record: Record) -> tuple[Floats, Floats]:
    """Each one's signature with its true size, and its area."""
    survey = Survey.decode(record.survey)
    rows = slice(1 if len(survey.counts) > 1 else 0, None)
    sizes = survey.log_radii + np.log(max(record.entry.size or [1]))
    return np.column_stack([survey.signatures, sizes])[rows], (survey.areas * survey.counts)[rows]
