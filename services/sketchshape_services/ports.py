"""Ports to listen on."""

import os
import socket

from sketchshape.api.errors import SketchshapeError

LOOPBACK = "127.0.0.1", "localhost", "::1"


def listen(host: str, port: int, flag: str, shared: bool = False) -> socket.socket:
    """`flag` is how a user chooses another port. A `shared` one can be taken by several replicas on a machine."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, reuse_port=shared)
    except OSError as error:
        raise SketchshapeError(
            f"port {port} on {host} cannot be used ({os.strerror(error.errno or 0)}); choose another with {flag}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
