"""What a channel declares. Storing, indexing, the passes of `add` and `reindex` all work from that alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from sketchshape.catalog.features import Features
from sketchshape.channels.probe import Probe
from sketchshape.channels.sitting import Sitting
from sketchshape.stages.interfaces import Floats, Pipeline
from sketchshape.vectors.rows import ChannelLayout, Row


class Channel(ABC):
    """One way of comparing, for one model. It has a fingerprint, stored features and a part of the index of its own.

    Kind and look are in every model, and a search blends their scores. Any further one is named in a model's
    `more_channels`. If it `heeds` a query, it finds candidates by what it `wants`, and its scores are added.
    """

    name: ClassVar[str]
    turn = 1  # the pass of `add` in which it sees a new entry; those of one pass share their views

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.config = pipeline, pipeline.model.config
        self.settings = self.config.more_channels.get(self.name, {})

    @property
    def fingerprint(self) -> str:
        return self.pipeline.model.channels[self.name]

    @property
    @abstractmethod
    def layout(self) -> ChannelLayout: ...

    @abstractmethod
    def make(self, sitting: Sitting) -> list[Features]:
        """For each sitter."""

    def heeds(self, probe: Probe) -> bool:
        return self.name in probe.features

    def wants(self, probe: Probe) -> Floats:
        """A vector whose inner product with an entry's says how much better that is. By default, a shape's own."""
        return probe.features[self.name].vectors[0]

    def scores(self, probe: Probe, candidates: Sequence[Row]) -> Floats:
        """NaN for one that it has not seen."""
        each = (candidate.features.get(self.name) for candidate in candidates)
        return np.array([(its.vectors @ probe.wishes[self.name]).max() if its else np.nan for its in each])

    def handicap(self, probe: Probe) -> float:
        """One that it has not seen gets the score of its peers, less this."""
        return 0

    def vouches(self, probe: Probe, hit: Row) -> bool:
        """Whether that is a good match, whatever kind and look say."""
        return False
