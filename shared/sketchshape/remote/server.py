"""A server's libraries."""

from typing import Self

from sketchshape.api.results import LibraryInfo
from sketchshape.remote.connection import Connection
from sketchshape.remote.messages import plain
from sketchshape.v1 import library_pb2 as pb


class Server:
    """Lists, creates and deletes the libraries of a service. `sketchshape.server` gives one."""

    def __init__(self, address: str, api_key: str | None, timeout: float) -> None:
        self._connection, self._key = Connection(address, api_key, timeout), api_key

    def libraries(self) -> list[LibraryInfo]:
        """Those in which the key has a scope, by name."""
        found = self._connection.call("ListLibraries", pb.ListLibrariesRequest())
        return [plain(LibraryInfo, library) for library in found.libraries]

    def create(self, name: str, *, model: str | None = None) -> None:
        """An empty one, with a shipped model or else the server's usual one. This and the others need "manage"."""
        self._connection.with_key(self._key, name).call("CreateLibrary", pb.CreateLibraryRequest(model=model))

    def delete(self, name: str, *, undoable: bool = True) -> None:
        """No call reaches it from then on. Unless it is not `undoable`, it can be restored for 30 days."""
        self._connection.with_key(self._key, name).call("DeleteLibrary", pb.DeleteLibraryRequest(for_good=not undoable))

    def restore(self, name: str) -> None:
        self._connection.with_key(self._key, name).call("RestoreLibrary", pb.RestoreLibraryRequest())

    def close(self) -> None:
        self._connection.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
