"""API keys and their scopes."""

import hashlib
import json
import logging
import os
import secrets
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BaseModel, Field, SecretStr, TypeAdapter

from sketchshape.api.errors import AccessError, InputError, ScopeError
from sketchshape.api.limits import DEFAULT_LIBRARY, LIBRARY_NAME, check_library_name

Scope = Literal["search", "download", "write", "manage"]
# A scope in a named library, in every library (*), or else in the default one.
GRANT = rf"^(({LIBRARY_NAME}|\*):)?({'|'.join(get_args(Scope))})$"
EVERYTHING = frozenset(f"*:{scope}" for scope in get_args(Scope))
FIRST_KEYS = {"admin": EVERYTHING, "search": {"search"}}
LIBRARY_KEYS = ".keys.json"  # in a library's folder, for ui. An export leaves it out.

log = logging.getLogger("sketchshape")


class Key(BaseModel):
    key: str = Field(min_length=16)
    scopes: set[Annotated[str, Field(pattern=GRANT)]]


class Caller(NamedTuple):
    name: str  # the key's, for the logs
    grants: frozenset[str]
    library: str = DEFAULT_LIBRARY  # that the call is for

    @property
    def scopes(self) -> set[Scope]:
        places = {"*:", f"{self.library}:", *[""] * (self.library == DEFAULT_LIBRARY)}
        return {scope for scope in get_args(Scope) for place in places if place + scope in self.grants}

    @property
    def sees_paths(self) -> bool:
        """A sync needs them, and an export has them."""
        return not self.scopes.isdisjoint({"write", "download"})

    def needing(self, any_of: Collection[Scope], library: str) -> "Caller":
        """In that library. The refusal is the same whether or not there is such a library."""
        caller = self._replace(library=check_library_name(library))
        if any_of and caller.scopes.isdisjoint(any_of):
            raise ScopeError(f"this key lacks the {' or '.join(any_of)} scope in the library {library}")
        return caller


ANYONE = Caller("", EVERYTHING)  # on a server without keys


def read_keys(path: Path) -> dict[str, Key]:
    try:
        return TypeAdapter(dict[str, Key]).validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):  # their text could quote a key
        raise InputError(
            f'{path} must be JSON like {{"NAME": {{"key": "16 OR MORE CHARACTERS", "scopes": ["search"]}}}}'
        ) from None


def write_private(path: Path, text: str) -> None:
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def write_keys(path: Path, keys: dict[str, Key]) -> None:
    """A server that reads it meanwhile sees all of the old or all of the new."""
    written = {name: {"key": key.key, "scopes": sorted(key.scopes)} for name, key in keys.items()}
    write_private(partial := path.with_suffix(".partial"), json.dumps(written, indent=2) + "\n")
    partial.replace(path)


def create_keys(path: Path) -> None:
    write_keys(path, {name: Key(key=secrets.token_hex(24), scopes=set(scopes)) for name, scopes in FIRST_KEYS.items()})


class Keyring:
    """The file is read again when it changes, so keys are added and revoked without a restart.

    While it cannot be read, none of its keys works: the edit that broke it may have been to revoke one.
    """

    def __init__(self, path: Path | None, master: SecretStr | None) -> None:
        if not (path or master):
            raise InputError("set SKETCHSHAPE_KEYS_FILE or SKETCHSHAPE_API_KEY; the service never runs open")
        self.path, self._stamp, self._reading = path, _stamp(path), threading.Lock()
        owner = ANYONE._replace(name="environment")
        self._master = {_digest(master.get_secret_value()): owner} if master else {}
        self._keys: dict[bytes, Caller] | None = self._read()

    def is_readable(self) -> bool:
        return self._current() is not None

    def names_libraries(self) -> bool:
        grants = (grant for caller in (self._keys or {}).values() for grant in caller.grants)
        return any(grant.rpartition(":")[0] not in ("", "*", DEFAULT_LIBRARY) for grant in grants)

    def identify(self, header: str) -> Caller:
        keys, (scheme, _, key) = self._current(), header.partition(" ")
        # Looked up by hash, so the time that it takes says nothing about a key.
        if scheme.lower() != "bearer" or (found := (keys or self._master).get(_digest(key))) is None:
            if keys is None:
                raise AccessError("the server's keys file is damaged, so none of its keys works; tell its operator")
            raise AccessError('give a valid API key, in SKETCHSHAPE_API_KEY or as "authorization: Bearer KEY"')
        return found

    def _current(self) -> dict[bytes, Caller] | None:
        with self._reading:
            if (now := _stamp(self.path)) != self._stamp:
                self._stamp, self._keys = now, None
                try:
                    self._keys = self._read()
                except InputError as error:
                    log.error("No key in the keys file works until it is mended: %s", error)
            return self._keys

    def _read(self) -> dict[bytes, Caller]:
        keys = read_keys(self.path) if self.path else {}
        return {_digest(key.key): Caller(name, frozenset(key.scopes)) for name, key in keys.items()} | self._master


def _stamp(path: Path | None) -> object:
    """It also changes with the file's permissions, and when an older copy is put back."""
    with suppress(OSError):
        return path and ((status := path.stat()).st_ino, status.st_size, status.st_ctime_ns)
    return None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.strip().encode()).digest()
