"""Searching: shortlist, re-rank and, in refined mode, look again from predicted cameras."""

from collections.abc import Sequence

import numpy as np

from sketchshape.errors import InputError
from sketchshape.index.rows import Candidate, Neighbour
from sketchshape.models.config import ModelConfig, SearchConfig
from sketchshape.queries import Query
from sketchshape.results import Hit
from sketchshape.retrieval.blas import OneBlasThread
from sketchshape.retrieval.finder import Finder
from sketchshape.retrieval.probes import Probe
from sketchshape.retrieval.reranking import diffuse, expand_query, unit
from sketchshape.stages.interfaces import Floats, Pipeline, ShapeEmbeddings
from sketchshape.storage.layout import normal_form_key
from sketchshape.storage.shapes import PhotoShape

USUAL_CAMERA = (30, 20)  # near which hits are shown if the query has no camera of its own
WORDS_SHARE = 0.3  # of an instance score

one_blas_thread = OneBlasThread()


@one_blas_thread()
def search(pipeline: Pipeline, finder: Finder, probe: Probe, query: Query) -> list[Hit]:
    """Nothing but the last cut depends on `top_k`, so the best k hits are the first k of any more."""
    config, refined = pipeline.model.config, 0
    if query.mode == "refined" and probe.descriptor is not None:
        if not config.viewer:
            raise InputError(
                f"refined mode needs a viewpoint predictor, which this library's model ({config.name}) lacks; "
                "search in fast mode, or reindex with the default model"
            )
        refined = config.search.refinement.count
    count = max(query.top_k, refined)
    neighbours, scores = _rank(probe, finder, query, count, config.search)
    ranked, scores = _load_best(finder, neighbours, scores, count)
    if not ranked:
        return []
    cameras = _matching_cameras(probe, ranked, config)
    if best := ranked[:refined]:
        new_scores, new_cameras = _refine(pipeline, probe, best, scores[:refined], query)
        order = np.argsort(-new_scores, kind="stable")
        ranked[:refined] = [best[place] for place in order]
        scores[:refined], cameras[:refined] = new_scores[order], new_cameras[order]
    scores = np.minimum.accumulate(scores)  # each step has its own scale, and a score never rises
    hits = list(map(_hit, ranked, scores.tolist(), cameras.tolist()))
    return hits[: query.top_k]


def _hit(found: Candidate, score: float, camera: list[float]) -> Hit:
    azimuth, elevation = (None, None) if isinstance(found.shape, PhotoShape) else camera
    return Hit(found.id, found.name, score, azimuth, elevation, found.tags, dict(found.metadata))


def likeness(view: Floats, candidates: Sequence[Candidate]) -> Floats:
    """A view's similarity to each fixed line view, (candidates, views)."""
    return np.stack([c.features.view_specific @ view for c in candidates])


def look_again(pipeline: Pipeline, sketch: Probe, candidates: Sequence[Candidate]) -> tuple[Floats, ShapeEmbeddings]:
    """The Dynamic Viewer: cameras (candidates, N_v, 2) for this sketch, and the embeddings of their views."""
    assert sketch.descriptor is not None and sketch.views is not None
    surfaces = np.stack([candidate.features.surface for candidate in candidates])
    cameras = pipeline.predictor.predict(sketch.descriptor, surfaces, likeness(sketch.views[0], candidates))
    size = pipeline.model.config.side("lines")
    views = [
        pipeline.renderer.render(normal_form_key(candidate.shape), angles, "lines", size)
        for candidate, angles in zip(candidates, cameras, strict=True)
    ]
    return cameras, pipeline.embedder.embed(np.stack(views), None)


def _matching_cameras(probe: Probe, ranked: Sequence[Candidate], config: ModelConfig) -> Floats:
    angles = config.angles("lines")
    usual = np.abs(angles - USUAL_CAMERA).sum(axis=1).argmin()
    if probe.views is None:
        return angles[[usual] * len(ranked)]
    view = probe.views[usual if probe.is_shape else 0]
    return angles[likeness(view, ranked).argmax(axis=1)]


