"""The index writer's deployment. A replica stands by for each library whose lease another holds."""

import threading
from collections.abc import Callable
from contextlib import suppress

from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import BusyError
from sketchshape.models.folder import Model
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.backends import Backends
from sketchshape_services.deployments.host import Host
from sketchshape_services.hosting.registry import DEFAULT
from sketchshape_services.hosting.tenants import LISTED_SECONDS, Tenants
from sketchshape_services.ingest.committing import Committer
from sketchshape_services.ingest.consumer import keep_running

FOLLOW_SECONDS, SWEEP_SECONDS = 2, 10


class Writing:
    """Each library has its own threads, so that one's reindex or check holds up no other."""

    def __init__(self, backends: Backends, make_pipeline: Callable[[Model], Pipeline]) -> None:
        self.stop = threading.Event()
        self.committer = Committer(backends, make_pipeline, self.stop)
        self.thread = keep_running(self.committer.step, self.stop)
        keep_running(self._follow_entries, self.stop, FOLLOW_SECONDS)

    def _follow_entries(self) -> None:
        """Even while it stands by, so that it can take over at once, and a repair has copies of the records."""
        with suppress(BusyError):
            self.committer.engine.database.catch_up()

    def close(self) -> None:
        self.stop.set()
        self.thread.join()
        self.committer.lease.release()
        self.committer.engine.scratch.close()


class IndexWriter(Host):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__(*stages)
        self.libraries = Tenants(self.backends, lambda its: Writing(its, self.pipelines(its)), Writing.close)
        self.libraries.of(DEFAULT)  # which makes the bucket
        self.thread = keep_running(self.libraries.all, self.stop, LISTED_SECONDS)
        keep_running(self.libraries.registry.sweep, self.stop, SWEEP_SECONDS)

    def __del__(self) -> None:
        self.stop.set()
        self.thread.join()
        self.libraries.close()
