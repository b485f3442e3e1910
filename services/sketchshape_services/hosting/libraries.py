"""A gateway's libraries."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sketchshape.api.errors import InputError, SketchshapeError, UnavailableError
from sketchshape.api.results import LibraryInfo
from sketchshape.models.folder import SHIPPED, Model, find_model
from sketchshape.stages.interfaces import Pipeline
from sketchshape_services.backends import Backends
from sketchshape_services.gateway.keys import Caller
from sketchshape_services.gateway.servicer import LibraryServicer
from sketchshape_services.hosting.served import ServedEngine
from sketchshape_services.hosting.tenants import Tenants
from sketchshape_services.ingest.intake import Intake
from sketchshape_services.ingest.queue import JobQueue

OPENING_SECONDS = 15  # for which a caller waits until a new library can be searched

log = logging.getLogger("sketchshape")


class HostedLibrary:
    def __init__(self, pipelines: Callable[[Backends], Callable[[Model], Pipeline]], backends: Backends) -> None:
        self.engine = ServedEngine(backends, pipelines(backends))
        self.engine.start_from_snapshot()
        self.servicer = LibraryServicer(self.engine, Intake(backends), backends.settings.max_upload_bytes)

    def check_ready(self) -> None:
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")
        live.index.check_ready()


class Libraries(Tenants[HostedLibrary]):
    """See `sketchshape_services.gateway.hosting.Hosting`."""

    def __init__(self, backends: Backends, pipelines: Callable[[Backends], Callable[[Model], Pipeline]]) -> None:
        super().__init__(backends, partial(HostedLibrary, pipelines), lambda library: library.engine.scratch.close())

    def libraries(self, caller: Caller) -> list[LibraryInfo]:
        found = []
        for listing in sorted(self.registry.listings(), key=lambda listing: listing.name):
            scopes = caller.needing((), listing.name).scopes
            if "manage" in scopes or (scopes and not listing.deleted):
                entries = JobQueue(self.registry.backends_of(listing)).size()
                found.append(LibraryInfo(listing.name, tuple(sorted(scopes)), entries, listing.deleted))
        return found

    def create(self, caller: Caller, model: str) -> None:
        if model and model not in (shipped := sorted(folder.name for folder in SHIPPED.iterdir())):
            raise InputError(
                f"choose one of the models {', '.join(shipped)}; for your own, run reindex --model afterwards"
            )
        self.registry.create(caller.library, find_model(model or self.registry.backends.settings.model), caller.name)
        deadline = time.monotonic() + OPENING_SECONDS
        while time.monotonic() < deadline:  # it is made all the same, so this must not fail and be tried again
            with suppress(SketchshapeError):
                return self.get(caller.library).check_ready()
            time.sleep(0.2)
        return None

    def delete(self, caller: Caller, for_good: bool) -> None:
        self.registry.delete(caller.library, for_good, caller.name)

    def restore(self, caller: Caller) -> None:
        self.registry.restore(caller.library, caller.name)

    def follow(self) -> None:
        for name, library in self.all().items():
            try:
                library.engine.follow()
            except SketchshapeError as error:
                log.warning("%s is not followed: %s", name, error)

    def check_ready(self) -> None:
        """Any that can be searched shows that the stores answer. One team's damage must not shut out the others."""
        *others, last = self.all().values()
        for library in others:
            with suppress(SketchshapeError):
                return library.check_ready()
        return last.check_ready()
