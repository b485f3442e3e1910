"""What all deployments share, and what those that call the stages do."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial

from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import SketchshapeError
from sketchshape.models.folder import Model
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.backends import Backends
from sketchshape_services.deployments.adapters import Handles
from sketchshape_services.exporter import export_metrics
from sketchshape_services.hosting.tenants import Tenants
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.telemetry import log_as_json


class Replica:
    def __init__(self) -> None:
        log_as_json(type(self).__name__)
        self.settings = ServiceSettings()
        self.backends = Backends(self.settings)
        self.queues = Tenants(self.backends, JobQueue)
        export_metrics(self.settings, lambda: {name: queue.gauges() for name, queue in self.queues.all().items()})

    async def record_autoscaling_stats(self) -> dict[str, float]:
        """Serve asks, for `scaling.ByBacklog`."""
        try:
            return {"backlog": await asyncio.to_thread(lambda: sum(q.backlog() for q in self.queues.all().values()))}
        except SketchshapeError:
            return {}


class Host(Replica):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__()
        encoder, predictor, renderer, embedder = stages
        self.handles, self.stop = (
            Handles(encoder, predictor, renderer, embedder, self.settings.stage_seconds),
            threading.Event(),
        )

    def pipelines(self, backends: Backends) -> Callable[[Model], Pipeline]:
        return partial(self.handles.pipeline, backends.store.prefix)
