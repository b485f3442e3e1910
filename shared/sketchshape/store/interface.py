"""What a library needs of the place that holds it."""

from collections.abc import Iterator
from typing import Protocol


class Store(Protocol):
    """Named objects. Keys are made of hashes and fixed words, never of a user's text."""

    def get(self, key: str) -> bytes | None: ...

    def peek(self, key: str, count: int) -> tuple[bytes, int] | None:
        """An object's first bytes, and its length."""

    def has(self, key: str) -> bool: ...

    def put(self, key: str, data: bytes) -> None:
        """Atomic, and durable once it returns."""

    def delete(self, key: str) -> None:
        """Deleting what is not there is no error."""

    def keys(self, prefix: str) -> Iterator[str]:
        """Every key below a prefix that ends in a slash, in any order."""

    def versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        """As `keys`, each with a text that changes whenever its object does."""
