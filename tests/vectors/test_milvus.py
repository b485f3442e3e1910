"""What only the service's index does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pymilvus import MilvusClient

from sketchshape import UnavailableError
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.vectors import milvus
from sketchshape_services.backends import MilvusServer
from tests.relay import Relay
from tests.samples import one_quick
from tests.stack import eventually
from tests.vectors.conftest import CHANNELS, LIVE


@pytest.fixture(autouse=True)
def few_exact_rows(monkeypatch):
    monkeypatch.setattr(milvus, "EXACT_ROWS", 100)


def nearest(indexed, index, count, exact=False):
    index.refresh()
    return [int(neighbour.id) for neighbour in index.nearest("kind", indexed.semantic[0], count, None, exact)]


@pytest.mark.parametrize("large", one_quick("IVF_FLAT", "HNSW"))
def test_a_library_outgrows_exact_search_with_no_search_failing_and_no_entry_read_again(indexed, large):
    def truth(count):
        return np.argsort(-indexed.semantic[:count] @ indexed.semantic[0]).tolist()

    index, reader = (indexed.index("milvus", large=large) for _ in range(2))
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
        assert nearest(indexed, reader, 5) == nearest(indexed, reader, 5, exact=True) == [number]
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
    (index := indexed.index("milvus")).catch_up()
    with indexed.milvus.connected() as client:
        assert sorted(index._slots(client)) == sorted(indexed.catalog.slots())


def test_long_lists_lose_nothing_to_a_clustered_index(indexed, milvus_server):
    index = indexed.index("milvus")
    indexed.put(range(400))
    index.catch_up()
    truth = np.argsort(-indexed.semantic @ indexed.semantic[0]).tolist()
    # Milvus Lite clusters new rows in the background, and a server only far more of them.
    eventually(lambda: milvus_server or nearest(indexed, index, 40) != truth[:40])
    assert nearest(indexed, index, 40, exact=True) == truth[:40]
    assert nearest(indexed, index, 300) == truth[:300]


def test_an_index_that_is_half_built_gives_no_answer(indexed, monkeypatch):
    indexed.put(range(5))
    monkeypatch.setattr(writer := indexed.index("milvus"), "_record", lambda *_: None)
    writer.catch_up()
    with pytest.raises(UnavailableError):
        nearest(indexed, indexed.index("milvus"), 5)


def test_a_searcher_follows_rows_that_the_log_does_not_name_or_no_longer_does(indexed):
    indexed.put(range(5))
    writer, reader = indexed.index("milvus"), indexed.index("milvus")
    writer.catch_up()
    assert reader.count() == 5
    indexed.catalog.store.delete(layout.entry_key(hashed("0")))
    writer.catch_up(also=[hashed("0")])
    assert reader.count() == 4
    indexed.remove([1])
    while not indexed.catalog.log.is_long():
        indexed.put([5])
    writer.catch_up()
    indexed.catalog.log.trim()
    assert sorted(nearest(indexed, reader, 9, exact=True)) == [2, 3, 4, 5]


def test_views_are_read_from_the_bucket_once_and_again_if_the_cache_is_cut_short(indexed):
    indexed.put([0])
    (index := indexed.index("milvus")).catch_up()
    index.refresh()
    [key], slot = indexed.catalog.store.keys(f"features/{CHANNELS['look']}/"), hashed("0")
    assert index.rows([slot])
    features, [cached] = indexed.catalog.store.get(key), index.copy.folder.glob("views/*")
    indexed.catalog.store.delete(key)
    np.testing.assert_array_equal(index.rows([slot])[slot].views, indexed.views[0])
    cached.write_bytes(cached.read_bytes()[:-2])
    assert index.rows([slot]) == {}
    indexed.catalog.store.put(key, features)
    np.testing.assert_array_equal(index.rows([slot])[slot].views, indexed.views[0])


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
