"""Search your own 3D models with a sketch. What `__all__` does not list is private."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sketchshape.api.errors import (
    AccessError,
    BusyError,
    ConflictError,
    InputError,
    LibraryError,
    NotFoundError,
    SketchshapeError,
    UnavailableError,
)
from sketchshape.api.filters import Filter
from sketchshape.api.options import Runtime
from sketchshape.api.queries import Drawing
from sketchshape.api.results import AddResult, Damage, DuplicateGroup, Entry, Event, Hit, Hits, LibraryInfo, Pair
from sketchshape.library import Library

if TYPE_CHECKING:
    from sketchshape.remote.server import Server

__all__ = [
    "AccessError",
    "AddResult",
    "BusyError",
    "ConflictError",
    "Damage",
    "Drawing",
    "DuplicateGroup",
    "Entry",
    "Event",
    "Filter",
    "Hit",
    "Hits",
    "InputError",
    "Library",
    "LibraryError",
    "LibraryInfo",
    "NotFoundError",
    "Pair",
    "Runtime",
    "SketchshapeError",
    "UnavailableError",
    "connect",
    "open",
    "server",
]


def open(
    path: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    runtime: Runtime | None = None,
    wait: float = 30,
) -> Library:
    """The library in a folder. The folder is made when the first mesh is added.

    `model` is a shipped model's name or a model folder, for a new library; an existing one keeps its
    own. `wait` is how many seconds to wait for another process before raising `BusyError`.
    """
    from sketchshape.embedded import EmbeddedLibrary

    return EmbeddedLibrary(Path(path).expanduser().absolute(), model, runtime or Runtime(), wait)


def connect(address: str, *, api_key: str | None = None, timeout: float = 30) -> Library:
    """A server's default library at "HOST:PORT", or a named one at "HOST:PORT/NAME". Behind TLS, put "https://" first.

    The key defaults to SKETCHSHAPE_API_KEY. `timeout` is the seconds that a call may take, retries
    included. Waiting for a job has no limit while the server answers.
    """
    from sketchshape.client import RemoteLibrary
    from sketchshape.remote.connection import Connection

    return RemoteLibrary(Connection(address, api_key or os.environ.get("SKETCHSHAPE_API_KEY"), timeout))


def server(address: str, *, api_key: str | None = None, timeout: float = 30) -> "Server":
    """For listing, creating and deleting a server's libraries. The arguments are those of `connect`."""
    from sketchshape.remote.server import Server

    return Server(address, api_key or os.environ.get("SKETCHSHAPE_API_KEY"), timeout)
