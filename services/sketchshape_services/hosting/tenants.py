"""What one replica keeps for each library."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from sketchshape_services.backends import Backends
from sketchshape_services.hosting.registry import DEFAULT, Listing, Registry

T = TypeVar("T")
LISTED_SECONDS = 1  # for which a list of the libraries is trusted


class Tenants(Generic[T]):
    """Each is made when it is first needed, and closed once its library is deleted."""

    def __init__(
        self, backends: Backends, make: Callable[[Backends], T], close: Callable[[T], None] = lambda _: None
    ) -> None:
        self.registry, self._make, self._close = Registry(backends), make, close
        self._made: dict[Listing, T] = {}
        self._changing, self._open, self._listed = threading.Lock(), [DEFAULT], -math.inf

    def get(self, name: str) -> T:
        """It asks the bucket each time, so that no call reaches a library after its deletion."""
        return self.of(self.registry.find(name))

    def of(self, listing: Listing) -> T:
        if (made := self._made.get(listing)) is None:
            with self._changing:
                if (made := self._made.get(listing)) is None:
                    made = self._made[listing] = self._make(self.registry.backends_of(listing))
        return made

    def all(self) -> dict[str, T]:
        """By name, the default one first."""
        if time.monotonic() > self._listed + LISTED_SECONDS:
            before = list(self._made)
            self._open = [listing for listing in self.registry.listings() if not listing.deleted]
            self._listed = time.monotonic()
            self._forget([listing for listing in before if listing not in self._open])
        return {listing.name: self.of(listing) for listing in self._open}

    def close(self) -> None:
        self._forget(list(self._made))

    def _forget(self, listings: list[Listing]) -> None:
        for made in filter(None, (self._made.pop(listing, None) for listing in listings)):
            self._close(made)
