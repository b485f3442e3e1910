"""The gateway's deployment.

A replica runs a gRPC server of its own. Serve's gRPC proxy would add a hop, cannot be kept to loopback,
and has no standard health service. The web page is a client of that server, with each caller's own key.
"""

import threading
import time
from collections.abc import Sequence

from ray.serve.handle import DeploymentHandle

from sketchshape.api.errors import SketchshapeError
from sketchshape.client import RemoteLibrary
from sketchshape.remote.connection import Connection
from sketchshape_services.deployments.host import Host
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.routing import Router
from sketchshape_services.gateway.server import GrpcServer
from sketchshape_services.hosting.libraries import Libraries
from sketchshape_services.ingest.consumer import keep_running
from sketchshape_services.ports import listen
from sketchshape_services.telemetry import KEYS_READABLE
from sketchshape_services.web.access import Site
from sketchshape_services.web.app import create_server

DRAIN_SECONDS, PAGE_SECONDS, FOLLOW_SECONDS, CHECK_SECONDS = 5, 30, 2, 2
TRUSTED_SECONDS = 8  # for which a check that passed keeps the gateway ready
READING_SECONDS = 300  # that a new gateway may stay unready to read the entries, which a plain search does not need


class Gateway(Host):
    def __init__(self, stages: Sequence[DeploymentHandle], others: Sequence[DeploymentHandle]) -> None:
        """`others` are bound to the gateway only so that Serve deploys them.

        It returns once it is ready. Only then is the application running, which is when KubeRay retires the last one.
        """
        super().__init__(*stages)
        self.keyring, self.libraries = (
            Keyring(self.settings.keys_file, self.settings.api_key),
            Libraries(self.backends, self.pipelines),
        )
        self.ready_until, self.has_followed, self.was_ready = 0.0, threading.Event(), threading.Event()
        router = Router(self.libraries, lambda name: self.libraries.get(name).servicer)
        self.server = GrpcServer(router, self.keyring, self.settings)
        self._serve_page()
        keep_running(self._follow, self.stop, FOLLOW_SECONDS)
        keep_running(self._check_readiness, self.stop, CHECK_SECONDS)
        keep_running(self._publish_health, self.stop, 0.25)
        self.was_ready.wait()

    def _serve_page(self) -> None:
        settings, own = self.settings, Connection(self.settings.local_address, None, PAGE_SECONDS)
        site = Site(
            lambda key, caller: RemoteLibrary(own.with_key(key, caller.library), follows_links=False),
            self.libraries,
            self.keyring,
            settings,
        )
        listener = listen(settings.host, settings.http_port, "--http-port", shared=True)
        self.page = create_server(site)
        self.page_thread = threading.Thread(target=self.page.run, args=[[listener]], daemon=True)
        self.page_thread.start()

    def _follow(self) -> None:
        self.libraries.follow()
        self.has_followed.set()

    def _check_readiness(self) -> None:
        try:
            self.libraries.check_ready()
            if not self.was_ready.is_set():
                self.handles.wait_until_warm()
                self.has_followed.wait(READING_SECONDS)
            self.ready_until = time.monotonic() + TRUSTED_SECONDS
            self.was_ready.set()
        except SketchshapeError:
            self.ready_until = 0
            raise

    def _publish_health(self) -> None:
        """Apart from the check, which a frozen store holds up."""
        self.server.set_ready(time.monotonic() < self.ready_until)
        KEYS_READABLE.labels(self.keyring.path or "").set(self.keyring.is_readable())

    def __del__(self) -> None:
        self.stop.set()
        self.ready_until, self.page.should_exit = 0, True
        self.server.set_ready(False)
        self.page_thread.join(DRAIN_SECONDS)
        self.server.stop(DRAIN_SECONDS)
        self.libraries.close()
