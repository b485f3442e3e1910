"""A catalog, its index and its model's pipeline, kept on the same generation."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sketchshape.api.commands import Check, LibraryCommand
from sketchshape.api.errors import DamagedError, LibraryError, UnavailableError
from sketchshape.api.filters import Filter, Lookup
from sketchshape.api.limits import MAX_TOP_K
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.queries import Drawing, GivenShape, Query, StoredShape, Viewpoint
from sketchshape.api.results import Damage, DuplicateGroup, Event, Hit, Hits, Overview, Progress
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import keep_model, live_model, stored_model
from sketchshape.catalog.history import write_events
from sketchshape.catalog.layout import normal_form_key
from sketchshape.channels.registry import Channels
from sketchshape.integrity.checking import check
from sketchshape.models.folder import Model
from sketchshape.models.runtime.runners import on_host
from sketchshape.search.containing import find_containers
from sketchshape.search.duplicates import Duplicates, Steps
from sketchshape.search.finder import Finder
from sketchshape.search.probes import make_probe, with_wishes
from sketchshape.search.searching import search
from sketchshape.sketches.normal import Picture
from sketchshape.stages.interfaces import Pipeline
from sketchshape.stages.pages import views_of
from sketchshape.vectors.interface import VectorIndex
from sketchshape.vectors.rows import IndexLayout
from sketchshape.writer.upgrading import read_paint
from sketchshape.writer.writer import Writer

SEARCH_RETRIES = 3
SPARE_HITS = 3  # times as many are looked through for distinct ones, and so on if those are too few


@dataclass(frozen=True)
class Generation:
    """One model's channels, and the index of the features that they made."""

    channels: Channels
    index: VectorIndex
    edition: str | None = None  # of the manifest, when the model's settings were read

    @property
    def pipeline(self) -> Pipeline:
        return self.channels.pipeline


