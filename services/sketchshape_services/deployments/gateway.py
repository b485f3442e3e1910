"""The gateway's deployment.

A replica runs a gRPC server of its own. Serve's gRPC proxy would add a hop, cannot be kept to loopback,
and has no standard health service. The web page is a client of that server, with each caller's own key.
"""

import logging
import threading
import time
from collections.abc import Sequence

from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import SketchshapeError, UnavailableError
from sketchshape.client import RemoteLibrary
from sketchshape.remote.connection import Connection
from sketchshape_services.deployments.host import Host
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.server import SERVICE, grpc_server
from sketchshape_services.gateway.servicer import LibraryServicer
from sketchshape_services.ingest.consumer import keep_running
from sketchshape_services.ingest.intake import Intake
from sketchshape_services.ports import address, listen
from sketchshape_services.telemetry import KEYS_READABLE
from sketchshape_services.web.access import Site
from sketchshape_services.web.app import create_server

DRAIN_SECONDS, PAGE_SECONDS = 5, 30
TRUSTED_SECONDS = 8  # for which a check that passed keeps the gateway ready
READING_SECONDS = 300  # that a new gateway may stay unready to read the entries, which a plain search does not need

log = logging.getLogger("sketchshape")


class Gateway(Host):
    def __init__(self, stages: Sequence[DeploymentHandle], others: Sequence[DeploymentHandle]) -> None:
        """`others` are bound to the gateway only so that Serve deploys them."""
        super().__init__(*stages)
        settings, self.warm = self.settings, False
        keyring = Keyring(settings.keys_file, settings.api_key)
        servicer = LibraryServicer(self.engine, Intake(self.backends), settings.max_upload_bytes)
        self.server = grpc_server(servicer, keyring, settings)
        self.health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self.health, self.server)
        reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self.server)
        self._set_ready(False)
        self.server.add_insecure_port(address(settings.host, settings.grpc_port))
        self.server.start()
        self._serve_page(keyring)
        self.keyring, self.ready_until = keyring, 0.0
        keep_running(self._check_readiness, self.stop)
        keep_running(self._publish_health, self.stop)
        keep_running(lambda: self.follow_entries(self.engine.database), self.stop)

    def _serve_page(self, keyring: Keyring) -> None:
        settings, own = self.settings, Connection(self.settings.local_address, None, PAGE_SECONDS)
        site = Site(
            lambda key, _: RemoteLibrary(own.with_key(key), follows_links=False), keyring, settings.max_upload_bytes
        )
        listener = listen(settings.host, settings.http_port, "--http-port", shared=True)
        self.page = create_server(site)
        self.page_thread = threading.Thread(target=self.page.run, args=[[listener]], daemon=True)
        self.page_thread.start()

    def _check_readiness(self) -> None:
        try:
            if (live := self.engine.live()) is None:
                raise UnavailableError("the library is not made yet")
            if not self.warm:
                self.handles.wait_until_warm()
                self.has_followed.wait(READING_SECONDS)
                self.warm = True
            live.index.check_ready()
            self.ready_until = time.monotonic() + TRUSTED_SECONDS
        except SketchshapeError:
            self.ready_until = 0
            raise
        self.stop.wait(2)

    def _publish_health(self) -> None:
        """Apart from the check, which a frozen store holds up."""
        self._set_ready(time.monotonic() < self.ready_until)
        KEYS_READABLE.labels(self.keyring.path or "").set(self.keyring.is_readable())
        self.stop.wait(0.25)

    def _set_ready(self, ready: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if ready else health_pb2.HealthCheckResponse.NOT_SERVING
        for service in ("", SERVICE):
            self.health.set(service, status)

    def __del__(self) -> None:
        self.stop.set()
        self.health.enter_graceful_shutdown()
        self.page.should_exit = True
        self.page_thread.join(DRAIN_SECONDS)
        self.server.stop(DRAIN_SECONDS).wait()
