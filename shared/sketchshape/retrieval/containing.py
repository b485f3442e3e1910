"""The plates, scenes and assemblies that hold a part, by the signatures of their connected pieces."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from sketchshape.errors import InputError
from sketchshape.geometry.mesh import Size
from sketchshape.geometry.signatures import Survey, survey
from sketchshape.index.register import Register
from sketchshape.queries import GivenShape, StoredShape
from sketchshape.results import Hit
from sketchshape.retrieval.looks import USUAL_CAMERA
from sketchshape.storage.layout import Record

REACH = 0.02  # between the signatures of a part's piece and a holder's, and between the logarithms of their sizes
LEAST_FOUND = 0.9  # of the part's surface
MORE_THAN_THE_PART = 1.01  # times its area, unless it has more pieces. A copy of the part is no holder.
UNEVEN = 0.97
OTHER_SIZE = 0.7  # times the score of one that holds the shape at another size
MOST_HOLDERS = 1000  # that are looked at: those with the nearest pieces


@dataclass(frozen=True)
class Holder:
    record: Record
    score: float
    same_size: bool

    @property
    def hit(self) -> Hit:
        entry, (azimuth, elevation, roll) = self.record.entry, map(float, USUAL_CAMERA)
        labels = entry.tags, entry.metadata
        return Hit(
            entry.id,
            entry.name,
            self.score,
            azimuth,
            elevation,
            *labels,
            roll,
            self.same_size,
            entry.size,
            entry.source,
        )


def find_holders(asked: StoredShape | GivenShape, register: Register, among: Set[str] | None) -> list[Holder]:
    """Best first."""
    if isinstance(asked, GivenShape):
        part, size = Survey.decode(survey(asked.mesh).encode()), asked.size  # rounded as stored ones are
    elif (record := register.catalog.find(asked.id)).survey:
        part, size = Survey.decode(record.survey), record.entry.size
    else:
        raise InputError(f"{record.entry.name} is a photo, or its library is still being upgraded; give a mesh file")
    nearest: dict[str, float] = {}
    for signature in part.signatures[:2]:  # all of it, as a holder may have welded its pieces, and its largest piece
        nearest |= register.near(signature, REACH, whole=False)
    slots = sorted(nearest.keys() if among is None else nearest.keys() & among, key=lambda slot: (nearest[slot], slot))
    holders = (_as_holder(record, part, size) for record in register.load(slots[:MOST_HOLDERS]).values())
    return sorted(filter(None, holders), key=lambda holder: (-holder.score, holder.record.entry.id))


def _as_holder(record: Record, part: Survey, size: Size | None) -> Holder | None:
    held, found = Survey.decode(record.survey), []
    has_more_pieces = held.counts[1:].sum() > max(1, part.counts[1:].sum())
    for rows in (slice(0, 1), slice(1, None))[: len(part.counts)]:
        anchor = np.abs(held.signatures[1:] - part.signatures[rows][0]).max(axis=1)
        for piece in 1 + np.flatnonzero(anchor <= REACH):
            scale = held.log_radii[piece] - part.log_radii[rows][0]
            is_larger = held.areas[0] > MORE_THAN_THE_PART * part.areas[0] * np.exp(2 * scale)
            if (is_larger or has_more_pieces) and (share := _share_found(part, rows, held, scale)) >= LEAST_FOUND:
                growth = scale + np.log(max(record.entry.size) / max(size)) if size and record.entry.size else 0
                same_size = bool(abs(growth) <= REACH)
                score = share * (1 - 10 * anchor[piece - 1]) * (1 - abs(growth) if same_size else OTHER_SIZE)
                found.append(Holder(record, float(score), same_size))
    return max(found, key=lambda holder: holder.score, default=None)


def _share_found(part: Survey, rows: slice, held: Survey, scale: float) -> float:
    """Of the part's area: its pieces that the holder has as many of, all at one scale."""
    alike = np.abs(part.log_radii[rows, None] + scale - held.log_radii[1:]) <= REACH
    own, theirs = np.nonzero(alike)
    alike[own, theirs] = np.abs(part.signatures[rows][own] - held.signatures[1:][theirs]).max(axis=1) <= 2 * REACH
    counts, areas, there = part.counts[rows], part.areas[rows], alike @ held.counts[1:]
    # Fourteen pins may be those of two headers of eight, so whole sets count for a little more.
    found = np.minimum(there, counts) * np.where(there % counts, UNEVEN, 1)
    return float(found @ areas / (counts @ areas))
