"""A labelled gallery, indexed in a library in the cache folder, where a later run finds it."""

import json
import logging
import tempfile
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import AcquireReturnProxy, FileLock, Timeout

from sketchshape.api.errors import InputError
from sketchshape.api.options import Match, Runtime
from sketchshape.api.queries import Drawing, Query
from sketchshape.api.records import hashed
from sketchshape.api.results import Hit, Progress
from sketchshape.api.shapes import Axis
from sketchshape.embedded import EmbeddedLibrary
from sketchshape.library import Library
from sketchshape.local.engine import Engine
from sketchshape.models.folder import CONFIG, Model
from sketchshape.search.finder import Finder
from sketchshape.search.probes import make_probe
from sketchshape.search.searching import search
from sketchshape.stages.interfaces import Pipeline
from sketchshape.vectors.rows import Row
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import Labelled
from sketchshape_training.overrides import override

log = logging.getLogger("sketchshape")


@dataclass(frozen=True)
class Gallery:
    """A library, with what is known of its entries. Only an embedded one has an engine."""

    library: Library
    ids: dict[Path, str] = field(default_factory=dict)  # of every entry, distractors too
    labels: dict[str, str] = field(default_factory=dict)  # by entry id; the library itself never sees them

    @property
    def engine(self) -> Engine:
        assert isinstance(self.library, EmbeddedLibrary)
        return self.library.engine

    @property
    def pipeline(self) -> Pipeline:
        live = self.engine.live()
        assert live
        return live.pipeline

    def best_without(self, drawing: Drawing, match: Match, ids: Container[str]) -> list[Hit]:
        """A first screen of hits, as if those entries were not there."""
        engine, query = self.engine, Query(subject=drawing, match=match, top_k=36)
        live, others = engine.live(), frozenset(hashed(each) for each in self.ids.values() if each not in ids)
        assert live
        probe = make_probe(query, live.channels, engine.catalog)
        return search(live.channels, Finder(live.index, engine.database, query, others, False), probe, query)

    def candidate(self, entry_id: str) -> Row:
        catalog = self.engine.catalog
        record = catalog.find(entry_id)
        return Row(entry_id, "", record.shape, catalog.features(self.pipeline.model.fingerprint, record))


def with_search_settings(model: Model, settings: Sequence[str]) -> Model:
    """The same weights and fingerprint, ranked another way."""
    search, files = override(model.config.search, settings, "the model's search section"), model.files()
    files[CONFIG] = json.dumps(json.loads(files[CONFIG]) | {"search": search.model_dump(mode="json")}).encode()
    return Model(files.get, model.config.name)


def _take_turn(lock: FileLock) -> AcquireReturnProxy:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run that uses this gallery")
        return lock.acquire()


@contextmanager
def open_gallery(
    shapes: Sequence[Labelled],
    model: Model,
    runtime: Runtime,
    up: Axis | Literal["auto"],
    progress: Progress | None = None,
    distractors: Sequence[Path] = (),
) -> Iterator[Gallery]:
    """Runs that share a gallery take turns, as each gives it their own search settings."""
    paths = [*(shape.path for shape in shapes), *distractors]
    key = [model.fingerprint, runtime.device, runtime.precision, up, [str(path.resolve()) for path in paths]]
    folder = runtime.cache / "galleries" / hashed(repr(key))
    with _take_turn(FileLock(folder.with_suffix(".lock"))), tempfile.TemporaryDirectory() as chosen:
        for name, data in model.files().items():
            Path(chosen, name).write_bytes(data)
        with EmbeddedLibrary(folder, chosen, runtime, wait=0, load_frozen=CachedBackbone) as library:
            results = library.add(paths, up=up, link=True, progress=progress)
            if errors := [result.error for result in results if result.error]:
                raise InputError(f"{errors[0]}. A score needs the whole gallery")
            ids = {Path(result.path): str(result.id) for result in results}
            gallery = Gallery(library, ids, {ids[shape.path]: shape.label for shape in shapes})
            if gallery.pipeline.model.config.search != model.config.search:
                library.reindex(chosen)
            yield gallery
