"""Who may call a route. It is settled from the headers, before a body is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args
from urllib.parse import urlsplit

from fastapi import Request

from sketchshape import Library
from sketchshape.api.errors import ScopeError
from sketchshape_services.gateway.keys import ANYONE, Caller, Keyring, Scope

API = "/api/v1"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
EVERY_SCOPE: tuple[Scope, ...] = get_args(Scope)
SCOPES: dict[str, tuple[Scope, ...]] = {
    **dict.fromkeys(["search", "view", "duplicates"], ("search",)),
    **dict.fromkeys(["entries", "entry", "labels"], ("search", "write")),
    **dict.fromkeys(["download", "export"], ("download",)),
    **dict.fromkeys(["upload", "add", "update", "remove", "restore", "trash", "empty-trash"], ("write",)),
    **dict.fromkeys(["import", "check", "reindex"], ("write",)),
}


@dataclass(frozen=True)
class Site:
    library: Callable[[str, str], Library]  # for a caller's API key, and its name
    keyring: Keyring | None  # without one, whoever can reach loopback may do anything
    max_upload_bytes: int

    def admit(self, request: Request) -> Caller:
        origin, host = request.headers.get("origin"), request.headers.get("host", "")
        if origin is not None and origin.partition("://")[2] != host:
            raise ScopeError("a page from another origin may not call this server")
        if self.keyring:
            needed = SCOPES.get(request.scope["path"].removeprefix(f"{API}/"), EVERY_SCOPE)
            return self.keyring.authorise(request.headers.get("authorization", ""), needed)
        # Another site can point its own name at loopback, and would then count as the same origin.
        if urlsplit(f"//{host}").hostname not in LOOPBACK:
            raise ScopeError("without an API key, this server answers only as localhost or 127.0.0.1")
        return ANYONE
