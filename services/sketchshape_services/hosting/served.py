"""A served library's engine, and the snapshot that spares a new one from reading every entry."""

import json
import logging
import re
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sketchshape.api.errors import BusyError, UnavailableError
from sketchshape.api.filters import Filter
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE, LogPosition
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.local.engine import Engine
from sketchshape.models.folder import Model
from sketchshape.stages.interfaces import Pipeline
from sketchshape.vectors.milvus import Connect, MilvusIndex
from sketchshape.vectors.rows import IndexLayout
from sketchshape_services.backends import Backends
from sketchshape_services.hosting.scratch import Scratch
from sketchshape_services.telemetry import timed

FEWEST_ENTRIES = 200  # that are worth a snapshot

log = logging.getLogger("sketchshape")


class TimedIndex(MilvusIndex):
    """Its work in this process counts as the index's time, as its calls to Milvus do."""

    nearest = timed("index")(MilvusIndex.nearest)
    shortlist = timed("index")(MilvusIndex.shortlist)
    rows = timed("index")(MilvusIndex.rows)


class ServedEngine(Engine):
    """It keeps its database, and its copy of the index, in a temporary folder.

    `snapshots/TOKEN/` has the index writer's files. `snapshots/N-TOKEN.json` comes last, with their checksums, and says
    that they had applied the log up to change N or further.
    """

    def __init__(
        self,
        backends: Backends,
        make_pipeline: Callable[[Model], Pipeline],
        catalog: Catalog | None = None,
        connect: Connect | None = None,
    ) -> None:
        """The writer gives a catalog and a way to Milvus of its own."""
        self.backends, self.scratch = backends, Scratch()
        self._saved: LogPosition | None = None  # of the index, in the last snapshot that it saved
        self.home, connect = self.scratch.path / "index", connect or backends.milvus.connected

        def make_index(catalog: Catalog, generation: str, layout: IndexLayout) -> MilvusIndex:
            large = backends.settings.milvus_index
            return TimedIndex(catalog, generation, layout, self.home, connect, backends.place, large)

        super().__init__(CatalogDatabase(catalog or backends.catalog, self.home), make_index, make_pipeline)

    def follow(self) -> None:
        """So that no caller waits for many changes to be read."""
        with suppress(BusyError):
            self.database.catch_up()
        if index := self._index():
            index.follow()
            for outdated in set(self.home.glob("matrix-*")) - {index.copy.folder}:
                shutil.rmtree(outdated)

    def start_from_snapshot(self) -> None:
        """Before any other use. Without a sound one, it reads the entries when it needs them."""
        for _ in range(2):  # a newer one may take its place meanwhile
            try:
                for key in self._snapshots()[-1:]:
                    files = json.loads(self.backends.store.get(key) or b"")
                    self.backends.catalog.for_each(lambda each: self._fetch(*each), files.items())
                return
            except (UnavailableError, OSError, *UNREADABLE) as error:
                log.warning("the snapshot of %s cannot be used: %r", self.backends.name, error)
                shutil.rmtree(self.home, ignore_errors=True)

    def snapshot_position(self) -> int | None:
        return next((int(key.removeprefix("snapshots/")[:12]) for key in self._snapshots()[-1:]), None)

    def save_snapshot(self, even_if_current: bool) -> None:
        """In place of any others. The caller is the one writer."""
        store, token, files = self.backends.store, secrets.token_hex(4), {}

        def add(path: Path) -> None:
            key = f"snapshots/{token}/{path.relative_to(self.home)}"
            files[key] = store.put_file(key, path)

        older = list(store.keys("snapshots/"))
        if self.database.count(Filter()) >= FEWEST_ENTRIES and (index := self._index()):
            self.follow()
            if (mark := index.copy.position()) == self._saved and older and not even_if_current:
                return
            position = min(self.database.copy_to(add).number, index.copy.copy_to(add).number)
            store.put(f"snapshots/{position:012d}-{token}.json", json.dumps(files).encode())
            self._saved = mark
        store.delete_all(older)

    def _fetch(self, key: str, checksum: int) -> None:
        if not (match := re.fullmatch(r"snapshots/\w+/((matrix-\w+/)?\w[\w.-]*)", key)):
            raise ValueError(f"{key!r:.80} is no part of a snapshot")
        (path := self.home / match[1]).parent.mkdir(parents=True, exist_ok=True)
        if self.backends.store.get_file(key, path) != checksum:
            raise ValueError(f"{key} does not match its checksum")

    def _snapshots(self) -> list[str]:
        keys = self.backends.store.keys("snapshots/")
        return [key for key in keys if re.fullmatch(r"snapshots/[0-9]{12}-[0-9a-f]{8}\.json", key)]

    def _index(self) -> MilvusIndex | None:
        return live.index if (live := self.live()) and isinstance(live.index, MilvusIndex) else None
