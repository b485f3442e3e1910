"""The ingest workers' deployment. A replica takes one job at a time, which bounds what ingest asks of a stage."""

from typing import Any

from ray.serve.handle import DeploymentHandle

from sketchshape_services.deployments.host import Host
from sketchshape_services.deployments.stage import set_niceness
from sketchshape_services.ingest.consumer import keep_running
from sketchshape_services.ingest.preparing import Preparer


class IngestWorker(Host):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__(*stages)
        self.thread = keep_running(Preparer(self.backends, self.engine, self.stop).step, self.stop)

    def reconfigure(self, config: dict[str, Any]) -> None:
        set_niceness(config.get("niceness", 0))

    def __del__(self) -> None:
        self.stop.set()
        self.thread.join()
