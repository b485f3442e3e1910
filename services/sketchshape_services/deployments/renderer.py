"""The renderer's deployment. A request is a batch already: several views of one mesh."""

from collections.abc import Sequence
from typing import cast

from sketchshape.internal.stages_pb2 import StageRequest
from sketchshape.options import Style
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.deployments.arrays import to_array, to_mesh
from sketchshape_services.deployments.stage import Arrays, Stage


class Renderer(Stage):
    part = "renderer"

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        [call] = (request.render for request in requests)
        mesh, angles = to_mesh(call.mesh), to_array(call.angles)
        return [[pipeline.renderer.render(mesh, angles, cast(Style, call.style), call.size)]]