class Engine:
    """Searches, draws and changes one library. The embedded library has one, and so has each part of the service.

    A host says where the stages run and what holds the index. The engine asks the catalog which model is live at
    every call, so that it follows a change of model by any process, and never mixes two models' vectors.
    """

    def __init__(
        self,
        database: CatalogDatabase,
        make_index: Callable[[Catalog, str, IndexLayout], VectorIndex],
        make_pipeline: Callable[[Model], Pipeline],
    ) -> None:
        self.catalog, self.database = database.catalog, database
        self.make_index, self.make_pipeline = make_index, make_pipeline
        self._loaded: dict[str, Generation] = {}

    def search(self, query: Query) -> Hits:
        return Hits(self._hits(query), self._unseen(query))

    def _unseen(self, query: Query) -> int:
        """A drawing or a shape can be compared by its look alone."""
        has_look = isinstance(query.subject, Drawing | StoredShape | GivenShape) and query.match != "category"
        if query.is_for_containers or not self.database.waiting():
            return 0
        return self.database.count(Lookup(**vars(query.filter), waiting=(LOOK,) if has_look else (KIND, LOOK)))

    def _hits(self, query: Query) -> list[Hit]:
        if (live := self.live()) is None:
            for entry_id in [
                *query.left_out,
                *([query.containing.id] if isinstance(query.containing, StoredShape) else []),
            ]:
                self.catalog.find(entry_id)
            return []
        for retries in range(SEARCH_RETRIES):
            try:
                return self._search(live, query, is_retry=retries > 0)
            except LibraryError:  # under this search a hit was removed, the model replaced or the index found damaged
                live = self.live() or live
            except UnavailableError:
                if (latest := self.live() or live) is live:
                    raise
                live = latest  # the earlier model's index was dropped under this search
        return self._search(live, query, is_retry=True)

    def _search(self, live: Generation, query: Query, is_retry: bool) -> list[Hit]:
        if query.offset:
            return self._search(live, replace(query, top_k=query.offset + query.top_k, offset=0), is_retry)[
                query.offset :
            ]
        best = self._ranker(live, query, is_retry)
        if not query.distinct:
            return best(query.top_k)
        judge, count = Duplicates(self.database), query.top_k
        while True:
            hits = best(count := min(SPARE_HITS * count, MAX_TOP_K))
            if len(kept := judge.distinct(hits, query.top_k)) == query.top_k or len(hits) < count or count == MAX_TOP_K:
                return kept

    def _ranker(self, live: Generation, query: Query, is_retry: bool) -> Callable[[int], list[Hit]]:
        """Gives any number of the best hits. The query is encoded once."""
        among = None if query.filter == Filter() else self.database.slots(query.filter)
        if query.containing:
            containers = find_containers(query.containing, self.database, among)
            if query.is_for_containers:
                return lambda count: [container.hit for container in containers[:count]]
            among = frozenset(container.record.slot for container in containers)
        probe = make_probe(query, live.channels, self.catalog)
        live.index.refresh()
        finder = Finder(live.index, self.database, query, among, checks_shapes=is_retry)
        probe = with_wishes(probe, live.channels, finder)

        def best(count: int) -> list[Hit]:
            hits = search(live.channels, finder, probe, replace(query, top_k=count))
            if self.catalog.generation() != live.pipeline.model.fingerprint:  # whose features may have gone under it
                raise LibraryError("the library's model was changed under this search; try again")
            return hits

        return best

    def read(self, drawing: Drawing) -> list[Drawing]:
        live = self.live()
        return views_of(drawing, live.pipeline) if live else [drawing.as_drawn]

    def duplicates(self, selection: Filter, of: str | None) -> Iterator[Steps | DuplicateGroup]:
        return Duplicates(self.database).groups(selection, of)

    def overview(self, model: Model, entries: int) -> Overview:
        config, revision = model.config, self.catalog.log.head().token
        return Overview(
            entries, revision, config.reads_words, config.has_viewer, config.takes_photos, self.database.waiting()
        )

    def view(self, entry_id: str, viewpoint: Viewpoint) -> Picture:
        record, live = self.catalog.find(entry_id, or_trash=True), self.live()
        assert live is not None
        angles = np.array([[viewpoint.azimuth, viewpoint.elevation, viewpoint.roll]])
        painted = record.painted if viewpoint.style == "painted" else None
        style = "shaded" if viewpoint.style == "painted" and not painted else viewpoint.style
        shown, render = normal_form_key(painted or record.shape), live.pipeline.renderer.render
        return on_host(render([shown], angles[None], style, viewpoint.size, steady=viewpoint.steady))[0, 0]

    def writer(self, model: Model) -> Writer:
        generation = self._generation(model)
        return Writer(self.database, generation.channels, generation.index)

    def run(self, command: LibraryCommand, progress: Progress | None) -> list[Damage]:
        """The caller is the one writer."""
        if isinstance(command, Check):
            found = check(self.database, self.writer, command.repair, progress)
            if any(damage.outcome != "found" for damage in found):
                write_events(self.catalog.store, [Event(time.time(), command.by, "repaired")])
            return found
        model = Model(command.files.get, "the new model") if command.files else live_model(self.catalog)
        if model:
            self._reindex(model, progress)
            told = {"model": f"{model.config.name} {model.fingerprint}"}
            write_events(self.catalog.store, [Event(time.time(), command.by, "reindexed", after=told)])
        return []

    def _reindex(self, model: Model, progress: Progress | None) -> None:
        """Build the model's generation beside the live one, then switch. It shares the channels that are the same."""
        with suppress(DamagedError):  # a new model is how such damage is mended
            if live := self.live():
                read_paint(self.writer(live.pipeline.model))
        if model.fingerprint != self.catalog.generation():
            from sketchshape.models.network import load_network

            load_network(model)  # weights that do not fit their config must fail here, even with no shape to embed
        keep_model(self.catalog, model)
        target = self._load(stored_model(self.catalog, model.fingerprint))
        self.writer(model).embed_stored_shapes(progress)
        target.index.rebuild()
        self.catalog.switch(model.fingerprint)
        target.index.drop_other_generations()
        self.database.drop()
        self.database.catch_up()
        self.writer(model).suggest_words()
        self.writer(model).keep_log_short()

    def live(self) -> Generation | None:
        if (manifest := self.catalog.manifest()) is None:
            return None
        live = self._loaded.get(manifest.generation)
        if not live or live.edition != manifest.edition:
            live = self._load(stored_model(self.catalog, manifest.generation), manifest.edition)
            self._loaded = {manifest.generation: live}
        return live

    def _generation(self, model: Model) -> Generation:
        return self._loaded.get(model.fingerprint) or self._load(model)

    def _load(self, model: Model, edition: str | None = None) -> Generation:
        """Networks that are loaded stay so, as only the model's search settings can differ from theirs."""
        before = self._loaded.get(model.fingerprint)
        channels = Channels(replace(before.pipeline, model=model) if before else self.make_pipeline(model))
        index = before.index if before else self.make_index(self.catalog, model.fingerprint, channels.layout)
        self._loaded[model.fingerprint] = generation = Generation(channels, index, edition)
        return generation
