"""The ingest workers' deployment. A replica takes `max_batch_size` jobs at a time, which bounds ingest's load."""

from typing import Any

from ray.serve.handle import DeploymentHandle

from sketchshape_services.deployments.host import Host
from sketchshape_services.deployments.stages import set_niceness
from sketchshape_services.ingest.consumer import keep_running
from sketchshape_services.ingest.preparing import UploadPreparer


class IngestWorker(Host):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__(*stages)
        self.preparer = UploadPreparer(self.backends, self.engine, self.stop)
        self.thread = keep_running(self.preparer.step, self.stop)

    def reconfigure(self, config: dict[str, Any]) -> None:
        self.preparer.batch_size = config.get("max_batch_size", 1)
        set_niceness(config.get("niceness", 0))

    def __del__(self) -> None:
        self.stop.set()
        self.thread.join()
