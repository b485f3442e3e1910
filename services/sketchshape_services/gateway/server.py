"""A gRPC server for a servicer, with the guard in front."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from sketchshape.remote.messages import MAX_REQUEST_BYTES
from sketchshape.v1 import library_pb2, library_pb2_grpc
from sketchshape_services.gateway.guard import Guard
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.servicer import LibraryServicer
from sketchshape_services.settings import ServiceSettings

SERVICE = library_pb2.DESCRIPTOR.services_by_name["LibraryService"].full_name
SPARE_CALLS = 16  # beyond the limit, so that refusals are answered under load


def grpc_server(servicer: LibraryServicer, keyring: Keyring | None, settings: ServiceSettings) -> grpc.Server:
    """It has no port yet."""
    guard = Guard(SERVICE, keyring, settings.max_calls, settings.stall_seconds)
    server = grpc.server(
        ThreadPoolExecutor(guard.open.count + SPARE_CALLS),
        interceptors=[guard],
        options=[("grpc.max_receive_message_length", MAX_REQUEST_BYTES)],
        maximum_concurrent_rpcs=guard.open.count + SPARE_CALLS,
    )
    library_pb2_grpc.add_LibraryServiceServicer_to_server(servicer, server)
    return server
