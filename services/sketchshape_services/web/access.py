"""Who may call a route. It is settled from the headers, before a body is read."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request

from sketchshape import Library
from sketchshape.api.errors import ScopeError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape_services.gateway.hosting import Hosting
from sketchshape_services.gateway.keys import ANYONE, Caller, Keyring, Scope
from sketchshape_services.ports import LOOPBACK
from sketchshape_services.settings import ServiceSettings

API = "/api/v1"
SCOPES: dict[str, tuple[Scope, ...]] = {
    **dict.fromkeys(["search", "view", "duplicates"], ("search",)),
    **dict.fromkeys(["entries", "entry", "labels", "pairs", "pair-drawing"], ("search", "write")),
    **dict.fromkeys(["download", "export"], ("download",)),
    **dict.fromkeys(["upload", "add", "update", "remove", "restore", "trash", "empty-trash"], ("write",)),
    **dict.fromkeys(["import", "check", "reindex", "history", "add-pair", "remove-pairs"], ("write",)),
    **dict.fromkeys(["create-library", "delete-library", "restore-library"], ("manage",)),
    "library": ("search", "write", "download"),
    "libraries": (),
}


@dataclass(frozen=True)
class Site:
    library: Callable[[str, Caller], Library]  # for a caller's API key, and who that is
    hosting: Hosting
    keyring: Keyring | None  # without one, whoever can reach loopback may do anything
    settings: ServiceSettings

    def admit(self, request: Request) -> Caller:
        origin, host = request.headers.get("origin"), request.headers.get("host", "")
        if origin is not None and origin.partition("://")[2] != host and origin not in self.settings.origins:
            raise ScopeError(
                "a page from another origin may not call this server, unless SKETCHSHAPE_ALLOWED_ORIGINS names it"
            )
        # Another site can point its own name at loopback, and would then count as the same origin.
        if not self.keyring and urlsplit(f"//{host}").hostname not in LOOPBACK:
            raise ScopeError("without an API key, this server answers only as localhost or 127.0.0.1")
        caller = self.keyring.identify(request.headers.get("authorization", "")) if self.keyring else ANYONE
        needed = SCOPES.get(request.scope["path"].removeprefix(f"{API}/"), SCOPES["library"])
        return caller.needing(needed, request.query_params.get("library", DEFAULT_LIBRARY))
