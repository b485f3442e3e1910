"""What changes, and what must not, as a library grows."""

import numpy as np
import pytest

import sketchshape
from sketchshape import Entry
from sketchshape.storage import index, layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.folder import FolderStore
from sketchshape.storage.lite import SharedMilvusLite
from tests.samples import SKETCHES, write_wedge
from tests.stack import eventually

VECTORS = np.random.default_rng(0).normal(size=(400, 16)).astype(np.float16).astype(np.float32)


class Growing:
    def __init__(self, folder, large):
        self.catalog = Catalog(FolderStore(folder), folder)
        self.milvus = SharedMilvusLite(folder / "index", folder / "locks", 5)
        self.index = index.VectorIndex(self.catalog, "g", 16, 1, large)

    def add(self, numbers):
        entries = (Entry(str(n), "", "", str(n), ("rare",) * (n % 50 == 0), {}, 1, "y") for n in numbers)
        records = [layout.Record(entry, ("a.obj",), (), True) for entry in entries]
        with self.catalog.writing({record.slot: record for record in records}):
            for n, record in zip(numbers, records, strict=True):
                features = layout.Features(VECTORS[n], VECTORS[None, n], np.zeros(0))
                self.catalog.store.put(layout.features_key("g", record.shape), features.encode())
        self.milvus.run(self.index.catch_up)

    def kind(self):
        return self.milvus.run(lambda client: client.describe_index("shapes_g", "semantic"))["index_type"]

    def nearest(self, count, tags=(), exact=False):
        found = self.milvus.run(lambda client: self.index.nearest(client, VECTORS[0], count, tags, exact))
        return [int(candidate.id) for candidate in found]


@pytest.fixture
def growing(tmp_path, monkeypatch, request):
    monkeypatch.setattr(index, "EXACT_ROWS", 100)
    made = Growing(tmp_path, getattr(request, "param", "IVF_FLAT"))
    yield made
    made.milvus.close()


@pytest.mark.parametrize("growing", ["IVF_FLAT", "HNSW"], indirect=True)
def test_a_library_outgrows_exact_search_without_reading_its_entries_again(growing):
    growing.add(range(100))
    assert growing.kind() == "FLAT"
    growing.catalog.store.put(layout.entry_key(layout.hashed("7")), b"reading this would fail")
    growing.add(range(100, 200))
    assert growing.kind() == growing.index.large
    assert growing.nearest(3) == np.argsort(-VECTORS[:200] @ VECTORS[0])[:3].tolist()


def test_tags_and_long_lists_lose_nothing_to_a_clustered_index(growing):
    growing.add(range(400))
    truth = np.argsort(-VECTORS @ VECTORS[0]).tolist()
    eventually(lambda: growing.nearest(40) != truth[:40])  # Milvus Lite clusters new rows in the background
    assert growing.nearest(40, exact=True) == truth[:40]
    assert growing.nearest(300) == truth[:300]
    assert growing.nearest(8, ["rare"]) == [n for n in truth if n % 50 == 0]


def test_opening_adding_and_searching_touch_only_the_new_entry(tmp_path, quick_model, monkeypatch):
    with sketchshape.open(tmp_path / "library", model=quick_model) as library:
        library.add([write_wedge(tmp_path / f"{n}.obj", height=n) for n in range(1, 4)])
        library.search(SKETCHES / "chair.png")
    touched = set()
    for method in ("get", "keys"):
        real = getattr(FolderStore, method)
        monkeypatch.setattr(FolderStore, method, lambda store, key, real=real: touched.add(key) or real(store, key))
    with sketchshape.open(tmp_path / "library") as library:
        library.add(write_wedge(tmp_path / "new.obj", height=9), id="new")
        assert len(library.search(SKETCHES / "chair.png")) == 4
    assert {key for key in touched if key.startswith("entries/")} == {layout.entry_key(layout.hashed("new"))}
    assert len({key for key in touched if key.startswith("features/")}) == 1
