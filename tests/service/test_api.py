"""The running stack, as other programs see it."""

import json
import os
import socket
import stat
import subprocess
import sys
import threading

import grpc
import psutil
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

import sketchshape
from sketchshape import AccessError, InputError, UnavailableError
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.guard import SCOPES
from sketchshape_services.ports import free_port
from tests.commands import json_lines, run
from tests.samples import SKETCHES, TINY_MODEL, TWO_AZIMUTHS, copy_examples, write_wedge
from tests.stack import KEY, eventually, grpcurl, scrape

CHAIR, SERVICE = SKETCHES / "chair.png", "sketchshape.v1.LibraryService"
STROKES = [{"x": x, "y": y} for x, y, *_ in json.loads((SKETCHES / "bed.ndjson").read_text())["drawing"]]


@pytest.fixture
def connection(stack):
    return Connection(stack.address, KEY, 30)


@pytest.fixture
def furnished(served, tmp_path):
    served.add(copy_examples(tmp_path / "in", "bed_wooden", "chair_oak", "lamp_shade"))
    return served


@pytest.fixture
def served_gallery(served_default, gallery, tmp_path):
    gallery.export(tmp_path / "gallery.zip")
    served_default.import_(tmp_path / "gallery.zip")
    return served_default


def failure(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    rpc_status.from_call(caught.value).details[0].Unpack(info := ErrorInfo())
    return caught.value.code().name, info.reason


@pytest.mark.slow
def test_a_library_goes_to_a_server_and_back_and_ranks_the_same(gallery, served_default, stack, tmp_path):
    served = served_default

    def embedded_seconds():
        return [line for line in scrape(stack.metrics_port).splitlines() if 'path="ingest",stage="embed"' in line]

    before = embedded_seconds()
    gallery.export(tmp_path / "there.zip")
    assert {result.status for result in served.import_(tmp_path / "there.zip")} == {"added"}
    assert embedded_seconds() == before
    served.export(tmp_path / "back.zip")
    with sketchshape.open(tmp_path / "back") as back:
        back.import_(tmp_path / "back.zip")
        assert back.list() == served.list() == gallery.list()
    for sketch in sorted(SKETCHES.iterdir())[:3]:
        for options in ({}, {"match": "instance"}, {"mode": "refined"}, {"match": "instance", "mode": "refined"}):
            ours, theirs = (library.search(sketch, top_k=30, **options) for library in (gallery, served))
            assert [hit.id for hit in theirs] == [hit.id for hit in ours]
            assert [hit.score for hit in theirs] == pytest.approx([hit.score for hit in ours], abs=1e-4)


def test_grpcurl_lists_the_api_and_searches_with_no_file_of_ours(served_gallery, stack):
    assert grpcurl(stack.address, "list", SERVICE).stdout.split() == sorted(f"{SERVICE}.{name}" for name in SCOPES)
    assert json.loads(grpcurl(stack.address, "grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    search = (
        "-d",
        json.dumps({"strokes": {"strokes": STROKES}, "mode": "MODE_REFINED"}),
        stack.address,
        f"{SERVICE}/Search",
    )
    reply = json.loads(grpcurl("-H", f"authorization: Bearer {stack.key('search')}", *search).stdout)
    assert reply["hits"][0]["name"] == "bed_wooden.glb"
    assert set(reply["timings"]) == {"encode", "index", "predict", "render", "embed", "total"}
    refused = grpcurl(*search).stderr
    assert "Unauthenticated" in refused
    assert "KEY_INVALID" in refused


def test_a_stream_skips_stale_strokes_and_always_answers_the_last(served_gallery, connection):
    def search(counts):
        sketches = (pb.SearchRequest(strokes={"strokes": STROKES[:count]}) for count in counts)
        requests = (pb.StreamSearchRequest(sequence=n, search=sketch) for n, sketch in enumerate(sketches))
        return list(connection.stub.StreamSearch(requests, metadata=connection.metadata))

    replies = search([1] * 49 + [len(STROKES)])
    assert len(replies) < 50
    assert (replies[-1].sequence, replies[-1].result.hits[0].name) == (49, "bed_wooden.glb")
    assert [len(reply.result.hits) for reply in search([0])] == [0]


def test_uploaded_meshes_rank_as_embedded_ones_do(furnished, tmp_path):
    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as embedded:
        embedded.add(sorted((tmp_path / "in").iterdir()))
        for ours, theirs in zip(embedded.search(CHAIR), furnished.search(CHAIR), strict=True):
            assert (theirs.id, theirs.azimuth, theirs.score) == (
                ours.id,
                ours.azimuth,
                pytest.approx(ours.score, abs=1e-3),
            )


@pytest.mark.parametrize("method", list(pb.DESCRIPTOR.services_by_name["LibraryService"].methods), ids=lambda m: m.name)
def test_every_method_needs_a_key_and_a_search_key_can_only_read(stack, method):
    def call(key):
        connection, request = Connection(stack.address, key, 5), getattr(pb, method.input_type.name)()
        send = getattr(connection.stub, method.name)
        reply = send(iter([request]) if method.client_streaming else request, metadata=connection.metadata)
        return list(reply) if method.server_streaming else reply

    for key in (None, "not a key that the server knows"):
        assert failure(lambda key=key: call(key)) == ("UNAUTHENTICATED", "KEY_INVALID")
    reading = "GetLibrary", "GetEntry", "ListEntries", "ListLabels", "VerifyEntries", "ListLibraries"
    reading += ("GetPairDrawing",)
    if method.name not in ("Search", "StreamSearch", "ReadDrawing", "RenderView", "FindDuplicates", *reading):
        assert failure(lambda: call(stack.key("search"))) == ("PERMISSION_DENIED", "SCOPE_MISSING")


def test_keys_are_private_and_change_without_a_restart(stack):
    for name in ("keys.json", "passwords.json", "valkey/valkey.conf"):
        assert stat.S_IMODE((stack.data / name).stat().st_mode) == 0o600
    path, new = stack.data / "keys.json", "a second key, long enough"
    original = path.read_text()
    path.write_text(json.dumps(json.loads(original) | {"new": {"key": new, "scopes": ["search"]}}))
    assert stack.connect(new).list() == stack.connect(stack.key("search")).list()
    path.write_text(original)
    with pytest.raises(AccessError):
        stack.connect(new).list()


@pytest.mark.parametrize(
    ("method", "message", "expected"),
    [
        ("Search", pb.SearchRequest(), "INVALID_ARGUMENT"),
        ("Search", pb.SearchRequest(image=b"not a picture"), "INVALID_ARGUMENT"),
        ("Search", pb.SearchRequest(image=CHAIR.read_bytes(), top_k=10_001), "INVALID_ARGUMENT"),
        ("Search", pb.SearchRequest(image=CHAIR.read_bytes(), mode=9), "INVALID_ARGUMENT"),
        ("RenderView", pb.RenderViewRequest(id="x", size=5000), "INVALID_ARGUMENT"),
        ("ListEntries", pb.ListEntriesRequest(page_token="../x"), "INVALID_ARGUMENT"),
        ("UpdateEntry", pb.UpdateEntryRequest(entry=pb.Entry(id="x")), "INVALID_ARGUMENT"),
        ("GetEntry", pb.GetEntryRequest(id="../absent"), "NOT_FOUND"),
        ("GetJob", pb.GetJobRequest(id="../absent"), "NOT_FOUND"),
    ],
)
def test_a_bad_request_gets_its_status_and_a_reason(connection, method, message, expected):
    code, reason = failure(lambda: getattr(connection.stub, method)(message, metadata=connection.metadata))
    assert (code, reason) == (expected, expected.replace("ARGUMENT", "INPUT"))


def test_an_upload_past_the_limit_is_refused_and_one_of_many_chunks_comes_back_whole(served, tmp_path):
    def padded(name, megabytes):
        path = write_wedge(tmp_path / name)
        path.write_text(path.read_text() + ("#" * 1023 + "\n") * 1024 * megabytes)
        return path

    large, too_large = served.add([padded("large.obj", 5), padded("too_large.obj", 49)])
    assert "limit of 50,331,648 bytes" in too_large.error
    assert served.download(large.id, tmp_path / "out").read_bytes() == (tmp_path / "large.obj").read_bytes()


def test_pages_cover_each_entry_once(furnished, connection):
    first = connection.call("ListEntries", pb.ListEntriesRequest(page_size=2))
    last = connection.call("ListEntries", pb.ListEntriesRequest(page_size=2, page_token=first.next_page_token))
    assert (len(first.entries), last.next_page_token) == (2, "")
    assert sorted(entry.name for entry in [*first.entries, *last.entries]) == [entry.name for entry in furnished.list()]


def test_a_request_id_comes_back_and_is_in_the_logs(stack, connection):
    metadata = [*connection.metadata, ("x-request-id", "mine-1")]
    _, call = connection.stub.GetLibrary.with_call(pb.GetLibraryRequest(), metadata=metadata)
    assert ("x-request-id", "mine-1") in call.trailing_metadata()

    def logged():
        lines = (
            line for log in (stack.data / "logs/ray").glob("worker-*.err") for line in log.read_text().splitlines()
        )
        return [json.loads(line) for line in lines if "mine-1" in line]

    [line] = eventually(logged)
    assert (line["message"], line["code"], line["key"]) == ("GetLibrary", "OK", "environment")


def test_the_command_line_works_on_a_server(served, stack, tmp_path):
    def cli(*arguments):
        return run(*arguments, "--server", stack.address, SKETCHSHAPE_API_KEY=KEY)

    write_wedge(tmp_path / "in" / os.fsdecode(b"caf\xe9.obj"))
    (tmp_path / "in/empty.stl").touch()
    assert [line["status"] for line in json_lines(cli("add", tmp_path / "in", "--json").stdout)] == ["added", "refused"]
    assert "1 refused, 1 unchanged" in cli("add", tmp_path / "in").stderr
    assert any("empty.stl: it is empty" in line["error"] for line in json_lines(cli("dead-letters", "--json").stdout))
    assert cli("search", CHAIR, "--sheet", tmp_path / "sheet.png").returncode == 0
    assert "valid API key" in run("list", "--server", stack.address).stderr


def test_the_client_imports_neither_torch_nor_ray(stack):
    program = f"import sketchshape, sys; sketchshape.connect({stack.address!r}, api_key={KEY!r}).search({str(CHAIR)!r})"
    modules = subprocess.check_output([sys.executable, "-c", program + "; print(*sys.modules)"], text=True).split()
    assert not {"torch", "ray", "onnxruntime", "pymilvus"} & set(modules)


def test_a_server_that_is_not_there_is_named_within_the_deadline():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(UnavailableError, match=address):
        sketchshape.connect(address, timeout=0.3).list()


@pytest.mark.slow
def test_the_renderer_scales_up_and_down_under_searches_with_no_failure(furnished, stack, connection):
    request, outcomes = pb.SearchRequest(image=CHAIR.read_bytes(), mode=pb.MODE_REFINED), []
    done = threading.Event()

    def search():  # on the bare stub, so that no retry hides a failure
        while not done.wait(0.1):
            outcomes.append(connection.stub.Search.future(request, metadata=connection.metadata, timeout=60).code())

    searcher = threading.Thread(target=search)
    searcher.start()
    try:
        for replicas in (2, 1):
            assert run("scale", "renderer", replicas, "--data", stack.data).returncode == 0
            assert stack.status()["replicas"]["renderer"] == {"RUNNING": replicas}
            count = len(outcomes)
            eventually(lambda count=count: len(outcomes) > count + 5)
    finally:
        done.set()
        searcher.join()
    assert set(outcomes) == {grpc.StatusCode.OK}


@pytest.mark.slow
def test_more_refined_searches_than_the_renderer_can_queue_are_refused_as_busy(served_gallery, connection):
    request = pb.SearchRequest(image=CHAIR.read_bytes(), mode=pb.MODE_REFINED)
    calls = [connection.stub.Search.future(request, metadata=connection.metadata, timeout=120) for _ in range(20)]
    assert {call.code() for call in calls} == {grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED}


@pytest.mark.slow
def test_a_served_library_moves_to_another_model_and_back(furnished, two_view_model):
    before = furnished.search(CHAIR)
    furnished.reindex(two_view_model)
    assert {hit.azimuth for hit in furnished.search(CHAIR)} <= TWO_AZIMUTHS
    with pytest.raises(InputError, match="viewpoint predictor"):
        furnished.search(CHAIR, mode="refined")
    furnished.reindex(TINY_MODEL)
    assert furnished.search(CHAIR) == before


def test_what_we_start_listens_on_loopback_and_talks_to_nothing_else(stack):
    ours = {stack.port, stack.metrics_port, stack.http_port}
    stores = set(stack.status()["processes"].values())
    for process in stack.processes():
        for link in process.net_connections() if process.is_running() else []:
            if link.status == psutil.CONN_LISTEN and (process.pid in stores or link.laddr.port in ours):
                assert link.laddr.ip.endswith(("127.0.0.1", "::1"))
            if link.raddr:
                assert link.raddr.ip.endswith(("127.0.0.1", "::1"))


def test_a_port_or_a_folder_in_use_is_named(stack, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run("serve", "--data", tmp_path, "--grpc-port", port)
    assert (done.returncode, f"port {port}" in done.stderr, "--grpc-port" in done.stderr) == (1, True, True)
    assert "already running" in run("serve", "--data", stack.data).stderr
