"""The embedded library: a folder store and a matrix index, used from this process."""

import copy
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from sketchshape.api.commands import EntryCommand, LibraryCommand, Outcome, Plan, Put, Reindex
from sketchshape.api.errors import BusyError, DamagedError, LibraryError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Filter, Lookup, Slice
from sketchshape.api.options import Runtime
from sketchshape.api.queries import Drawing, Query, Viewpoint
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import Damage, DuplicateGroup, Event, Hits, Labels, Overview, Page, Progress
from sketchshape.catalog.archive import write_archive
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import live_model
from sketchshape.catalog.migrations import FORMAT
from sketchshape.catalog.pairs import read_pair
from sketchshape.catalog.trash import drop_expired
from sketchshape.catalog.verifying import damaged_entries
from sketchshape.library import Library, PathLike
from sketchshape.local import folder
from sketchshape.local.embedding import Embedding
from sketchshape.local.engine import Engine
from sketchshape.models.backbones.frozen import FrozenLoader, load_frozen_backbone
from sketchshape.models.folder import Model, find_model, from_a_caller, is_shipped_as
from sketchshape.sketches.normal import Picture
from sketchshape.stages.local import local_pipeline
from sketchshape.store.folder import FolderStore
from sketchshape.sync.incoming import Apply
from sketchshape.sync.reporting import Fates
from sketchshape.vectors.matrix import MatrixIndex
from sketchshape.writer.upgrading import upgrade

UPGRADE_NOTICE_SECONDS, FOREVER = 10, -1

log = logging.getLogger(__name__)


