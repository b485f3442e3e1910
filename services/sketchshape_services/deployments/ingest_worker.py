"""The ingest workers' deployment. A replica takes `max_batch_size` jobs at a time, which bounds ingest's load."""

from typing import Any

from ray.serve.handle import DeploymentHandle

from sketchshape_services.deployments.host import Host
from sketchshape_services.deployments.stages import set_niceness
from sketchshape_services.hosting.tenants import Tenants
from sketchshape_services.ingest.consumer import keep_running
from sketchshape_services.ingest.preparing import UploadPreparer, take_turns


class IngestWorker(Host):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__(*stages)
        libraries, self.batch_size = (
            Tenants(self.backends, lambda its: UploadPreparer(its, self.pipelines(its), self.stop)),
            1,
        )
        self.thread = keep_running(lambda: take_turns(libraries.all().values(), self.batch_size), self.stop)

    def reconfigure(self, config: dict[str, Any]) -> None:
        self.batch_size = config.get("max_batch_size", 1)
        set_niceness(config.get("niceness", 0))

    def __del__(self) -> None:
        self.stop.set()
        self.thread.join()
