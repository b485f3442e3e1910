"""The viewpoint predictor's deployment. A request is a batch already: all of one search's best hits."""

from collections.abc import Sequence

from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.deployments.arrays import to_array, to_mesh
from sketchshape_services.deployments.stage import Arrays, Stage


class ViewpointPredictor(Stage):
    part = "predictor"

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        [request] = requests
        if request.HasField("describe"):
            return [[pipeline.predictor.describe(to_mesh(request.describe))]]
        call = request.predict
        return [[pipeline.predictor.predict(*map(to_array, (call.sketch, call.surfaces, call.likeness)))]]
