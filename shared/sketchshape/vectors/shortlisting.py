"""The one rule by which a drawing's candidates are chosen, in an embedded library and a served one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.vectors import codes
from sketchshape.vectors.codes import Floats, Words

SPARE_ENTRIES, SPARE_VIEWS = 6, 6  # times the wanted entries, and views of each, that are compared by whole codes
SPARE_SHARE = 0.008  # of a large library, in which more entries are within the signs' error of the best
ROUGH_SHARES = 0.15, 0.3, 0.6, 1  # of look, in the blends that are tried before its true share is known
BY_BLEND = 2  # for each entry that is wanted by look alone
SLOPE = 0.8 * np.pi / codes.BITS  # of a cosine near 0.6, for each sign that differs

Places = NDArray[np.integer]


@dataclass(frozen=True)
class ViewQuery:
    """Vectors, and the pairs of one of them and one of an entry's views that count."""

    vectors: Floats  # (N, view_size)
    vector: Places  # (pairs,)
    view: Places  # (pairs,)
    handicap: Floats  # (pairs,): taken off the pair's cosine


@dataclass(frozen=True)
class Wanted:
    """The nearest by kind, the nearest by look, and the best in their blend."""

    semantic: Floats
    by_kind: int
    views: Sequence[ViewQuery]  # one for each sketch
    by_look: int
    look_share: Callable[[Floats, Floats], float]  # given the likeliest entries' scores by kind and by look


def shortlist(wanted: Wanted, lines: Places, kinds: Floats, signs: Words, rests: Words) -> Places:
    """Of some lines of the codes, given those lines' scores by kind. All are compared by signs, and few by more.

    Among thousands of one kind, the best blend is often the best neither by kind nor by look.
    """
    if not len(lines):
        return lines
    coded = [(query, codes.encode(query.vectors)[0][query.vector]) for query in wanted.views]

    def rough(query: ViewQuery, its: Words) -> Floats:
        behind = np.rint(query.handicap / SLOPE).astype(int)
        return codes.COSINES[codes.least_distances(signs, lines, query.view, its, behind)]

    def finer(query: ViewQuery, its: Words, some: Places) -> Floats:
        nearness = codes.COSINES[codes.distances(signs[some], query.view, its)] - query.handicap
        pairs = np.argsort(-nearness, axis=1)[:, :SPARE_VIEWS]
        views = some[:, None], query.view[pairs]
        alike = codes.cosines(signs[views], rests[views], query.vectors, query.vector[pairs])
        return (alike - query.handicap[pairs]).max(axis=1)

    spare = max(SPARE_ENTRIES * wanted.by_look, int(SPARE_SHARE * len(lines)))
    likely = best_blends(kinds, np.mean([rough(*each) for each in coded], axis=0), ROUGH_SHARES, spare)
    looks = np.mean([finer(*each, lines[likely]) for each in coded], axis=0)
    by_blend = best_blends(kinds[likely], looks, [wanted.look_share(kinds[likely], looks)], BY_BLEND * wanted.by_look)
    return lines[np.union1d(best(kinds, wanted.by_kind), likely[np.union1d(best(looks, wanted.by_look), by_blend)])]


def best(scores: NDArray[Any], count: int) -> Places:
    """Best first. Ties go to the lower place, so that a shorter list starts as a longer one does."""
    places = np.arange(len(scores))
    if len(scores) > count:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def best_blends(kinds: NDArray[Any], looks: NDArray[Any], shares: Iterable[float], count: int) -> Places:
    """In order of place: the best for each of these shares of look."""
    return np.unique(np.concatenate([best(kinds + share * (looks - kinds), count) for share in shares]))
