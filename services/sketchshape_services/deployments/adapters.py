"""The core's four stages, as blocking calls to their deployments."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, RayServeException
from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import BusyError, SketchshapeError, UnavailableError
from sketchshape.api.options import ViewStyle
from sketchshape.internal import stages_pb2 as messages
from sketchshape.models.folder import Model
from sketchshape.models.runtime.runners import Views, on_host
from sketchshape.remote.failures import to_error
from sketchshape.stages.interfaces import (
    Flags,
    Floats,
    MeshSource,
    Pictures,
    Pipeline,
    ShapeEmbeddings,
    SketchEmbeddings,
)
from sketchshape_services.deployments.arrays import from_array, from_mesh, to_array
from sketchshape_services.telemetry import current_trace, timed

MESSAGE_BYTES = 3 << 20  # Serve's gRPC transport stops at 4 MiB
CALLS_AT_ONCE = 16  # of one caller's, to one stage

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Handles:
    encoder: DeploymentHandle
    predictor: DeploymentHandle
    renderer: DeploymentHandle
    embedder: DeploymentHandle
    seconds: float

    def pipeline(self, prefix: str, model: Model) -> Pipeline:
        """For the library whose keys in the bucket start so."""
        stages = RemoteStages(self, prefix, model.fingerprint)
        return Pipeline(model, stages, stages, stages, stages)

    def wait_until_warm(self) -> None:
        """A stage's replica takes no call before it has warmed up."""
        for handle in (self.encoder, self.predictor, self.renderer, self.embedder):
            pending: Any = handle.ping.remote()
            pending.result()


@dataclass(frozen=True)
class RemoteStages:
    handles: Handles
    prefix: str
    generation: str

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        call = messages.Encode(sketches=from_array(sketches))
        return SketchEmbeddings(*self._call("encode", self.handles.encoder, encode=call))

    def read(self, text: str) -> tuple[Floats, Floats]:
        semantic, phrase = self._call("encode", self.handles.encoder, read=text)
        return semantic, phrase

    def glance(self, sketches: Pictures) -> Floats:
        return self._call("encode", self.handles.encoder, glance=from_array(sketches))[0]

    def segment(self, inks: Pictures) -> Floats:
        return self._call("encode", self.handles.encoder, segment=from_array(inks))[0]

    def describe(self, mesh: MeshSource) -> Floats:
        return self._call("predict", self.handles.predictor, describe=self._mesh(mesh))[0]

    def predict(self, sketch: Floats, surfaces: Floats, likeness: Floats) -> Floats:
        call = messages.Predict(sketch=from_array(sketch), surfaces=from_array(surfaces), likeness=from_array(likeness))
        return self._call("predict", self.handles.predictor, predict=call)[0]

    def render(
        self,
        meshes: Sequence[MeshSource],
        angles: Floats,
        style: ViewStyle,
        size: int,
        cuts: Flags | None = None,
        steady: bool = False,
    ) -> Pictures:
        """A call for each mesh, so that all render workers share them, and each joins its calls into batches."""
        cuts = np.zeros(angles.shape[:2], bool) if cuts is None else cuts
        calls = (
            {
                "render": messages.Render(
                    mesh=self._mesh(mesh),
                    angles=from_array(own),
                    style=style,
                    size=size,
                    cuts=from_array(cut),
                    steady=steady,
                )
            }
            for mesh, own, cut in zip(meshes, angles, cuts, strict=True)
        )
        return np.stack([views for [views] in self._calls("render", self.handles.renderer, calls)])

    def embed(self, channel: str, lines: Views | None, shaded: Views | None) -> ShapeEmbeddings:
        return self._embed(channel, lines=lines, shaded=shaded)

    def embed_photos(self, channel: str, photos: Pictures) -> ShapeEmbeddings:
        return self._embed(channel, photos=photos)

    def _embed(self, channel: str, **pictures: Views | None) -> ShapeEmbeddings:
        given = {name: on_host(its) for name, its in pictures.items() if its is not None}

        def call(part: slice) -> dict[str, Any]:
            return {"embed": messages.Embed(channel=channel, **{n: from_array(its[part]) for n, its in given.items()})}

        shapes, size = len(next(iter(given.values()))), sum(its.nbytes for its in given.values())
        return ShapeEmbeddings(*self._embed_in_parts(call, shapes, size))

    def embed_colours(self, pictures: Pictures) -> Floats:
        return self._one_array("colours", pictures)

    def patches(self, lines: Views) -> Floats:
        return self._one_array("patches", lines)

    def recognise(self, pictures: Views) -> Floats:
        return self._one_array("recognise", pictures)

    def _one_array(self, call: str, pictures: Views) -> Floats:
        levels = on_host(pictures)
        return self._embed_in_parts(lambda part: {call: from_array(levels[part])}, len(levels), levels.nbytes)[0]

    def _embed_in_parts(self, call: Callable[[slice], dict[str, Any]], shapes: int, size: int) -> Arrays:
        """With as many shapes in each call as fit a message. `size` is the bytes of all their pictures."""
        step = max(1, MESSAGE_BYTES * shapes // size)
        calls = (call(slice(start, start + step)) for start in range(0, shapes, step))
        return list(map(np.concatenate, zip(*self._calls("embed", self.handles.embedder, calls), strict=True)))

    def _mesh(self, mesh: MeshSource) -> messages.Mesh:
        return from_mesh(self.prefix + mesh if isinstance(mesh, str) else mesh)

    def _call(self, stage: str, handle: DeploymentHandle, **call: Any) -> Arrays:
        return self._calls(stage, handle, [call])[0]

    def _calls(self, stage: str, handle: DeploymentHandle, calls: Iterable[dict[str, Any]]) -> list[Arrays]:
        trace, results, begun = current_trace(), list[Arrays](), deque[Any]()

        def finish_first() -> None:
            response = begun[0].result(timeout_s=self.handles.seconds)
            begun.popleft()
            if response.reason:
                raise to_error(response.reason, response.error)
            results.append(list(map(to_array, response.arrays)))

        with timed(stage):
            try:
                for call in calls:
                    request = messages.StageRequest(
                        request_id=trace.request_id, generation=self.generation, prefix=self.prefix, **call
                    )
                    begun.append(handle.run.remote(request))
                    if len(begun) >= CALLS_AT_ONCE:
                        finish_first()
                while begun:
                    finish_first()
            except BackPressureError as error:
                raise BusyError(f"the {stage} stage has too much to do; try again later") from error
            except (RayActorError, RayServeException, TimeoutError) as error:
                if isinstance(error, RayActorError) and trace.path == "ingest":
                    # The mesh may be what killed the replica, so this costs its job an attempt.
                    raise SketchshapeError(f"the {stage} stage died") from error
                raise UnavailableError(f"the {stage} stage is not available; try again later") from error
            finally:
                for pending in begun:
                    with suppress(RayServeException):  # one that was refused says so again
                        pending.cancel()
        return results
