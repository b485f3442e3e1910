"""The index writer's deployment. A replica without the lease stands by."""

from ray.serve.handle import DeploymentHandle

from sketchshape_services.deployments.host import Host
from sketchshape_services.ingest.committing import Committer
from sketchshape_services.ingest.consumer import keep_running


class IndexWriter(Host):
    def __init__(self, *stages: DeploymentHandle) -> None:
        super().__init__(*stages)
        self.committer = Committer(self.backends, self.handles.pipeline, self.stop)
        self.thread = keep_running(self.committer.step, self.stop)
        keep_running(lambda: self.follow_entries(self.committer.engine.database), self.stop)

    def __del__(self) -> None:
        self.stop.set()
        self.thread.join()
        self.committer.lease.release()
