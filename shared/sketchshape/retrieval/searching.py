"""Searching: encode, shortlist, re-rank and, in refined mode, look again from predicted cameras."""

from collections.abc import Callable, Sequence

import numpy as np

from sketchshape.errors import InputError
from sketchshape.models.config import SearchConfig
from sketchshape.queries import Query
from sketchshape.results import Hit
from sketchshape.retrieval.reranking import diffuse, expand_query, unit
from sketchshape.retrieval.stages import Floats, Pipeline, ShapeEmbeddings, SketchEmbeddings
from sketchshape.storage.index import Candidate
from sketchshape.storage.layout import mesh_key

# The entries nearest to a semantic vector, nearest first, up to a count.
Nearest = Callable[[Floats, int], list[Candidate]]


def search(pipeline: Pipeline, nearest: Nearest, query: Query) -> list[Hit]:
    """Nothing but the last cut depends on `top_k`, so the best k hits are the first k of any more."""
    config = pipeline.model.config
    if query.mode == "refined" and not config.viewer:
        raise InputError(
            f"refined mode needs a viewpoint predictor, which this library's model ({config.name}) lacks; "
            "search in fast mode, or reindex with the default model"
        )
    sketch = pipeline.encoder.encode(query.picture[None])
    refined = config.search.refinement.count if query.mode == "refined" else 0
    ranked, scores = _rank(sketch, nearest, query, max(query.top_k, refined), config.search)
    if not ranked:
        return []
    cameras = config.angles("lines")[likeness(sketch, ranked).argmax(axis=1)]
    if best := ranked[:refined]:
        better, cameras[:refined] = _refine(pipeline, sketch, best, scores[:refined], query)
        order = np.argsort(-better, kind="stable")
        ranked[:refined] = [best[place] for place in order]
        scores[:refined], cameras[:refined] = better[order], cameras[order]
    scores = np.minimum.accumulate(scores)  # each step has its own scale, and a score never rises
    return [
        Hit(c.id, c.name, score, azimuth, elevation, c.tags, dict(c.metadata))
        for c, score, (azimuth, elevation) in zip(ranked, scores.tolist(), cameras.tolist(), strict=True)
    ][: query.top_k]


def likeness(sketch: SketchEmbeddings, candidates: Sequence[Candidate]) -> Floats:
    """The sketch's similarity to each fixed line view, (candidates, views)."""
    return np.stack([c.features.view_specific @ sketch.view_specific[0] for c in candidates])


def look_again(
    pipeline: Pipeline, sketch: SketchEmbeddings, candidates: Sequence[Candidate]
) -> tuple[Floats, ShapeEmbeddings]:
    """The Dynamic Viewer: cameras (candidates, N_v, 2) for this sketch, and the embeddings of their views."""
    surfaces = np.stack([candidate.features.surface for candidate in candidates])
    cameras = pipeline.predictor.predict(sketch.descriptor[0], surfaces, likeness(sketch, candidates))
    size = pipeline.model.config.backbone.side("lines")
    views = [
        pipeline.renderer.render(mesh_key(candidate.shape), angles, "lines", size)
        for candidate, angles in zip(candidates, cameras, strict=True)
    ]
    return cameras, pipeline.embedder.embed(np.stack(views), None)


def _rank(
    sketch: SketchEmbeddings, nearest: Nearest, query: Query, count: int, config: SearchConfig
) -> tuple[list[Candidate], Floats]:
    semantic = sketch.semantic[0]
    # In the order of their ids, so that ties fall the same way in every index.
    shortlist = sorted(nearest(semantic, config.shortlist), key=lambda candidate: candidate.id)
    if not shortlist:
        return [], np.zeros(0)
    if query.match == "category":
        scores = _category_scores(semantic, np.stack([c.features.semantic for c in shortlist]), config)
    else:
        scores = _instance_scores(sketch, np.stack([c.features.view_specific for c in shortlist]), config)
    order = np.argsort(-scores, kind="stable")[:count]
    rest = []
    if count > len(shortlist) == config.shortlist:
        seen = {candidate.id for candidate in shortlist}
        rest = [c for c in nearest(semantic, count) if c.id not in seen][: count - len(order)]
    ranked = [*(shortlist[place] for place in order), *rest]
    return ranked, np.array([*scores[order], *(semantic @ c.features.semantic for c in rest)])


def _category_scores(query: Floats, vectors: Floats, config: SearchConfig) -> Floats:
    if config.expansion_neighbours:
        query = expand_query(query, vectors, config.expansion_neighbours, config.expansion_alpha)
    similarity = vectors @ query
    if not config.diffusion or (best := similarity.max()) <= 0:
        return similarity
    spread = diffuse(similarity, vectors, **config.diffusion.model_dump(exclude={"share"}))
    # Scaled so that a score still says how like the query the best hits are.
    return similarity + config.diffusion.share * (best * spread / spread.max() - similarity)


def _instance_scores(sketch: SketchEmbeddings, views: Floats, config: SearchConfig) -> Floats:
    if config.instance_pooling == "max":
        return unit(views.max(axis=1)) @ sketch.view_specific[0]
    return (views @ sketch.view_specific[0]).max(axis=1)


def _refine(
    pipeline: Pipeline, sketch: SketchEmbeddings, best: Sequence[Candidate], scores: Floats, query: Query
) -> tuple[Floats, Floats]:
    """New scores, and the best of each shape's fixed and predicted cameras."""
    config = pipeline.model.config
    predicted, seen = look_again(pipeline, sketch, best)
    views = np.concatenate([[c.features.view_specific for c in best], seen.view_specific], axis=1)
    cameras = np.concatenate([[config.angles("lines")] * len(best), predicted], axis=1)
    cameras = cameras[np.arange(len(best)), (views @ sketch.view_specific[0]).argmax(axis=1)]
    alike = _instance_scores(sketch, views, config.search)
    if query.match == "instance":
        return alike, cameras
    weights = config.search.refinement
    change = (seen.semantic - [c.features.semantic for c in best]) @ sketch.semantic[0]
    return scores + weights.semantic_weight * change + weights.view_weight * alike, cameras
