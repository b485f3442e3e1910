"""The embedder's deployment."""

from collections.abc import Sequence

import numpy as np

from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.retrieval.stages import Pipeline
from sketchshape_services.deployments.arrays import to_array
from sketchshape_services.deployments.stage import Arrays, Stage, stacked


class Embedder(Stage):
    part = "embedder"

    def batch_key(self, request: StageRequest) -> object:
        return request.embed.lines.shape[1:], request.embed.shaded.shape[1:]

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        calls = [request.embed for request in requests]
        shaded = np.concatenate([to_array(call.shaded) for call in calls]) if calls[0].HasField("shaded") else None
        lines = [to_array(call.lines) for call in calls]
        return stacked(lines, lambda batch: list(vars(pipeline.embedder.embed(batch, shaded)).values()))
