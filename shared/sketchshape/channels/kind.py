"""Kind: what is it?"""

from collections.abc import Sequence

import numpy as np

from sketchshape.api.options import KIND
from sketchshape.catalog.features import Features
from sketchshape.channels.interface import Channel
from sketchshape.channels.probe import Probe
from sketchshape.channels.sitting import Sitting
from sketchshape.models.config import ModelConfig
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.stages.interfaces import Floats
from sketchshape.vectors.rows import ChannelLayout, Row

SUGGESTED_WORDS = 3


class Kind(Channel):
    """One semantic vector, pooled over a shape's views. It serves doodles, words and photos."""

    name = KIND

    @property
    def layout(self) -> ChannelLayout:
        return ChannelLayout(1, self.config.semantic_size)

    def make(self, sitting: Sitting) -> list[Features]:
        return [Features(vector[None]) for vector in sitting.embeddings(KIND).semantic]

    def scores(self, probe: Probe, candidates: Sequence[Row]) -> Floats:
        vectors = np.stack([candidate.semantic for candidate in candidates])
        return np.where(vectors.any(axis=1), vectors @ probe.semantic, np.nan)


def suggested_words(config: ModelConfig, kind: Features | None) -> tuple[str, ...]:
    """The end of a semantic vector is a distribution over the vocabulary, unless that was whitened away."""
    if not (kind and isinstance(config.heads, AlignedConfig)) or config.whitening:
        return ()
    likeliest = np.argsort(-kind.vectors[0, -len(config.heads.words) :], kind="stable")[:SUGGESTED_WORDS]
    return tuple(config.heads.words[place] for place in likeliest)
