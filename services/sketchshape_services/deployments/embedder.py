"""The embedder's deployment."""

from collections.abc import Sequence

import numpy as np

from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.deployments.arrays import to_array
from sketchshape_services.deployments.stage import Arrays, Stage, stacked


class Embedder(Stage):
    part = "embedder"

    def batch_key(self, request: StageRequest) -> object:
        pictures = request.embed.lines, request.embed.shaded, request.recognise, request.photos
        return [tuple(each.shape[1:]) for each in pictures]

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        embedder, first = pipeline.embedder, requests[0]
        if first.HasField("recognise"):
            pictures = [to_array(request.recognise) for request in requests]
            return stacked(pictures, lambda batch: [embedder.recognise(batch)])
        if first.HasField("photos"):
            photos = [to_array(request.photos) for request in requests]
            return stacked(photos, lambda batch: list(vars(embedder.embed_photos(batch)).values()))
        lines, shaded = [to_array(request.embed.lines) for request in requests], None
        if first.embed.HasField("shaded"):
            shaded = np.concatenate([to_array(request.embed.shaded) for request in requests])
        return stacked(lines, lambda batch: list(vars(embedder.embed(batch, shaded)).values()))
