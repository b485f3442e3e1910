"""Searching: shortlist, re-rank and, in refined mode, look again from predicted cameras."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sketchshape.errors import InputError
from sketchshape.models.config import ModelConfig, SearchConfig
from sketchshape.queries import Query
from sketchshape.results import Hit
from sketchshape.retrieval.blas import OneBlasThread
from sketchshape.retrieval.probes import Probe
from sketchshape.retrieval.reranking import diffuse, expand_query, unit
from sketchshape.retrieval.stages import Floats, Pipeline, ShapeEmbeddings
from sketchshape.storage.layout import mesh_key, names_photo
from sketchshape.storage.rows import Candidate, Lead

USUAL_CAMERA = (30, 20)  # near which hits are shown if the query has no camera of its own
WORDS_SHARE = 0.3  # of an instance score

one_blas_thread = OneBlasThread()


class Finder(Protocol):
    def nearest(self, vector: Floats, count: int, exact: bool) -> list[Lead]:
        """The entries nearest to a semantic vector, nearest first. If not exact, it may miss a few."""

    def load(self, leads: Sequence[Lead]) -> list[Candidate]:
        """In the same order, without the entries that were removed meanwhile."""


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
    ranked, scores = _load_best(finder, *_rank(probe, finder, query, count, config.search), count)
    if not ranked:
        return []
    cameras = _matching_cameras(probe, ranked, config)
    if best := ranked[:refined]:
        better, cameras[:refined] = _refine(pipeline, probe, best, scores[:refined], query)
        order = np.argsort(-better, kind="stable")
        ranked[:refined] = [best[place] for place in order]
        scores[:refined], cameras[:refined] = better[order], cameras[order]
    scores = np.minimum.accumulate(scores)  # each step has its own scale, and a score never rises
    return [_hit(*each) for each in zip(ranked, scores.tolist(), cameras.tolist(), strict=True)][: query.top_k]


def _hit(found: Candidate, score: float, camera: list[float]) -> Hit:
    azimuth, elevation = (None, None) if names_photo(found.shape) else camera
    return Hit(found.id, found.name, score, azimuth, elevation, found.tags, dict(found.metadata))


def likeness(view: Floats, candidates: Sequence[Candidate]) -> Floats:
    """A view's similarity to each fixed line view, (candidates, views)."""
    return np.stack([c.features.view_specific @ view for c in candidates])


def look_again(pipeline: Pipeline, sketch: Probe, candidates: Sequence[Candidate]) -> tuple[Floats, ShapeEmbeddings]:
    """The Dynamic Viewer: cameras (candidates, N_v, 2) for this sketch, and the embeddings of their views."""
    assert sketch.descriptor is not None and sketch.views is not None
    surfaces = np.stack([candidate.features.surface for candidate in candidates])
    cameras = pipeline.predictor.predict(sketch.descriptor, surfaces, likeness(sketch.views[0], candidates))
    size = pipeline.model.config.backbone.side("lines")
    views = [
        pipeline.renderer.render(mesh_key(candidate.shape), angles, "lines", size)
        for candidate, angles in zip(candidates, cameras, strict=True)
    ]
    return cameras, pipeline.embedder.embed(np.stack(views), None)


def _matching_cameras(probe: Probe, ranked: Sequence[Candidate], config: ModelConfig) -> Floats:
    angles = config.angles("lines")
    usual = np.abs(angles - USUAL_CAMERA).sum(axis=1).argmin()
    if probe.views is None:
        return angles[[usual] * len(ranked)]
    return angles[likeness(probe.views[usual if probe.is_shape else 0], ranked).argmax(axis=1)]


def _rank(probe: Probe, finder: Finder, query: Query, count: int, config: SearchConfig) -> tuple[list[Lead], Floats]:
    # In the order of their ids, so that ties fall the same way in every index.
    shortlist = sorted(finder.nearest(probe.semantic, config.shortlist, False), key=lambda lead: lead.id)
    seen = {lead.id for lead in shortlist}
    if query.match == "instance" and probe.views is not None:
        loaded = {candidate.id: candidate for candidate in finder.load(shortlist)}
        if not (shortlist := [lead for lead in shortlist if lead.id in loaded]):
            return [], np.zeros(0)
        candidates = list(loaded.values())
        scores = _instance_scores(probe, candidates, np.stack([c.features.view_specific for c in candidates]), config)
    elif shortlist:
        scores = _category_scores(probe, np.stack([lead.semantic for lead in shortlist]), config)
    else:
        return [], np.zeros(0)
    order, rest = np.argsort(-scores, kind="stable"), []
    if count > len(seen) == config.shortlist:
        rest = [lead for lead in finder.nearest(probe.semantic, count, True) if lead.id not in seen]
    ranked = [*(shortlist[place] for place in order), *rest]
    return ranked, np.array([*scores[order], *(probe.semantic @ lead.semantic for lead in rest)])


def _load_best(finder: Finder, ranked: Sequence[Lead], scores: Floats, count: int) -> tuple[list[Candidate], Floats]:
    """The next in rank takes the place of an entry that was removed under this search."""
    found: dict[str, Candidate] = {}
    tried = 0
    while wanted := ranked[tried : tried + count - len(found)]:
        found |= {candidate.id: candidate for candidate in finder.load(wanted)}
        tried += len(wanted)
    return list(found.values()), scores[[place for place, lead in enumerate(ranked) if lead.id in found]]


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
    cameras = cameras[np.arange(len(best)), (views @ sketch.views[0]).argmax(axis=1)]
    alike = _instance_scores(sketch, best, views, config.search)
    if query.match == "instance":
        return alike, cameras
    weights = config.search.refinement
    change = (seen.semantic - [c.features.semantic for c in best]) @ sketch.semantic
    return scores + weights.semantic_weight * change + weights.view_weight * alike, cameras
