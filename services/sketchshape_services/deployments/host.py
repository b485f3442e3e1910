"""What the deployments that call the stages share."""

import threading
from contextlib import suppress

from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import BusyError
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.local.engine import Engine
from sketchshape_services.backends import Backends
from sketchshape_services.deployments.adapters import Handles
from sketchshape_services.exporter import export_metrics
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.telemetry import log_as_json


class Host:
    def __init__(self, *stages: DeploymentHandle) -> None:
        log_as_json(type(self).__name__)
        encoder, predictor, renderer, embedder = stages
        self.settings, self.stop, self.has_followed = ServiceSettings(), threading.Event(), threading.Event()
        self.backends = Backends(self.settings)
        self.handles = Handles(encoder, predictor, renderer, embedder, self.settings.stage_seconds)
        self.engine = Engine(self.backends.catalog, self.backends.make_index, self.handles.pipeline, follows_log=False)
        export_metrics(self.settings, JobQueue(self.backends))

    def follow_entries(self, database: CatalogDatabase) -> None:
        """So that no caller waits for a whole library to be read, and a repair has copies of the records."""
        try:
            with suppress(BusyError):
                database.catch_up()
        finally:
            self.has_followed.set()
        self.stop.wait(2)
