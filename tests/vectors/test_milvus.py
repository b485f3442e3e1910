"""What only the service's index does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pymilvus import MilvusClient

from sketchshape import UnavailableError
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.vectors import milvus
from sketchshape.vectors.interface import ViewQuery
from sketchshape_services.backends import MilvusServer
from tests.relay import Relay
from tests.samples import one_quick
from tests.stack import eventually
from tests.vectors.conftest import LIVE


@pytest.fixture(autouse=True)
def few_exact_rows(monkeypatch):
    monkeypatch.setattr(milvus, "EXACT_ROWS", 100)


def nearest(indexed, index, count, tags=(), exact=False):
    return [int(neighbour.id) for neighbour in index.nearest(indexed.semantic[0], count, tags, exact)]


@pytest.mark.parametrize("large", one_quick("IVF_FLAT", "HNSW"))
def test_a_library_outgrows_exact_search_with_no_search_failing_and_no_entry_read_again(indexed, large):
    def truth(count):
        return np.argsort(-indexed.semantic[:count] @ indexed.semantic[0]).tolist()

    index, reader = (indexed.index("milvus", large=large, searches_views=False) for _ in range(2))
    indexed.put(range(100))
    index.catch_up()
    assert nearest(indexed, reader, 40) == truth(100)[:40]
    indexed.catalog.store.put(layout.entry_key(hashed("7")), b"reading this would leave it out")
    indexed.put(range(100, 200))
    with ThreadPoolExecutor(1) as pool:
        growing = pool.submit(index.catch_up)
        while not growing.done():
            assert nearest(indexed, reader, 1)
    assert (growing.result(), index.count(), nearest(indexed, index, 3)) == (None, 200, truth(200)[:3])


def test_another_process_sees_each_change_at_once_and_a_server_is_never_flushed(indexed, monkeypatch, milvus_server):
    flushed, real = [], MilvusClient.flush
    monkeypatch.setattr(MilvusClient, "flush", lambda *given, **named: flushed.append(real(*given, **named)))
    writer, reader = indexed.index("milvus"), indexed.index("milvus")
    reader._connect = MilvusServer(indexed.milvus.url, "").connected
    for number in range(1, 9):
        indexed.put([number])
        indexed.remove([number - 1])
        writer.catch_up()
        wanted = ViewQuery(indexed.views[number, :1], np.arange(1), np.arange(1), np.zeros(1))
        by_view = reader._nearest_by_view("look", wanted, 5, [], None)
        assert nearest(indexed, reader, 5) == [int(each.id) for each in by_view] == [number]
    assert bool(flushed) != bool(milvus_server)


def test_a_call_to_a_frozen_server_ends_at_its_deadline(indexed):
    indexed.put([0])
    indexed.index("milvus").catch_up()
    with Relay(indexed.milvus.url) as relay:
        indexed.milvus = MilvusServer(relay.url, "", seconds=0.5)
        index = indexed.index("milvus")
        assert nearest(indexed, index, 1) == [0]
        relay.flowing.clear()
        for call in (index.check_ready, index.catch_up, index.count, lambda: nearest(indexed, index, 1)):
            with pytest.raises(UnavailableError):
                call()


def test_the_slots_are_listed_in_parts_if_one_query_cannot_give_them_all(indexed, monkeypatch):
    monkeypatch.setattr(milvus, "MOST_HITS", 16)
    indexed.put(range(60))
    (index := indexed.index("milvus", searches_views=False)).catch_up()
    with indexed.milvus.connected() as client:
        assert sorted(index._slots(client)) == sorted(indexed.catalog.slots())


def test_tags_and_long_lists_lose_nothing_to_a_clustered_index(indexed, milvus_server):
    index = indexed.index("milvus", searches_views=False)
    indexed.put(range(400), lambda number: ["rare"] * (number % 50 == 0))
    index.catch_up()
    truth = np.argsort(-indexed.semantic @ indexed.semantic[0]).tolist()
    # Milvus Lite clusters new rows in the background, and a server only far more of them.
    eventually(lambda: milvus_server or nearest(indexed, index, 40) != truth[:40])
    assert nearest(indexed, index, 40, exact=True) == truth[:40]
    assert nearest(indexed, index, 300) == truth[:300]
    assert nearest(indexed, index, 8, ["rare"]) == [n for n in truth if n % 50 == 0]


def test_a_collection_of_format_1_goes_only_with_the_library_whose_log_it_followed(new_indexed):
    owner, stranger = new_indexed(), new_indexed()
    for indexed in (owner, stranger):
        indexed.put([0])
    head = owner.catalog.log.head()
    with owner.milvus.connected() as client:
        client.create_collection(f"shapes_{LIVE}", 4)
        client.alter_collection_properties(f"shapes_{LIVE}", {"sketchshape.mark2": f"{head.number}:{head.token}"})
        stranger.index("milvus").catch_up()
        assert client.has_collection(f"shapes_{LIVE}")
        owner.index("milvus").catch_up()
        assert not client.has_collection(f"shapes_{LIVE}")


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
