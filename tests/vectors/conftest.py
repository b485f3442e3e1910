import json
import uuid

import numpy as np
import pytest

from sketchshape import Entry
from sketchshape.api.records import Record, hashed
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.store.folder import FolderStore
from sketchshape.system.vectors import unit
from sketchshape.vectors.matrix import MatrixIndex
from sketchshape.vectors.milvus import MilvusIndex
from sketchshape.vectors.rows import ChannelLayout
from sketchshape_services.backends import MilvusServer

SIZE, VIEWS, VIEW_SIZE = 16, 3, 8
LIVE, NEXT = "0" * 24, "1" * 24
CHANNELS = {"kind": "a" * 24, "look": "b" * 24, "colour": "c" * 24}


class Indexed:
    """A catalog of numbered entries with random features, and indexes of it."""

    random = np.random.default_rng(0)
    semantic = random.normal(size=(400, SIZE)).astype(np.float16).astype(np.float32)
    views = unit(random.normal(size=(400, VIEWS, VIEW_SIZE))).astype(np.float16).astype(np.float32)

    def __init__(self, folder, milvus):
        self.folder, self.milvus, self.name = folder, milvus, uuid.uuid4().hex
        self.catalog = Catalog(FolderStore(folder), folder)
        self.catalog.store.put(layout.MANIFEST, layout.encode_manifest(LIVE))
        for generation in (LIVE, NEXT):
            self.catalog.put_model(generation, {layout.CHANNELS: json.dumps(CHANNELS).encode()})

    def index(self, kind, generation=LIVE, large="IVF_FLAT"):
        given = (
            self.catalog,
            generation,
            {
                "kind": ChannelLayout(1, SIZE),
                "look": ChannelLayout(VIEWS, VIEW_SIZE),
                "colour": ChannelLayout(1, SIZE),
            },
        )
        if kind == "matrix":
            return MatrixIndex(*given, self.folder / "index", self.folder / "lock", 5)
        return MilvusIndex(*given, self.folder / uuid.uuid4().hex, self.milvus.connected, self.name, large)

    def put(self, numbers, ids=None, painted=(), waiting=()):
        """Each number names some features, and is its entry's name. A painted one's colour is its kind, reversed."""
        entries = [
            Entry(str(entry_id), str(number), "", str(number), (), {}, 1, "y", waiting=waiting)
            for entry_id, number in zip(ids or numbers, numbers, strict=True)
        ]
        records = [
            Record(entry, ("a.obj",), (), True, paint="0" * 16 * (int(entry.name) in painted)) for entry in entries
        ]
        with self.catalog.writing({record.slot: record for record in records}):
            for number, record in zip(numbers, records, strict=True):
                kind = self.semantic[number][None]
                vectors = {"kind": kind, "look": self.views[number], "colour": kind[:, ::-1]}
                for channel, key in self.catalog.feature_keys(LIVE, record).items():
                    self.catalog.store.put(key, Features(vectors[channel]).encode())

    def remove(self, ids):
        self.catalog.write({hashed(str(entry_id)): None for entry_id in ids})


@pytest.fixture(scope="session")
def new_indexed(stores, tmp_path_factory):
    milvus = MilvusServer(stores["MILVUS_URL"], "")
    return lambda: Indexed(tmp_path_factory.mktemp("indexed"), milvus)


@pytest.fixture
def indexed(new_indexed):
    return new_indexed()
