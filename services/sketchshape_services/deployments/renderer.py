"""The renderer's deployment. A request is for several views of one mesh."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from sketchshape.api.options import Style
from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.models.runtime.runners import on_host
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.deployments.arrays import to_array, to_mesh
from sketchshape_services.deployments.stage import Arrays, Stage


class Renderer(Stage):
    part = "renderer"

    def batch_key(self, request: StageRequest) -> object:
        return request.render.style, request.render.size, tuple(request.render.angles.shape)

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        calls = [request.render for request in requests]
        meshes, angles = [to_mesh(call.mesh) for call in calls], np.stack([to_array(call.angles) for call in calls])
        views = pipeline.renderer.render(meshes, angles, cast(Style, calls[0].style), calls[0].size)
        return [[own] for own in on_host(views)]