class EmbeddedLibrary(Library):
    """A library in a folder. Processes search it side by side, and take turns to change it."""

    def __init__(
        self,
        path: Path,
        model: PathLike | None,
        runtime: Runtime,
        wait: float,
        load_frozen: FrozenLoader = load_frozen_backbone,
    ) -> None:
        self._path, self._wait, self._store, self._sender = path, wait, FolderStore(path), ""
        self._catalog = Catalog(self._store, path, listing_stamp=partial(self._store.changed_at, "entries"))
        self._is_read_only = folder.is_read_only(path)
        # What is derived from a library that cannot be written is kept in the cache.
        own = runtime.cache / "libraries" / hashed(str(path)) if self._is_read_only else path
        database = CatalogDatabase(self._catalog, own / folder.INDEX, wait)
        index = partial(MatrixIndex, home=database.folder, lock=own / folder.LOCKS / "matrix", wait=wait)
        pipeline = partial(local_pipeline, store=self._store, runtime=runtime, load_frozen=load_frozen)
        self.engine = Engine(database, index, pipeline)
        self.embedding = Embedding(self.engine, partial(self._as_only_writer, FOREVER))
        self._chosen = None if model is None else find_model(model)
        folder.check_is_ours(path, self._catalog)
        with suppress(DamagedError):  # it must open, to be mended
            own_model = self.model()
            # A shipped model's name also stands for what an earlier release shipped under it.
            if (
                self._chosen
                and self._chosen.fingerprint != own_model.fingerprint
                and not is_shipped_as(own_model, model)
            ):
                raise LibraryError(
                    f"{path} was made with another model ({own_model.config.name}); leave the model out, "
                    "or move the library to the new one with reindex --model"
                )
            if self._catalog.needs_upgrade():
                with suppress(BusyError, LibraryError), self._as_only_writer(wait=0):
                    pass  # which upgrades it. One that is busy or cannot be written is read as it is.

    def model(self, like: Catalog | None = None) -> Model:
        """The library's own model, or else the one that it will be made with."""
        if own := live_model(self._catalog):
            return own
        if not self._chosen and like and (theirs := live_model(like)):
            model = Model(theirs.files().get, like.place, theirs.fingerprint)  # which outlives an export's file
            return from_a_caller(model) if self._sender else model
        return self._chosen or find_model("default")

    def acting_for(self, sender: str) -> Self:
        """The same library, whose log and trash name an API key for what is done through it."""
        other = copy.copy(self)
        other._sender = sender
        return other

    def carry_out(self, command: EntryCommand) -> list[Record]:
        """For a server, as is `run`."""
        records = self._carry_out([command])
        self._leave([record.entry.id for record in records if record.entry.waiting and isinstance(command, Put)])
        return records

    def run(self, command: LibraryCommand, progress: Progress) -> list[Damage]:
        return self._run(command, progress)

    def labels(self) -> Labels:
        return self._recovered().database.labels()

    def overview(self) -> Overview:
        return self.engine.overview(self.model(), self._recovered().database.count(Filter()))

    def pair_drawing(self, pair_id: str) -> Drawing:
        return read_pair(self._recovered().database, pair_id)

    def close(self) -> None:
        """It holds no lock or connection between calls."""

    @contextmanager
    def _changing(self, like: Catalog | None = None) -> Iterator[Apply]:
        def signed(plan: Plan) -> EntryCommand | Record:
            return made if isinstance(made := plan(), Record) else replace(made, by=made.by or self._sender)

        def apply(plans: Iterable[Plan]) -> Iterator[Outcome]:
            return self.engine.writer(self.model(like)).apply(partial(signed, plan) for plan in plans)

        with self._as_only_writer(self._wait):
            yield apply

    def _run(self, command: LibraryCommand, progress: Progress | None) -> list[Damage]:
        command = replace(command, by=command.by or self._sender)
        if isinstance(command, Reindex):
            if not command.files:
                self._require_library()
            with self._as_only_writer(self._wait, despite_damage=bool(command.files)):
                self.engine.run(command, progress)
            for entry_id, outcome in self.embedding.follow(self.embedding.waiting_ids()):
                if isinstance(outcome, Exception):
                    log.warning("%s could not be embedded: %s", entry_id, outcome)
            return []
        with suppress(DamagedError):
            self._require_library()
        if self._is_read_only and command.repair == "nothing":
            return self.engine.run(command, progress)
        with folder.locked(self._store, self._wait):
            if not self._catalog.log.has_lost_its_head():  # which is for the check to find
                self._catalog.recover()
            return self.engine.run(command, progress)

    def _follow(self, ids: Sequence[str], on_step: Callable[[], None]) -> Fates:
        return self.embedding.follow(ids, on_step)

    def _leave(self, ids: Sequence[str]) -> None:
        for entry_id in ids:
            self.embedding.failures.pop(hashed(entry_id), None)
            self.embedding.go_on()

    def _takes_photos(self) -> bool:
        return self.model().config.takes_photos

    def _export(self, stream: BinaryIO) -> None:
        self._require_library()
        with nullcontext() if self._is_read_only else self._as_only_writer(self._wait):
            write_archive(self._catalog, self.model(), stream)

    def _find(self, id: str) -> Record:
        return self._catalog.find(id, or_trash=True)

    def _records(self, lookup: Lookup) -> list[Record]:
        return self._recovered().database.records(lookup)

    def _history(self, id: str, offset: int, count: int) -> list[Event]:
        return self._recovered().database.history(id, offset, count)

    def _damaged(self, ids: Sequence[str], thorough: bool) -> set[str]:
        return damaged_entries(self._catalog, ids, thorough)

    def _search(self, query: Query) -> Hits:
        return self._recovered().search(query)

    def _read(self, drawing: Drawing) -> list[Drawing]:
        return self._recovered().read(drawing)

    def _browse(self, lookup: Lookup, part: Slice) -> Page:
        records = self._recovered().database.records(lookup, part.order, part.offset, part.count)
        return Page([record.entry for record in records], self.engine.database.count(lookup))

    def _duplicates(self, wanted: Filter, of: str | None, progress: Progress) -> list[DuplicateGroup]:
        groups = []
        for found in self._recovered().duplicates(wanted, of):
            if isinstance(found, DuplicateGroup):
                groups.append(found)
            else:
                progress(*found)
        return groups

    def _view(self, id: str, viewpoint: Viewpoint) -> Picture:
        return self.engine.view(id, viewpoint)

    def _original(self, record: Record) -> MeshFile:
        return self._catalog.original(record)

    def _recovered(self) -> Engine:
        if self._catalog.needs_recovery() and not self._is_read_only:
            with suppress(BusyError), folder.locked(self._store, 0):  # or else the change is under way, not abandoned
                self._catalog.recover()
        return self.engine

    def _require_library(self) -> None:
        if self._catalog.generation() is None:
            raise LibraryError(f"{self._path} holds no library yet; add some meshes first")

    @contextmanager
    def _as_only_writer(self, wait: float, despite_damage: bool = False) -> Iterator[None]:
        with folder.locked(self._store, wait):
            self._catalog.recover()
            with suppress(*[DamagedError] * despite_damage):
                if self._catalog.needs_upgrade():
                    self._upgrade()
            drop_expired(self.engine.database)
            yield

    def _upgrade(self) -> None:
        log.info("Upgrading %s to format %d, once. If this is stopped, it goes on at the next use.", self._path, FORMAT)
        folder.drop_outdated_indexes(self._path)
        told = time.monotonic()
        for done, total in upgrade(self.engine.writer(self.model())):
            if time.monotonic() - told > UPGRADE_NOTICE_SECONDS:
                log.info("%s of %s entries are upgraded", f"{done:,}", f"{total:,}")
                told = time.monotonic()
