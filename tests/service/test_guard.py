"""Sharing a gateway: stalled clients, greedy keys, and a keys file that is broken."""

import json
import os
import time
from contextlib import ExitStack

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape import AccessError, BusyError
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.direct import answer_clients
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.load import CallLimit
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from tests.damage import stalled
from tests.relay import Relay
from tests.samples import SKETCHES, TINY_MODEL, write_wedge
from tests.stack import eventually

CHAIR = SKETCHES / "chair.png"
KEYS = {name: {"key": name * 16, "scopes": ["search", "write", "download"]} for name in "ab"}


@pytest.fixture
def serve(tmp_path, request):
    """Starts a server, and gives a connection with each of its two keys. None of their calls is tried again."""

    def start(**limits):
        (tmp_path / "keys.json").write_text(json.dumps(KEYS))
        settings, library = (
            ServiceSettings(grpc_port=free_port(), **limits),
            sketchshape.open(tmp_path / "in", model=TINY_MODEL),
        )
        library.upload("a.obj", write_wedge(tmp_path / "a.obj").read_bytes() + b"#" * (16 << 20), id="large")
        server = answer_clients(library, Keyring(tmp_path / "keys.json", None), settings)
        request.addfinalizer(lambda: server.stop(0))
        return [Connection(settings.local_address, key["key"], 30) for key in KEYS.values()]

    return start


def search(connection):
    return connection.stub.Search(pb.SearchRequest(image=CHAIR.read_bytes()), metadata=connection.metadata).hits


def test_idle_streams_and_stalled_uploads_lock_out_not_even_their_own_key(serve, tmp_path):
    own, _ = serve()
    with stalled(own, ["StreamSearch", "Upload", "Search"] * 32):
        assert search(own)
        library = sketchshape.connect(own.address, api_key="a" * 16, timeout=10)
        assert library.add(write_wedge(tmp_path / "new.obj", 2))[0].status == "added"


@pytest.mark.parametrize("method", ["StreamSearch", "Upload"])
def test_one_key_cannot_take_all(serve, tmp_path, method):
    greedy, other = serve(max_calls=4)
    with stalled(greedy, [method] * 30) as calls:
        eventually(lambda: any(call.done() and call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED for call in calls))
        assert search(other)
        assert sketchshape.connect(other.address, api_key="b" * 16).add(write_wedge(tmp_path / "new.obj", 2))[0].id


def test_a_client_that_neither_sends_nor_reads_is_cut_off(serve):
    own, _ = serve(stall_seconds=0.2)
    unread = grpc.insecure_channel(own.address, [("grpc.http2.bdp_probe", 0)])
    download = type(own.stub)(unread).Download(pb.DownloadRequest(id="large"), metadata=own.metadata)
    with stalled(own, ["StreamSearch", "Upload", "Search", "Reindex"]) as calls:
        assert {call.code() for call in calls} == {grpc.StatusCode.CANCELLED}
    with pytest.raises(grpc.RpcError, match="CANCELLED"):
        list(download)


@pytest.mark.parametrize("edit", ['{"b": %s,}' % json.dumps(KEYS["b"]), "", None])  # noqa: UP031
def test_no_key_works_while_the_file_is_broken(serve, tmp_path, caplog, edit):
    revoked, kept = serve()
    path = tmp_path / "keys.json"
    path.unlink() if edit is None else path.write_text(edit)
    for connection in (revoked, kept):
        with pytest.raises(AccessError, match="keys file is damaged"):
            connection.call("GetLibrary", pb.GetLibraryRequest())
    assert caplog.text.count(f"until it is mended: {path}") == 1
    path.write_text(json.dumps({"b": KEYS["b"]}))
    assert search(kept)


def test_a_stream_ends_once_its_key_is_revoked(serve, tmp_path):
    own, _ = serve()
    reading, writing = os.pipe()

    def requests():
        while os.read(reading, 1):
            yield pb.StreamSearchRequest(search={"image": CHAIR.read_bytes()})

    replies = own.stub.StreamSearch(requests(), metadata=own.metadata)
    os.write(writing, b".")
    assert next(replies).result.hits
    (tmp_path / "keys.json").write_text("{}")
    os.write(writing, b".")
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        next(replies)
    os.close(writing)


def test_a_client_gives_up_a_connection_that_has_gone_silent(serve, monkeypatch):
    monkeypatch.setattr("sketchshape.remote.connection.KEEPALIVE_SECONDS", 1.5)
    own, _ = serve()
    with Relay(f"http://{own.address}") as relay:
        connection, states = Connection(relay.url, "a" * 16, 30), []
        assert search(connection)
        connection.channel.subscribe(states.append)
        time.sleep(4)  # neither end takes the other's pings amiss
        assert states == [grpc.ChannelConnectivity.READY]
        relay.flowing.clear()
        eventually(lambda: len(states) > 1, 10)


def test_the_keys_of_one_library_leave_room_for_another():
    places = CallLimit(8, "calls")
    with ExitStack() as stack:
        with pytest.raises(BusyError):
            for key in "abcdefgh":
                stack.enter_context(places.taken(key, "ours"))
        stack.enter_context(places.taken("z", "theirs"))


@given(st.integers(4, 64), st.lists(st.sampled_from("abc"), max_size=80))
def test_places_are_never_overfull_or_all_one_keys_and_all_come_back(count, keys):
    places, held = CallLimit(count, "calls"), []
    with ExitStack() as stack:
        for key in keys:
            try:
                stack.enter_context(places.taken(key))
                held.append(key)
            except BusyError:
                assert key in held or len(held) == count
        assert len(held) <= count and all(held.count(key) < count for key in held)
    with places.taken("a"):
        assert places._held == {("key", "a"): 1}
