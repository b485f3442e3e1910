"""The four stages' deployments. They share batching, models from the bucket, and a place in the CPU's queue."""

import asyncio
import logging
import os
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
import ray
from numpy.typing import NDArray
from ray import serve

from sketchshape.api.errors import SketchshapeError
from sketchshape.api.options import ViewStyle
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import stored_model
from sketchshape.internal.stages_pb2 import StageRequest, StageResponse
from sketchshape.models.folder import Model
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.runners import on_host
from sketchshape.remote.failures import explain
from sketchshape.stages.interfaces import Pipeline
from sketchshape.stages.local import local_pipeline
from sketchshape_services.deployments.arrays import from_array, to_array, to_mesh
from sketchshape_services.deployments.host import Replica
from sketchshape_services.telemetry import DEVICES, tracing

LOADED_MODELS = 4  # of different libraries, or of one that is moving to another
Arrays = Sequence[NDArray[Any]]

log = logging.getLogger("sketchshape")


class Stage(Replica):
    """A subclass names its part of the pipeline and unpacks messages; the core's stage does the work."""

    part: str

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        # A replica that was given a GPU must never fall back to the CPU.
        device = resolve_device("cuda" if settings.device == "auto" and ray.get_gpu_ids() else settings.device)
        self.runtime = replace(settings.runtime, device=device)
        log.info("running on %s", device, extra={"fields": {"device": device}})
        DEVICES.labels(self.part, device).set(1)
        self._pipelines: OrderedDict[str, Pipeline] = OrderedDict()  # by generation, the last used last
        getattr(self.pipeline(self.backends.wait_for_model().fingerprint, ""), self.part).warm_up()

    def pipeline(self, generation: str, prefix: str) -> Pipeline:
        """Libraries of one model share it. Its files are read at once, as the library that has them may be deleted."""
        if (pipeline := self._pipelines.pop(generation, None)) is None:
            files = stored_model(Catalog(self.backends.store.below(prefix), "the library"), generation).files()
            pipeline = local_pipeline(Model(files.get, "the library"), self.backends.store, self.runtime)
        self._pipelines[generation] = pipeline
        if len(self._pipelines) > LOADED_MODELS:
            self._pipelines.popitem(last=False)
        return pipeline

    def batch_key(self, request: StageRequest) -> object:
        """Requests with equal keys are answered together. By default, each is alone."""
        return id(request)

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        raise NotImplementedError

    async def ping(self) -> None:
        pass

    def reconfigure(self, config: dict[str, Any]) -> None:
        batched: Any = self.run
        batched.set_max_batch_size(config.get("max_batch_size", 1))
        batched.set_batch_wait_timeout_s(config.get("batch_wait_timeout_s", 0))
        set_niceness(config.get("niceness", 0))

    @serve.batch(max_batch_size=1, batch_wait_timeout_s=0)
    async def run(self, requests: list[StageRequest]) -> list[StageResponse]:
        return await asyncio.to_thread(self._run, requests)

    def _run(self, requests: list[StageRequest]) -> list[StageResponse]:
        groups = groupby(requests, lambda request: (request.generation, self.batch_key(request)))
        return [response for _, group in groups for response in self._answer(list(group))]

    def _answer(self, requests: list[StageRequest]) -> list[StageResponse]:
        try:
            results = self.answer(self.pipeline(requests[0].generation, requests[0].prefix), requests)
        except Exception as error:
            if len(requests) > 1:  # so that one bad request fails alone
                return [response for request in requests for response in self._answer([request])]
            with tracing(requests[0].request_id):
                log.warning("a call failed: %s", error, exc_info=not isinstance(error, SketchshapeError))
            reason, message = explain(error, requests[0].request_id)
            return [StageResponse(reason=reason, error=message)]
        return [StageResponse(arrays=map(from_array, arrays)) for arrays in results]


class SketchEncoder(Stage):
    part = "encoder"

    def batch_key(self, request: StageRequest) -> object:
        return request.WhichOneof("call")

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        if requests[0].HasField("read"):
            return [pipeline.encoder.read(request.read) for request in requests]
        if (call := requests[0].WhichOneof("call")) in ("glance", "segment"):
            return each_in_one(requests, call, getattr(pipeline.encoder, call))
        sketches = [to_array(request.encode.sketches) for request in requests]
        return stacked(sketches, lambda batch: list(vars(pipeline.encoder.encode(batch)).values()))


class ViewpointPredictor(Stage):
    """A request is a batch already: all of one search's best hits."""

    part = "predictor"

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        [request] = requests
        if request.HasField("describe"):
            return [[pipeline.predictor.describe(to_mesh(request.describe))]]
        call = request.predict
        return [[pipeline.predictor.predict(*map(to_array, (call.sketch, call.surfaces, call.likeness)))]]


class Renderer(Stage):
    """A request is for several views of one mesh."""

    part = "renderer"

    def batch_key(self, request: StageRequest) -> object:
        return request.render.style, request.render.size, request.render.steady, tuple(request.render.angles.shape)

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        calls = [request.render for request in requests]
        meshes, angles = [to_mesh(call.mesh) for call in calls], np.stack([to_array(call.angles) for call in calls])
        cuts = np.stack([to_array(call.cuts) for call in calls])
        views = pipeline.renderer.render(
            meshes, angles, cast(ViewStyle, calls[0].style), calls[0].size, cuts, calls[0].steady
        )
        return [[own] for own in on_host(views)]


class Embedder(Stage):
    part = "embedder"

    def batch_key(self, request: StageRequest) -> object:
        call = request.embed
        pictures = call.lines, call.shaded, call.photos, request.recognise, request.colours, request.patches
        return call.channel, [tuple(each.shape[1:]) for each in pictures]

    def answer(self, pipeline: Pipeline, requests: Sequence[StageRequest]) -> list[Arrays]:
        embedder, first = pipeline.embedder, requests[0].embed
        if (call := requests[0].WhichOneof("call")) != "embed":
            return each_in_one(requests, call, embedder.embed_colours if call == "colours" else getattr(embedder, call))
        given = [name for name in ("lines", "shaded", "photos") if first.HasField(name)]
        each = {name: [to_array(getattr(request.embed, name)) for request in requests] for name in given}

        def run(_: object) -> Arrays:
            whole = {name: np.concatenate(arrays) for name, arrays in each.items()}
            if "photos" in whole:
                return list(vars(embedder.embed_photos(first.channel, whole["photos"])).values())
            return list(vars(embedder.embed(first.channel, whole.get("lines"), whole.get("shaded"))).values())

        return stacked(each[given[0]], run)


def each_in_one(requests: Sequence[StageRequest], call: str, run: Callable[[Any], NDArray[Any]]) -> list[Arrays]:
    """For the calls that take one array and give one."""
    return stacked([to_array(getattr(request, call)) for request in requests], lambda batch: [run(batch)])


def stacked(inputs: Sequence[NDArray[Any]], run: Callable[[NDArray[Any]], Arrays]) -> list[Arrays]:
    """Run on all requests' rows at once, and give each request its own rows of every output."""
    ends = np.cumsum([len(rows) for rows in inputs])[:-1]
    return list(zip(*(np.split(output, ends) for output in run(np.concatenate(inputs))), strict=True))


def set_niceness(niceness: int) -> None:
    """On Linux it belongs to each thread. Only root may lower it again."""
    for thread in [0, *(int(task.name) for task in Path("/proc/self/task").glob("*"))]:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
