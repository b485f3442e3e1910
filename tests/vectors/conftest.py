import uuid

import numpy as np
import pytest

from sketchshape import Entry
from sketchshape.api.records import Record, hashed
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.search.reranking import unit
from sketchshape.store.folder import FolderStore
from sketchshape.vectors.interface import IndexLayout
from sketchshape.vectors.matrix import MatrixIndex
from sketchshape.vectors.milvus import MilvusIndex
from sketchshape_services.backends import MilvusServer

SIZE, VIEWS, VIEW_SIZE = 16, 3, 8
LIVE, NEXT = "0" * 24, "1" * 24


class Indexed:
    """A catalog of numbered entries with random features, and indexes of it."""

    random = np.random.default_rng(0)
    semantic = random.normal(size=(400, SIZE)).astype(np.float16).astype(np.float32)
    views = unit(random.normal(size=(400, VIEWS, VIEW_SIZE))).astype(np.float16).astype(np.float32)

    def __init__(self, folder, milvus):
        self.folder, self.milvus, self.name = folder, milvus, uuid.uuid4().hex
        self.catalog = Catalog(FolderStore(folder), folder)

    def index(self, kind, generation=LIVE, large="IVF_FLAT", searches_views=True):
        given = self.catalog, generation, IndexLayout(SIZE, VIEWS, VIEW_SIZE, 0, searches_views)
        if kind == "matrix":
            return MatrixIndex(*given, CatalogDatabase(self.catalog, self.folder / "index"), self.folder / "lock", 5)
        return MilvusIndex(*given, self.milvus.connected, self.name, large)

    def put(self, numbers, tags=lambda number: (), ids=None):
        """Each number names some features, and is its entry's name."""
        entries = [
            Entry(str(entry_id), str(number), "", str(number), tuple(tags(number)), {}, 1, "y")
            for entry_id, number in zip(ids or numbers, numbers, strict=True)
        ]
        records = [Record(entry, ("a.obj",), (), True) for entry in entries]
        with self.catalog.writing({record.slot: record for record in records}):
            for number, record in zip(numbers, records, strict=True):
                features = layout.Features(self.semantic[number], self.views[number], np.zeros(0)).encode()
                for generation in (LIVE, NEXT):
                    self.catalog.store.put(layout.features_key(generation, record.shape), features)

    def remove(self, ids):
        self.catalog.write({hashed(str(entry_id)): None for entry_id in ids})


@pytest.fixture(scope="session")
def new_indexed(stores, tmp_path_factory):
    milvus = MilvusServer(stores["MILVUS_URL"], "")
    return lambda: Indexed(tmp_path_factory.mktemp("indexed"), milvus)


@pytest.fixture
def indexed(new_indexed):
    return new_indexed()
