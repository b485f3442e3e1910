"""Look: which one is it, and from where?"""

from collections.abc import Sequence

import numpy as np

from sketchshape.api.options import LOOK
from sketchshape.catalog.features import Features
from sketchshape.channels.interface import Channel
from sketchshape.channels.poses import compare
from sketchshape.channels.probe import Probe
from sketchshape.channels.sitting import Sitting
from sketchshape.stages.interfaces import Floats, Pipeline
from sketchshape.vectors.rows import ChannelLayout, Row


class Look(Channel):
    """A vector for each line view, and as notes any descriptor for the viewpoint predictor. It serves drawings."""

    name = LOOK

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        if self.config.look:  # a network of its own is much quicker than kind's
            self.turn = 0

    @property
    def layout(self) -> ChannelLayout:
        config = self.config
        return ChannelLayout(len(config.angles("lines")), config.view_size, config.surface_size)

    def make(self, sitting: Sitting) -> list[Features]:
        views = sitting.embeddings(LOOK).view_specific
        if sitting.photos or not self.config.viewer:
            return [Features(own, np.zeros(self.config.surface_size)) for own in views]
        return list(map(Features, views, map(self.pipeline.predictor.describe, sitting.meshes)))

    def scores(self, probe: Probe, candidates: Sequence[Row]) -> Floats:
        return compare(probe, candidates, self.config).scores
