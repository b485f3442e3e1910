"""A gRPC server with the guard in front, and with health and reflection."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from sketchshape.api.errors import SketchshapeError
from sketchshape.remote.connection import keepalive
from sketchshape.remote.messages import MAX_REQUEST_BYTES
from sketchshape.v1 import library_pb2, library_pb2_grpc
from sketchshape_services.gateway.guard import Guard
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.routing import Router
from sketchshape_services.ports import address
from sketchshape_services.settings import ServiceSettings

SERVICE = library_pb2.DESCRIPTOR.services_by_name["LibraryService"].full_name
SPARE_CALLS = 16  # beyond the limit, so that refusals are answered under load


class GrpcServer:
    """It listens from the start, and is not ready until it is told so."""

    def __init__(self, router: Router, keyring: Keyring | None, settings: ServiceSettings) -> None:
        guard, self._health = (
            Guard(SERVICE, keyring, settings.max_calls, settings.stall_seconds),
            health.HealthServicer(),
        )
        self._server = grpc.server(
            ThreadPoolExecutor(guard.open.count + SPARE_CALLS),
            interceptors=[guard],
            options=[("grpc.max_receive_message_length", MAX_REQUEST_BYTES), *keepalive()],
            maximum_concurrent_rpcs=guard.open.count + SPARE_CALLS,
        )
        library_pb2_grpc.add_LibraryServiceServicer_to_server(router, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.set_ready(False)
        try:
            self._server.add_insecure_port(address(settings.host, settings.grpc_port))
        except RuntimeError:
            raise SketchshapeError(
                f"port {settings.grpc_port} cannot be used; choose another with --grpc-port"
            ) from None
        self._server.start()

    def set_ready(self, ready: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if ready else health_pb2.HealthCheckResponse.NOT_SERVING
        for service in ("", SERVICE):
            self._health.set(service, status)

    def stop(self, seconds: float) -> None:
        """Calls under way have that long."""
        self._health.enter_graceful_shutdown()
        self._server.stop(seconds).wait()
