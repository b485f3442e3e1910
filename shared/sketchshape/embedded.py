"""The embedded library: a folder store and a matrix index, used from this process."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from sketchshape.api.errors import BusyError, DamagedError, LibraryError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Order, Selection
from sketchshape.api.options import Repair, Runtime
from sketchshape.api.queries import Query, Viewpoint
from sketchshape.api.results import Damage, DuplicateGroup, Hit, Labels, Overview, Page, Progress
from sketchshape.catalog.archive import write_archive
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import MOVING_ON, is_first_default, live_model
from sketchshape.catalog.layout import FORMAT, HEAD, MANIFEST, Record, decode_manifest, hashed
from sketchshape.integrity.checking import check
from sketchshape.library import Library, PathLike
from sketchshape.local.engine import Engine
from sketchshape.models.backbones.frozen import FrozenLoader, load_frozen_backbone
from sketchshape.models.folder import Model, find_model
from sketchshape.sketches.normal import Picture
from sketchshape.stages.local import local_pipeline
from sketchshape.store.folder import FolderStore
from sketchshape.vectors.matrix import MatrixIndex
from sketchshape.writer.trash import empty_old_trash
from sketchshape.writer.upgrading import upgrade
from sketchshape.writer.writer import Writer

INDEX, REGISTER, LOCKS = "index", "register", "locks"
UPGRADE_NOTICE_SECONDS = 10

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
        self._path, self._wait = path, wait
        self._store = FolderStore(path)
        self._catalog = Catalog(self._store, path, listing_stamp=partial(self._store.changed_at, "entries"))
        self._is_read_only = _is_read_only(path)
        # What is derived from a library that cannot be written is kept in the cache.
        own = runtime.cache / "libraries" / hashed(str(path)) if self._is_read_only else path
        index = partial(MatrixIndex, root=own / INDEX, lock=own / LOCKS / "matrix", wait=wait)
        pipeline = partial(local_pipeline, store=self._store, runtime=runtime, load_frozen=load_frozen)
        self.engine = Engine(self._catalog, index, pipeline, True, CatalogDatabase(self._catalog, own / REGISTER, wait))
        self._chosen = None if model is None else find_model(model)
        self._check_folder()
        with suppress(DamagedError):  # it must open, to be mended
            if (live := live_model(self._catalog)) and is_first_default(live):
                self._chosen = None if model == "default" else self._chosen  # which is what made it
                self._tell_once(MOVING_ON)
            self.model()
            if self._catalog.needs_upgrade():
                with suppress(BusyError, LibraryError), self._as_only_writer(create=False, wait=0):
                    pass  # which upgrades it. One that is busy or cannot be written is read as it is.

    def reindex(self, model: PathLike | None = None, *, progress: Progress | None = None) -> None:
        self.move_to(self.model() if model is None else find_model(model), progress, create=False)

    def move_to(self, model: Model, progress: Progress | None, create: bool = True) -> None:
        with self._as_only_writer(create):
            self.engine.reindex(model, progress)
            self._chosen = None

    def writing(self) -> AbstractContextManager[Writer]:
        """For a server that carries out its callers' changes."""
        return self._destination(changing=True)

    def check_as_far_as(self, repair: Repair, progress: Progress | None) -> list[Damage]:
        """For a server, whose callers have the sources."""
        return self._check(repair, progress)

    def labels(self) -> Labels:
        self._recover()
        return self.engine.database.labels()

    def overview(self) -> Overview:
        self._recover()
        return self.engine.overview(self.model(), self.engine.database.count(Selection()))

    def _browse(self, selection: Selection, order: Order, offset: int, count: int) -> Page:
        self._recover()
        records = self.engine.database.records(selection, order, offset, count)
        return Page([record.entry for record in records], self.engine.database.count(selection))

    def count(self) -> int:
        return len(self._catalog.slots())

    def close(self) -> None:
        """It holds no lock or connection between calls."""

    @contextmanager
    def _destination(self, changing: bool, like: Catalog | None = None) -> Iterator[Writer]:
        if not changing:
            self._recover()
            yield self.engine.writer(self.model())
            return
        with self._as_only_writer(create=True):
            yield self.engine.writer(self.model(like))

    def _takes_photos(self) -> bool:
        return self.model().config.takes_photos

    def _export(self, stream: BinaryIO) -> None:
        self._require_library()
        with nullcontext() if self._is_read_only else self._as_only_writer(create=False):
            model = self.model()
            write_archive(self._catalog, model.fingerprint, model.files(), stream)

    def _check(self, repair: Repair, progress: Progress | None) -> list[Damage]:
        with suppress(DamagedError):
            self._require_library()
        if self._is_read_only and repair == "nothing":
            return check(self.engine, repair, progress)
        with self._locked(self._wait):
            if not self._catalog.log.has_lost_its_head():  # which is for the check to find
                self._catalog.recover()
            return check(self.engine, repair, progress)

    def _find(self, id: str) -> Record:
        return self._catalog.find(id)

    def _search(self, query: Query) -> list[Hit]:
        self._recover()
        return self.engine.search(query)

    def _duplicates(self, selection: Selection, of: str | None, progress: Progress | None) -> list[DuplicateGroup]:
        self._recover()
        groups = []
        for found in self.engine.duplicates(selection, of):
            if isinstance(found, DuplicateGroup):
                groups.append(found)
            elif progress:
                progress(*found)
        return groups

    def _view(self, id: str, viewpoint: Viewpoint) -> Picture:
        return self.engine.view(id, viewpoint)

    def _original(self, record: Record) -> MeshFile:
        return self._catalog.original(record)

    def model(self, like: Catalog | None = None) -> Model:
        """The library's own model, or else the one that it will be made with."""
        if (own := live_model(self._catalog)) is None:
            if not self._chosen and like and (theirs := live_model(like)):
                return Model(theirs.files().get, like.place, theirs.fingerprint)  # which outlives an export's file
            return self._chosen or find_model("default")
        if self._chosen and self._chosen.fingerprint != own.fingerprint:
            raise LibraryError(
                f"{self._path} was made with another model ({own.config.name}); leave the model out, "
                "or move the library to the new one with reindex --model"
            )
        return own

    def _check_folder(self) -> None:
        """A library deletes what it no longer needs, so it never moves in among other files."""
        try:
            if self._path.exists() and not decode_manifest(self._store.get(MANIFEST) or b"", self._path):
                names = {path.name for path in self._path.iterdir() if not path.name.startswith(".")}
                if names and LOCKS not in names and not self._store.has(HEAD):
                    raise LibraryError(f"{self._path} holds other files; give a library a folder of its own")
        except OSError as error:
            raise LibraryError(f"{self._path} cannot be opened as a library ({error.strerror})") from None

    def _tell_once(self, notice: str) -> None:
        """A folder that cannot be written cannot follow the advice either."""
        with suppress(OSError):
            (self._path / LOCKS).mkdir(exist_ok=True)
            (self._path / LOCKS / "told-of-default").touch(exist_ok=False)
            log.warning(notice)

    def _recover(self) -> None:
        if self._catalog.needs_recovery() and not self._is_read_only:
            with suppress(BusyError), self._locked(wait=0):  # or else the change is under way, not abandoned
                self._catalog.recover()

    def _upgrade(self) -> None:
        log.info("Upgrading %s to format %d, once. If this is stopped, it goes on at the next use.", self._path, FORMAT)
        told = time.monotonic()
        for done, total in upgrade(self.engine.writer(self.model())):
            if time.monotonic() - told > UPGRADE_NOTICE_SECONDS:
                log.info("%s of %s entries are upgraded", f"{done:,}", f"{total:,}")
                told = time.monotonic()

    def _require_library(self) -> None:
        if self._catalog.generation() is None:
            raise LibraryError(f"{self._path} holds no library yet; add some meshes first")

    @contextmanager
    def _as_only_writer(self, create: bool, wait: float | None = None) -> Iterator[None]:
        if not create:
            self._require_library()
        with self._locked(self._wait if wait is None else wait):
            self._catalog.recover()
            if self._catalog.needs_upgrade():
                self._upgrade()
            empty_old_trash(self._catalog)
            yield

    @contextmanager
    def _locked(self, wait: float) -> Iterator[None]:
        try:
            with FileLock(self._path / LOCKS / "writer", timeout=wait):
                self._store.discard_partial_writes()
                yield
        except Timeout:
            raise BusyError(f"another process is changing {self._path}; try again when it is done") from None
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise LibraryError(
                f"{error.filename or self._path} cannot be written ({error.strerror}); "
                "what was reported done is safe, so mend that and run this again"
            ) from error


def _is_read_only(path: Path) -> bool:
    folders = [path, *(path / name for name in (INDEX, REGISTER, LOCKS))]
    return any(os.path.isdir(folder) and not os.access(folder, os.W_OK) for folder in folders)  # noqa: PTH112
