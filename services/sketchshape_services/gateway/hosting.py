"""What gRPC and HTTP offer of a server's libraries as wholes. Each call is for the library that its caller names."""

from collections.abc import Callable
from typing import NoReturn, Protocol, TypeVar

from sketchshape.api.errors import LibraryError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape.api.results import LibraryInfo
from sketchshape_services.gateway.keys import Caller

T = TypeVar("T")


class Hosting(Protocol):
    def libraries(self, caller: Caller) -> list[LibraryInfo]:
        """Those in which the caller has a scope, by name."""

    def create(self, caller: Caller, model: str) -> None: ...

    def delete(self, caller: Caller, for_good: bool) -> None: ...

    def restore(self, caller: Caller) -> None: ...


class OneLibrary:
    """The `Hosting` of `ui`."""

    def __init__(self, count: Callable[[], int]) -> None:
        self.count = count

    def libraries(self, caller: Caller) -> list[LibraryInfo]:
        scopes = caller.needing((), DEFAULT_LIBRARY).scopes
        return [LibraryInfo(DEFAULT_LIBRARY, tuple(sorted(scopes)), self.count())] if scopes else []

    def only(self, name: str, own: T) -> T:
        """What it has for the library of that name."""
        return own if name == DEFAULT_LIBRARY else self._refuse()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise LibraryError("this server has only its default library; for several, run sketchshape serve")

    create = delete = restore = _refuse
