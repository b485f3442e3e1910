"""The plates, scenes and assemblies that hold a part, by the signatures of their connected pieces."""

from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.queries import GivenShape, StoredShape
from sketchshape.api.records import Record
from sketchshape.api.results import Hit
from sketchshape.api.shapes import Size
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.channels.poses import USUAL_CAMERA
from sketchshape.geometry.signatures import Survey, survey

REACH = 0.02  # between the signatures of a part's piece and a container's, and between the logarithms of their sizes
LEAST_FOUND = 0.9  # of the part's surface
MORE_THAN_THE_PART = 1.01  # times its area, unless it has more pieces. A copy of the part is no container.
UNEVEN = 0.97
OTHER_SIZE = 0.7  # times the score of one that holds the shape at another size
MOST_CONTAINERS = 1000  # that are looked at: those with the nearest pieces


@dataclass(frozen=True)
class Container:
    record: Record
    score: float
    scale: float | None  # at which it holds the part, if that is another than its own

    @property
    def hit(self) -> Hit:
        hit = Hit.of(self.record.entry, self.score, list(map(float, USUAL_CAMERA)), self.scale is None)
        return replace(hit, scale=self.scale)


def find_containers(
    asked: StoredShape | GivenShape, database: CatalogDatabase, among: Set[str] | None
) -> list[Container]:
    """Best first."""
    if isinstance(asked, GivenShape):
        part, size = Survey.decode(survey(asked.mesh).encode()), asked.size  # rounded as stored ones are
    elif (record := database.catalog.find(asked.id)).survey:
        part, size = Survey.decode(record.survey), record.entry.size
    else:
        raise InputError(f"{record.entry.name} is a photo, or its library is still being upgraded; give a mesh file")
    nearest: dict[str, float] = {}
    for signature in part.signatures[:2]:  # all of it, as a container may have welded its pieces, and its largest piece
        nearest |= database.near(signature, REACH, whole=False)
    slots = sorted(nearest.keys() if among is None else nearest.keys() & among, key=lambda slot: (nearest[slot], slot))
    containers = (_as_container(record, part, size) for record in database.load(slots[:MOST_CONTAINERS]).values())
    return sorted(filter(None, containers), key=lambda container: (-container.score, container.record.entry.id))


def _as_container(record: Record, part: Survey, size: Size | None) -> Container | None:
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
                found.append(Container(record, float(score), None if same_size else float(f"{np.exp(growth):.3g}")))
    return max(found, key=lambda container: container.score, default=None)


def _share_found(part: Survey, rows: slice, held: Survey, scale: float) -> float:
    """Of the part's area: its pieces that the container has as many of, all at one scale."""
    alike = np.abs(part.log_radii[rows, None] + scale - held.log_radii[1:]) <= REACH
    own, theirs = np.nonzero(alike)
    alike[own, theirs] = np.abs(part.signatures[rows][own] - held.signatures[1:][theirs]).max(axis=1) <= 2 * REACH
    counts, areas, there = part.counts[rows], part.areas[rows], alike @ held.counts[1:]
    # Fourteen pins may be those of two headers of eight, so whole sets count for a little more.
    found = np.minimum(there, counts) * np.where(there % counts, UNEVEN, 1)
    return float(found @ areas / (counts @ areas))
