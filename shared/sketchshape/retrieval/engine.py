"""A catalog, its index and its model's pipeline, kept on the same generation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from sketchshape.errors import LibraryError, UnavailableError
from sketchshape.models.folder import Model
from sketchshape.queries import Query, StoredShape, Viewpoint
from sketchshape.results import Hit, Progress
from sketchshape.retrieval.probes import make_probe
from sketchshape.retrieval.searching import search
from sketchshape.retrieval.stages import Pipeline
from sketchshape.sketches.normal import CANVAS, Picture
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.index import LargeIndex, VectorIndex
from sketchshape.storage.layout import mesh_key
from sketchshape.storage.rows import Candidate, Lead
from sketchshape.storage.writer import Writer

if TYPE_CHECKING:
    from pymilvus import MilvusClient

T = TypeVar("T")


class Milvus(Protocol):
    def run(self, work: Callable[["MilvusClient"], T]) -> T: ...


@dataclass(frozen=True)
class Generation:
    pipeline: Pipeline
    index: VectorIndex


@dataclass(frozen=True)
class IndexFinder:
    """The index as one query sees it: entries with its tags, and never the stored shape that it asks about."""

    milvus: Milvus
    index: VectorIndex
    follows_log: bool
    query: Query

    def nearest(self, vector: NDArray[np.floating], count: int, exact: bool) -> list[Lead]:
        own = {self.query.subject.id} if isinstance(self.query.subject, StoredShape) else set()
        leads = self._run(lambda client: self.index.nearest(client, vector, count + len(own), self.query.tags, exact))
        return [lead for lead in leads if lead.id not in own][:count]

    def load(self, leads: Sequence[Lead]) -> list[Candidate]:
        return self._run(lambda client: self.index.load(client, leads))

    def _run(self, work: Callable[["MilvusClient"], T]) -> T:
        def up_to_date(client: "MilvusClient") -> T:
            if self.follows_log:
                self.index.catch_up(client)
            return work(client)

        return self.milvus.run(up_to_date)


class Engine:
    def __init__(
        self,
        catalog: Catalog,
        milvus: Milvus,
        make_pipeline: Callable[[Model], Pipeline],
        follows_log: bool,
        large_index: LargeIndex = "IVF_FLAT",
    ) -> None:
        """With `follows_log` a search first brings the index up to date; without, another process does that."""
        self.follows_log, self.large_index = follows_log, large_index
        self.catalog, self.milvus, self.make_pipeline = catalog, milvus, make_pipeline
        self._loaded: dict[str, Generation] = {}

    def search(self, query: Query) -> list[Hit]:
        if (live := self.live()) is None:
            if isinstance(query.subject, StoredShape):
                self.catalog.find(query.subject.id)
            return []
        try:
            return self._search(live, query)
        except LibraryError:  # a hit may have been removed, or the model replaced, under this search
            return self._search(self.live() or live, query)
        except UnavailableError:
            if (latest := self.live() or live) is live:
                raise
            return self._search(latest, query)  # the earlier model's index was dropped under this search

    def _search(self, live: Generation, query: Query) -> list[Hit]:
        finder = IndexFinder(self.milvus, live.index, self.follows_log, query)
        return search(live.pipeline, finder, make_probe(query, live.pipeline, self.catalog), query)

    def view(self, entry_id: str, viewpoint: Viewpoint) -> Picture:
        key, live = mesh_key(self.catalog.find(entry_id).shape), self.live()
        assert live is not None
        angles = np.array([[viewpoint.azimuth, viewpoint.elevation]])
        return live.pipeline.renderer.render(key, angles, viewpoint.style, viewpoint.size)[0]

    def writer(self, model: Model) -> Writer:
        return Writer(self.catalog, self._generation(model).pipeline)

    def reindex(self, model: Model, progress: Progress | None) -> None:
        """Build the model's generation beside the live one, then switch. The caller is the one writer."""
        self.catalog.put_model(model)
        self._loaded.pop(model.fingerprint, None)  # its search settings may be new
        target, writer = self._generation(self.catalog.model(model.fingerprint)), self.writer(model)
        # Weights that do not fit their config must fail here, even if there is no shape to embed.
        target.pipeline.encoder.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
        shapes = sorted({record.shape for record in self.catalog.records()})
        for done, shape in enumerate(shapes, start=1):
            writer.embed(shape)
            if progress:
                progress(done, len(shapes))

        def switch(client: "MilvusClient") -> None:
            target.index.drop(client)
            target.index.catch_up(client)
            self.catalog.switch(model.fingerprint)
            target.index.drop_other_generations(client)

        self.milvus.run(switch)

    def live(self) -> Generation | None:
        if (fingerprint := self.catalog.generation()) is None:
            return None
        live = self._loaded.get(fingerprint)
        if live is None:
            self._loaded.clear()
            live = self._generation(self.catalog.model(fingerprint))
        return live

    def _generation(self, model: Model) -> Generation:
        if (generation := self._loaded.get(model.fingerprint)) is None:
            sizes = model.config.semantic_size, len(model.config.angles("lines"))
            index = VectorIndex(self.catalog, model.fingerprint, *sizes, self.large_index)
            generation = self._loaded.setdefault(model.fingerprint, Generation(self.make_pipeline(model), index))
        return generation
