"""The core's four stages, as blocking calls to their deployments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, RayServeException
from ray.serve.handle import DeploymentHandle

from sketchshape.errors import BusyError, SketchshapeError, UnavailableError
from sketchshape.internal import stages_pb2 as messages
from sketchshape.models.folder import Model
from sketchshape.options import Style
from sketchshape.remote.failures import to_error
from sketchshape.stages.interfaces import Floats, MeshSource, Pictures, Pipeline, ShapeEmbeddings, SketchEmbeddings
from sketchshape_services.deployments.arrays import from_array, from_mesh, to_array
from sketchshape_services.telemetry import current_trace, timed

MESSAGE_BYTES = 3 << 20  # Serve's gRPC transport stops at 4 MiB


@dataclass(frozen=True)
class Handles:
    encoder: DeploymentHandle
    predictor: DeploymentHandle
    renderer: DeploymentHandle
    embedder: DeploymentHandle
    seconds: float

    def pipeline(self, model: Model) -> Pipeline:
        stages = RemoteStages(self, model.fingerprint)
        return Pipeline(model, stages, stages, stages, stages)

    def wait_until_warm(self) -> None:
        """A stage's replica takes no call before it has warmed up."""
        for handle in (self.encoder, self.predictor, self.renderer, self.embedder):
            pending: Any = handle.ping.remote()
            pending.result()


@dataclass(frozen=True)
class RemoteStages:
    handles: Handles
    generation: str

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        call = messages.Encode(sketches=from_array(sketches))
        return SketchEmbeddings(*self._call("encode", self.handles.encoder, encode=call))

    def read(self, text: str) -> Floats:
        return self._call("encode", self.handles.encoder, read=text)[0]

    def describe(self, mesh: MeshSource) -> Floats:
        return self._call("predict", self.handles.predictor, describe=from_mesh(mesh))[0]

    def predict(self, sketch: Floats, surfaces: Floats, likeness: Floats) -> Floats:
        call = messages.Predict(sketch=from_array(sketch), surfaces=from_array(surfaces), likeness=from_array(likeness))
        return self._call("predict", self.handles.predictor, predict=call)[0]

    def render(self, mesh: MeshSource, angles: Floats, style: Style, size: int) -> Pictures:
        call = messages.Render(mesh=from_mesh(mesh), angles=from_array(angles), style=style, size=size)
        return self._call("render", self.handles.renderer, render=call)[0]

    def embed(self, lines: Pictures, shaded: Pictures | None) -> ShapeEmbeddings:
        def call(part: slice) -> dict[str, Any]:
            more = None if shaded is None else from_array(shaded[part])
            return {"embed": messages.Embed(lines=from_array(lines[part]), shaded=more)}

        size = lines.nbytes + (0 if shaded is None else shaded.nbytes)
        return self._embed_in_parts(call, len(lines), size)

    def embed_photos(self, photos: Pictures) -> ShapeEmbeddings:
        return self._embed_in_parts(lambda part: {"photos": from_array(photos[part])}, len(photos), photos.nbytes)

    def _embed_in_parts(self, call: Callable[[slice], dict[str, Any]], shapes: int, size: int) -> ShapeEmbeddings:
        """With as many shapes in each call as fit a message. `size` is the bytes of all their pictures."""
        step = max(1, MESSAGE_BYTES * shapes // size)
        parts = [slice(start, start + step) for start in range(0, shapes, step)]
        results = [self._call("embed", self.handles.embedder, **call(part)) for part in parts]
        return ShapeEmbeddings(*map(np.concatenate, zip(*results, strict=True)))

    def recognise(self, pictures: Pictures) -> Floats:
        return self._call("embed", self.handles.embedder, recognise=from_array(pictures))[0]

    def _call(self, stage: str, handle: DeploymentHandle, **call: Any) -> list[NDArray[Any]]:
        trace = current_trace()
        request = messages.StageRequest(request_id=trace.request_id, generation=self.generation, **call)
        with timed(stage):
            pending: Any = handle.run.remote(request)
            try:
                response = pending.result(timeout_s=self.handles.seconds)
            except BackPressureError as error:
                raise BusyError(f"the {stage} stage has too much to do; try again later") from error
            except (RayActorError, RayServeException, TimeoutError) as error:
                pending.cancel()
                if isinstance(error, RayActorError) and trace.path == "ingest":
                    # The mesh may be what killed the replica, so this costs its job an attempt.
                    raise SketchshapeError(f"the {stage} stage died") from error
                raise UnavailableError(f"the {stage} stage is not available; try again later") from error
        if response.reason:
            raise to_error(response.reason, response.error)
        return list(map(to_array, response.arrays))
