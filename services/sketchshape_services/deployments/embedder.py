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
        return request.embed.lines.shape[1:], request.embed.shaded.shape[1:], request.recognise.shape[1:]

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        if requests[0].HasField("recognise"):
            pictures = [to_array(request.recognise) for request in requests]
            return stacked(pictures, lambda batch: [pipeline.embedder.recognise(batch)])
        lines = [to_array(r.embed.lines) for r in requests if r.embed.HasField("lines")]
        shaded = [to_array(r.embed.shaded) for r in requests if r.embed.HasField("shaded")]
        views = (np.concatenate(style) if style else None for style in (lines, shaded))
        return stacked(lines or shaded, lambda _: list(vars(pipeline.embedder.embed(*views)).values()))
