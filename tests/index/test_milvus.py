"""What only the service's index does."""

import numpy as np
import pytest

from sketchshape.index import milvus
from sketchshape.storage import layout
from tests.samples import one_quick
from tests.stack import eventually


@pytest.fixture(autouse=True)
def few_exact_rows(monkeypatch):
    monkeypatch.setattr(milvus, "EXACT_ROWS", 100)


def nearest(indexed, index, count, tags=(), exact=False):
    return [int(neighbour.id) for neighbour in index.nearest(indexed.semantic[0], count, tags, exact)]


@pytest.mark.parametrize("large", one_quick("IVF_FLAT", "HNSW"))
def test_a_library_outgrows_exact_search_without_reading_its_entries_again(indexed, large):
    def kind_after(numbers):
        indexed.put(numbers)
        index.catch_up()
        with indexed.milvus.connected() as client:
            return client.describe_index(index.entries, "vector")["index_type"]

    index = indexed.index("milvus", large=large, searches_views=False)
    assert kind_after(range(100)) == "FLAT"
    indexed.catalog.store.put(layout.entry_key(layout.hashed("7")), b"reading this would fail")
    assert kind_after(range(100, 200)) == large
    assert nearest(indexed, index, 3) == np.argsort(-indexed.semantic[:200] @ indexed.semantic[0])[:3].tolist()


def test_tags_and_long_lists_lose_nothing_to_a_clustered_index(indexed):
    index = indexed.index("milvus", searches_views=False)
    indexed.put(range(400), lambda number: ["rare"] * (number % 50 == 0))
    index.catch_up()
    truth = np.argsort(-indexed.semantic @ indexed.semantic[0]).tolist()
    eventually(lambda: nearest(indexed, index, 40) != truth[:40])  # Milvus Lite clusters new rows in the background
    assert nearest(indexed, index, 40, exact=True) == truth[:40]
    assert nearest(indexed, index, 300) == truth[:300]
    assert nearest(indexed, index, 8, ["rare"]) == [n for n in truth if n % 50 == 0]


def test_a_collection_of_format_1_goes_only_with_the_library_whose_log_it_followed(new_indexed):
    owner, stranger = new_indexed(), new_indexed()
    for indexed in (owner, stranger):
        indexed.put([0])
    head = owner.catalog.log.head()
    with owner.milvus.connected() as client:
        client.create_collection("shapes_g", 4)
        client.alter_collection_properties("shapes_g", {"sketchshape.mark2": f"{head.number}:{head.token}"})
        stranger.index("milvus").catch_up()
        assert client.has_collection("shapes_g")
        owner.index("milvus").catch_up()
        assert not client.has_collection("shapes_g")


def test_a_writer_that_is_overtaken_as_it_starts_to_catch_up_builds_nothing_again(indexed, monkeypatch):
    slow, quick = indexed.index("milvus"), indexed.index("milvus")
    indexed.put([0])
    quick.catch_up()

    def overtaken(client, real=slow._applied):
        indexed.put([1])
        quick.catch_up()
        return real(client)

    monkeypatch.setattr(slow, "_applied", overtaken)
    monkeypatch.setattr(slow, "_build", lambda *_: pytest.fail("searches would fail meanwhile"))
    slow.catch_up()
    assert slow.count() == 2
