"""Searching: shortlist by each channel, rank and, in refined mode, look again from predicted cameras."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.options import KIND, LOOK, Match
from sketchshape.api.queries import Query
from sketchshape.api.results import Entry, Hit
from sketchshape.api.shapes import PhotoShape
from sketchshape.channels.poses import compare, usual_view, view_queries
from sketchshape.channels.probe import Probe
from sketchshape.channels.registry import Channels
from sketchshape.search.finder import Finder
from sketchshape.search.refining import refine
from sketchshape.search.scoring import (
    as_its_peers,
    blended_scores,
    category_scores,
    good_matches,
    look_of_rivals,
    share_of_look,
    usable_match,
    with_further,
)
from sketchshape.search.steering import own_share, steered, steered_kind
from sketchshape.stages.interfaces import Floats
from sketchshape.system.blas import one_blas_thread
from sketchshape.vectors.rows import Neighbour, Row
from sketchshape.vectors.shortlisting import Wanted

BY_WISH = 50  # candidates that each further channel finds


@dataclass(frozen=True)
class Ranking:
    entries: list[Neighbour]  # best first
    scores: Floats
    look_share: float  # of the shortlist's scores
    shortlisted: int  # the others follow in the index's order
    rivals: float | None = None  # how alike the runners-up look


@one_blas_thread()
def search(channels: Channels, finder: Finder, probe: Probe, query: Query) -> list[Hit]:
    """Nothing but the last cut depends on `top_k`, so the best k hits are the first k of any more."""
    pipeline, config, refined = channels.pipeline, channels.pipeline.model.config, 0
    if query.mode == "refined" and probe.source == "sketch":
        if not config.has_viewer:
            raise InputError(
                f"refined mode needs a viewpoint predictor, which this library's model ({config.name}) lacks; "
                "search in fast mode, or reindex with the default model"
            )
        refined = config.search.refinement.count
    count, match = max(query.top_k, refined), usable_match(query.match, probe, config)
    ranking = _rank(probe, channels, finder, match, count)
    found, scores = _load_best(finder, ranking, count)
    if not (ranked := [row for row, _ in found]):
        return []
    looks = None if probe.views is None else compare(probe, ranked, config)
    good = good_matches(probe, ranked, looks.scores if looks else None, ranking.rivals, config)
    good = [
        any(channels[name].vouches(probe, row) for name in probe.wishes) or its
        for row, its in zip(ranked, good, strict=True)
    ]
    cameras = looks.cameras if looks else config.angles("lines")[[usual_view(config)] * len(ranked)]
    order = np.arange(len(ranked))
    if looks and (refined := min(refined, len(ranked), ranking.shortlisted)):
        # These all get as many new views, and change places only among themselves, so the views favour none.
        (again, change), last = refine(pipeline, probe, ranked[:refined]), scores[refined - 1]
        if match == "category":
            weights = config.search.refinement
            scores[:refined] += weights.semantic_weight * change + weights.view_weight * again.scores
        else:
            scores[:refined] += own_share(probe) * ranking.look_share * (again.scores - looks.scores[:refined])
        order[:refined], cameras[:refined] = np.argsort(-scores[:refined], kind="stable"), again.cameras
        if config.has_patches:
            scores[:refined] = scores[:refined].clip(min=last)  # so that later hits keep theirs
    falling = np.minimum.accumulate(scores[order]).tolist()  # each step has its own scale, and a score never rises
    shown = zip(order[: query.top_k], falling, strict=False)
    return [_hit(ranked[place], found[place][1], score, cameras[place].tolist(), good[place]) for place, score in shown]


def _hit(row: Row, entry: Entry, score: float, camera: list[float], good: bool | None) -> Hit:
    return Hit.of(entry, score, [None] * 3 if isinstance(row.shape, PhotoShape) else camera, good)


def _rank(probe: Probe, channels: Channels, finder: Finder, match: Match, count: int) -> Ranking:
    """The shortlist by its scores, and then as many others as `count` needs."""
    config = channels.pipeline.model.config
    settings, by_kind = config.search, match == "category"
    wanted = settings.shortlist if by_kind else min(settings.shortlist, settings.blend.shortlist)
    semantic, rivals = steered_kind(probe), None
    if not by_kind and settings.shortlist_by_view:
        views, judge = view_queries(probe, config), partial(share_of_look, probe, match, settings)
        found = finder.shortlist(Wanted(semantic, wanted, views, settings.shortlist_by_view, judge))
    else:
        found = finder.nearest(KIND, semantic, wanted)
    found += [each for name, wish in probe.wishes.items() for each in finder.nearest(name, wish, BY_WISH)]
    seen = {neighbour.id: neighbour for neighbour in found}

    def can_rank(neighbour: Neighbour) -> bool:
        return not by_kind or bool(neighbour.semantic.any())

    shortlist = [seen[each] for each in sorted(seen) if can_rank(seen[each])]  # so that ties fall alike in every index
    if probe.wishes or not by_kind:
        candidates = finder.index.load(shortlist)
        shortlist = [seen[candidate.id] for candidate in candidates]
    if not shortlist:
        return Ranking([], np.zeros(0), 0, 0)
    vectors = np.stack([neighbour.semantic for neighbour in shortlist])
    if by_kind:
        scores, share = category_scores(replace(probe, semantic=semantic), vectors, settings), 0.0
    else:
        kinds, looks = (channels[name].scores(probe, candidates) for name in (KIND, LOOK))
        scores, share = blended_scores(probe, vectors, kinds, looks, match, settings)
        scores, rivals = steered(scores, probe, candidates), look_of_rivals(looks)
    if probe.wishes:
        further = (channels[name] for name in probe.wishes)
        more = [as_its_peers(each.scores(probe, candidates), scores, each.handicap(probe)) for each in further]
        scores = with_further(scores, np.sum(more, axis=0))
    order, rest = np.argsort(-scores, kind="stable"), []
    if count > len(seen) >= wanted:
        rest = [each for each in finder.nearest(KIND, semantic, count, True) if each.id not in seen and can_rank(each)]
    scores = np.array([*scores[order], *(semantic @ neighbour.semantic for neighbour in rest)])
    return Ranking([*(shortlist[place] for place in order), *rest], scores, share, len(shortlist), rivals)


def _load_best(finder: Finder, ranking: Ranking, count: int) -> tuple[list[tuple[Row, Entry]], Floats]:
    """The next in rank takes the place of an entry that was removed under this search."""
    found: dict[str, tuple[Row, Entry]] = {}
    tried = 0
    while wanted := ranking.entries[tried : tried + count - len(found)]:
        found |= {row.id: (row, entry) for row, entry in finder.load(wanted)}
        tried += len(wanted)
    places = [place for place, neighbour in enumerate(ranking.entries) if neighbour.id in found]
    return list(found.values()), ranking.scores[places]
