"""Scores by kind and by look, how they are blended, and what counts as a good match."""

from collections.abc import Sequence

import numpy as np

from sketchshape.api.options import Match
from sketchshape.channels.probe import Probe
from sketchshape.models.config import ModelConfig
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.models.search_config import BlendConfig, SearchConfig
from sketchshape.search.reranking import diffuse, expand_query
from sketchshape.stages.interfaces import Floats
from sketchshape.system.vectors import unit
from sketchshape.vectors.rows import Row

WORDS_SHARE = 0.3  # of an instance score
MOST_LOOK_BESIDE_WORDS = 0.5  # of a blended score
MOST_ALIKE = 10  # the shapes by whose kind it is judged whether look can be trusted
NEATER = 0.15  # how much more alike a page's view must look than a sketch, for its lead to count
PICTURE_POWER, SHAPE_POWER = 2, 0.35  # of the distributions over words, when a match is judged


def usable_match(asked: Match, probe: Probe, config: ModelConfig) -> Match:
    """Words have no look. Nor has a photo, unless asked for, to a look backbone: that learned only from drawings."""
    if probe.views is None or (asked == "best" and probe.source == "photo" and config.look):
        return "category"
    return asked


def category_scores(probe: Probe, vectors: Floats, config: SearchConfig) -> Floats:
    query = probe.semantic
    if probe.source == "shape":  # re-ranking could put a typical shape before a duplicate
        return vectors @ query
    if config.expansion_neighbours:
        query = expand_query(query, vectors, config.expansion_neighbours, config.expansion_alpha)
    similarity = vectors @ query
    if not config.diffusion or (best := similarity.max()) <= 0:
        return similarity
    spread = diffuse(similarity, vectors, **config.diffusion.model_dump(exclude={"share"}))
    # Scaled so that a score still says how like the query the best hits are.
    return similarity + config.diffusion.share * (best * spread / spread.max() - similarity)


def blended_scores(
    probe: Probe, vectors: Floats, kinds: Floats, looks: Floats, match: Match, config: SearchConfig
) -> tuple[Floats, float]:
    """For `instance` or `best`, from semantic vectors and both scores. Also gives look's share of them."""
    if match == "instance":
        if probe.words is None:
            return looks, 1
        return looks + WORDS_SHARE * (vectors @ probe.words - looks), 1 - WORDS_SHARE
    if np.isnan(kinds).all():  # while a new library has had only its first pass
        return looks, 1
    kinds = as_its_peers(kinds, looks)
    share = share_of_look(probe, match, config, kinds, looks)
    return kinds + share * (looks - kinds), share


def share_of_look(probe: Probe, match: Match, config: SearchConfig, kinds: Floats, looks: Floats) -> float:
    if match == "instance":
        return 1
    if probe.source == "shape":
        return config.blend.shape_share
    share = config.blend.page_share if probe.is_of_a_page else look_share(probe.semantic, kinds, looks, config.blend)
    return share if probe.words is None else min(share, MOST_LOOK_BESIDE_WORDS)


def as_its_peers(scores: Floats, others: Floats, handicap: float = 0) -> Floats:
    """With each NaN as high among these scores as it is among the others, so that being unseen is no harm."""
    if (is_unseen := np.isnan(scores)).all():
        return np.zeros_like(scores)
    peers = np.interp(others, np.sort(others[~is_unseen]), np.sort(scores[~is_unseen]))
    return np.where(is_unseen, peers - handicap, scores)


def with_further(scores: Floats, more: Floats) -> Floats:
    """Their sum, moved and perhaps shrunk so that the best is as high as it was, and none is more than 1 below it."""
    both = scores + more
    return scores.max() - (both.max() - both) / max(np.ptp(both), 1)


def blend_cues(kinds: Floats, looks: Floats) -> Floats:
    """How sure look is, how sure kind is, and how far the shapes that look most alike are of the right kind.

    A doodle looks like no shape in particular, and a drawing of a part is of no kind that has a word. Among a
    hundred cameras, kind has nothing more to say.
    """
    return np.array([looks.max(), kinds.max(), kinds[np.argsort(-looks, kind="stable")[:MOST_ALIKE]].mean()])


def look_share(query: Floats, kinds: Floats, looks: Floats, blend: BlendConfig) -> float:
    """The query's own semantic vector has a say too, as it shows whether a doodle or a likeness was meant."""
    odds = blend.bias + blend_cues(kinds, looks) @ (blend.look_gain, blend.kind_gain, blend.agreement_gain)
    odds += query[: len(blend.query_gains)] @ np.array(blend.query_gains)
    return float(0.5 + np.tanh(odds / 2) / 2)


def look_of_rivals(looks: Floats) -> float | None:
    """The mean of the best scores by look, but for the very best. None if they are too few to say what is usual."""
    return float(np.sort(looks)[-MOST_ALIKE:-1].mean()) if len(looks) >= MOST_ALIKE else None


def good_matches(
    probe: Probe, hits: Sequence[Row], looks: Floats | None, rivals: float | None, config: ModelConfig
) -> list[bool | None]:
    """A hit is good by its own scores or, as a rough drawing scores low on every shape, by standing out.

    The hits are in order. One that stands out by look is no better than a poor hit that ranks above it.
    """
    if (rule := config.good_match) is None:
        return [None] * len(hits)
    vectors = np.stack([hit.semantic for hit in hits])
    kinds = vectors @ probe.semantic
    if looks is None:
        is_good = kinds >= rule.words
    elif probe.source == "shape":
        is_good = kinds + config.search.blend.shape_share * (looks - kinds) >= rule.shape
    else:
        words = _same_word(probe.semantic, vectors, config)
        is_good = (words + rule.look_share * (looks - words) >= rule.kind) | (looks >= (rule.look or np.inf))
        if rule.lead and rivals is not None:
            least = rule.least_look + (NEATER if probe.is_of_a_page else 0)
            is_good |= np.logical_and.accumulate(is_good | (looks >= max(rivals + rule.lead, least)))
    return list(is_good.tolist())


def _same_word(query: Floats, shapes: Floats, config: ModelConfig) -> Floats:
    """A cosine over the vocabulary. A picture's second guesses are mostly noise, and a shape's are often right."""
    assert isinstance(config.heads, AlignedConfig)
    words = slice(-len(config.heads.words), None)
    return unit(np.abs(shapes[:, words]) ** SHAPE_POWER) @ unit(query[words] ** PICTURE_POWER)
