"""Which libraries there are, beside the default one.

libraries/NAME.json    its id, which is new each time that the name is taken, and when it was deleted
hosted/ID/…            its objects, as the default library has them at the top
dropped/ID             it is gone for good, and what it held is being deleted
"""

import json
import re
import secrets
import time
from dataclasses import asdict, dataclass, replace
from itertools import islice

from sketchshape.api.errors import ConflictError, DamagedError, InputError, LibraryError, UnavailableError
from sketchshape.api.limits import DEFAULT_LIBRARY, LIBRARY_NAME
from sketchshape.api.results import Action, Event
from sketchshape.catalog.changelog import UNREADABLE
from sketchshape.catalog.generations import create_library
from sketchshape.catalog.history import write_events
from sketchshape.catalog.trash import KEPT_SECONDS
from sketchshape.models.folder import Model
from sketchshape.vectors.milvus import collection_prefix, drop_collections
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.queue import JobQueue

LINGERING_SECONDS = 3600  # for which a call that began before a library was dropped may still write to it
DELETED_AT_ONCE = 1000


@dataclass(frozen=True)
class Listing:
    name: str
    id: str
    deleted: int | None = None  # in seconds since 1970


DEFAULT = Listing(DEFAULT_LIBRARY, "")


class Registry:
    """Any replica may change it, as each change is one conditional write."""

    def __init__(self, backends: Backends) -> None:
        self.backends, self.store = backends, backends.store
        self._known: dict[tuple[str, str], Listing] = {}  # by key and version

    def find(self, name: str) -> Listing:
        """One that is open."""
        if (listing := self._existing(name)[0]).deleted:
            raise LibraryError(f"the library {name} was deleted; restore it with: sketchshape libraries restore {name}")
        return listing

    def listings(self) -> list[Listing]:
        """The default one first. A damaged one is left out, and `find` says so."""
        known, before = {}, self._known
        for each in self.store.versions("libraries/"):
            if match := re.fullmatch(rf"libraries/({LIBRARY_NAME})\.json", each[0]):
                known[each] = before.get(each) or _decode(match[1], self.store.get(each[0]))
        self._known = {each: listing for each, listing in known.items() if listing}
        return [DEFAULT, *self._known.values()]

    def backends_of(self, listing: Listing) -> Backends:
        return self.backends.of(listing.name, listing.id) if listing.id else self.backends

    def create(self, name: str, model: Model, by: str) -> None:
        """It is whole before it is listed."""
        taken = ConflictError(f"there is a library {name} already, if perhaps deleted; choose another name")
        if name == DEFAULT_LIBRARY or self.store.has(_key(name)):
            raise taken
        if len(self.listings()) >= (most := self.backends.settings.max_libraries):
            raise LibraryError(f"the service has its limit of {most:,} libraries; delete one for good")
        create_library(self.backends_of(listing := Listing(name, secrets.token_hex(16))).catalog, model)
        self._tell(listing, "created", by)
        if not self.store.put_if(_key(name), _encode(listing), None) and self._existing(name)[0] != listing:
            self._drop(listing)
            raise taken

    def delete(self, name: str, for_good: bool, by: str) -> None:
        if name == DEFAULT_LIBRARY:
            raise InputError("the default library cannot be deleted; remove its entries instead")
        listing = self._change(name, int(time.time()), "deleted", by)
        if for_good:
            self._drop(listing)

    def restore(self, name: str, by: str) -> None:
        self._change(name, None, "reopened", by)

    def sweep(self) -> None:
        """Drop the libraries that were deleted long enough ago, and delete what dropped ones hold."""
        for listing in self.listings():
            if listing.deleted and listing.deleted + KEPT_SECONDS <= time.time():
                self._drop(listing)
        for key in list(self.store.keys("dropped/")):
            if re.fullmatch("dropped/[0-9a-f]{32}", key) and (data := self.store.get(key)):
                name, when = json.loads(data)
                self._erase(Listing(name, key.removeprefix("dropped/")))
                if when + LINGERING_SECONDS < time.time():
                    self.store.delete(key)

    def _existing(self, name: str) -> tuple[Listing, str | None]:
        if name == DEFAULT_LIBRARY:
            return DEFAULT, None
        data, version = self.store.versioned(_key(name))
        if data is None:
            raise LibraryError(f"there is no library {name}; make it with: sketchshape libraries create {name}")
        if (listing := _decode(name, data)) is None:
            raise DamagedError(f"{_key(name)} in the bucket is damaged; it must hold the id of a folder in hosted/")
        return listing, version

    def _change(self, name: str, deleted: int | None, action: Action, by: str) -> Listing:
        listing, version = self._existing(name)
        if self.store.has(f"dropped/{listing.id or 'none'}") and not deleted:
            raise LibraryError(f"the library {name} was deleted for good")
        if bool(listing.deleted) != bool(deleted):
            if not self.store.put_if(_key(name), _encode(replace(listing, deleted=deleted)), version):
                raise UnavailableError(f"the library {name} was changed meanwhile; try again")
            self._tell(listing, action, by)
        return listing

    def _drop(self, listing: Listing) -> None:
        self.store.put(f"dropped/{listing.id}", json.dumps([listing.name, time.time()]).encode())
        self._unlist(listing)

    def _unlist(self, listing: Listing) -> None:
        if (found := _decode(listing.name, self.store.get(_key(listing.name)))) and found.id == listing.id:
            self.store.delete(_key(listing.name))

    def _erase(self, listing: Listing) -> None:
        self._unlist(listing)
        backends = self.backends_of(listing)
        while keys := list(islice(backends.store.keys(""), DELETED_AT_ONCE)):
            backends.store.delete_all(keys)
        JobQueue(backends).erase()
        with backends.milvus.connected() as milvus:
            drop_collections(milvus, collection_prefix(backends.place))

    def _tell(self, listing: Listing, action: Action, by: str) -> None:
        write_events(self.backends_of(listing).store, [Event(time.time(), by, action)])


def _key(name: str) -> str:
    return f"libraries/{name}.json"


def _encode(listing: Listing) -> bytes:
    return json.dumps(asdict(listing)).encode()


def _decode(name: str, data: bytes | None) -> Listing | None:
    try:
        fields = json.loads(data or b"")
        listing = Listing(name, fields["id"], fields.get("deleted") and int(fields["deleted"]))
        return listing if re.fullmatch("[0-9a-f]{32}", listing.id) else None
    except UNREADABLE:
        return None
