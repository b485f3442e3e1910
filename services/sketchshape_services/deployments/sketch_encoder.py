"""The sketch encoder's deployment."""

from collections.abc import Sequence

from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.deployments.arrays import to_array
from sketchshape_services.deployments.stage import Arrays, Stage, stacked


class SketchEncoder(Stage):
    part = "encoder"

    def batch_key(self, request: StageRequest) -> object:
        return request.HasField("read")

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        if requests[0].HasField("read"):
            return [[pipeline.encoder.read(request.read)] for request in requests]
        sketches = [to_array(request.encode.sketches) for request in requests]
        return stacked(sketches, lambda batch: list(vars(pipeline.encoder.encode(batch)).values()))