def _rank(
    probe: Probe, finder: Finder, query: Query, count: int, config: SearchConfig
) -> tuple[list[Neighbour], Floats]:
    """The shortlist by its scores, and then as many others as `count` needs, in the index's order."""
    by_kind = finder.nearest(probe.semantic, config.shortlist, False)
    views = probe.views if query.match == "instance" else None
    by_view = []
    if views is not None and config.shortlist_by_view:
        by_view = finder.nearest_by_view(views, config.shortlist_by_view)
    seen = {neighbour.id: neighbour for neighbour in (*by_kind, *by_view)}
    shortlist = [seen[entry_id] for entry_id in sorted(seen)]  # so that ties fall the same way in every index
    if views is not None:
        candidates = finder.load(shortlist)
        shortlist = [seen[candidate.id] for candidate in candidates]
    if not shortlist:
        return [], np.zeros(0)
    if views is not None:
        scores = _instance_scores(probe, candidates, np.stack([c.features.view_specific for c in candidates]), config)
    else:
        scores = _category_scores(probe, np.stack([neighbour.semantic for neighbour in shortlist]), config)
    order, rest = np.argsort(-scores, kind="stable"), []
    if count > len(seen) and len(by_kind) == config.shortlist:
        rest = [neighbour for neighbour in finder.nearest(probe.semantic, count, True) if neighbour.id not in seen]
    ranked = [*(shortlist[place] for place in order), *rest]
    return ranked, np.array([*scores[order], *(probe.semantic @ neighbour.semantic for neighbour in rest)])


def _load_best(
    finder: Finder, ranked: Sequence[Neighbour], scores: Floats, count: int
) -> tuple[list[Candidate], Floats]:
    """The next in rank takes the place of an entry that was removed under this search."""
    found: dict[str, Candidate] = {}
    tried = 0
    while wanted := ranked[tried : tried + count - len(found)]:
        found |= {candidate.id: candidate for candidate in finder.load(wanted)}
        tried += len(wanted)
    places = [place for place, neighbour in enumerate(ranked) if neighbour.id in found]
    return list(found.values()), scores[places]


def _category_scores(probe: Probe, vectors: Floats, config: SearchConfig) -> Floats:
    query = probe.semantic
    if probe.is_shape:  # re-ranking could put a typical shape before a duplicate
        return vectors @ query
    if config.expansion_neighbours:
        query = expand_query(query, vectors, config.expansion_neighbours, config.expansion_alpha)
    similarity = vectors @ query
    if not config.diffusion or (best := similarity.max()) <= 0:
        return similarity
    spread = diffuse(similarity, vectors, **config.diffusion.model_dump(exclude={"share"}))
    # Scaled so that a score still says how like the query the best hits are.
    return similarity + config.diffusion.share * (best * spread / spread.max() - similarity)


def _instance_scores(probe: Probe, candidates: Sequence[Candidate], views: Floats, config: SearchConfig) -> Floats:
    """Each of the probe's views takes its best among a candidate's, so it does not matter which way a shape faces."""
    assert probe.views is not None
    if config.instance_pooling == "max":
        scores = unit(views.max(axis=1)) @ unit(probe.views.max(axis=0))
    else:
        scores = (views @ probe.views.T).max(axis=1).mean(axis=1)
    if probe.words is None:
        return scores
    return scores + WORDS_SHARE * (np.stack([c.features.semantic for c in candidates]) @ probe.words - scores)


def _refine(
    pipeline: Pipeline, sketch: Probe, best: Sequence[Candidate], scores: Floats, query: Query
) -> tuple[Floats, Floats]:
    """New scores, and the best of each shape's fixed and predicted cameras."""
    assert sketch.views is not None
    config = pipeline.model.config
    predicted, seen = look_again(pipeline, sketch, best)
    views = np.concatenate([[c.features.view_specific for c in best], seen.view_specific], axis=1)
    cameras = np.concatenate([[config.angles("lines")] * len(best), predicted], axis=1)
    most_alike = (views @ sketch.views[0]).argmax(axis=1)
    cameras = cameras[np.arange(len(best)), most_alike]
    alike = _instance_scores(sketch, best, views, config.search)
    if query.match == "instance":
        return alike, cameras
    weights = config.search.refinement
    change = (seen.semantic - [c.features.semantic for c in best]) @ sketch.semantic
    return scores + weights.semantic_weight * change + weights.view_weight * alike, cameras
