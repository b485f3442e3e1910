"""Several libraries in one service, each with keys of its own."""

import json
import subprocess
import sys
from dataclasses import asdict

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape import AccessError, ConflictError, InputError, LibraryError, NotFoundError
from sketchshape.remote.connection import Connection
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends
from sketchshape_services.exporter import export_metrics
from sketchshape_services.gateway.keys import Caller
from sketchshape_services.hosting.registry import Registry
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from tests import mesh_files as saved
from tests.commands import json_lines, run
from tests.samples import ROOT, SKETCHES, wedges
from tests.service.test_api import failure
from tests.stack import KEY, eventually, scrape
from tests.traffic import upload
from tests.web.test_routes import client

CHAIR = SKETCHES / "chair.png"
METHODS = list(pb.DESCRIPTOR.services_by_name["LibraryService"].methods)


def test_no_call_and_no_route_takes_the_key_of_another_library(stack, teams):
    ours, theirs = teams
    theirs.connect().upload("secret.obj", saved.obj(), id="a")
    site = f"http://127.0.0.1:{stack.http_port}"
    routes = client(site).get(f"{site}/openapi.json").json()["paths"]
    assert len(routes) > 20
    for key, name in (
        (ours.key, theirs.name),
        (ours.key, "default"),
        (ours.key, "absent"),
        (stack.key("search"), ours.name),
    ):
        connection, api = Connection(f"{stack.address}/{name}", key, 5), client(site, key)
        for method in METHODS:

            def call(method=method, connection=connection):
                request, send = getattr(pb, method.input_type.name)(), getattr(connection.stub, method.name)
                reply = send(iter([request]) if method.client_streaming else request, metadata=connection.metadata)
                return list(reply) if method.server_streaming else reply

            if method.name == "ListLibraries":
                assert len(listed := call().libraries) == 1 and listed[0].name != name
            else:
                assert failure(call) == ("PERMISSION_DENIED", "SCOPE_MISSING"), method.name
        for path, verb in ((path, verb) for path, verbs in routes.items() for verb in verbs):
            reply = api.request(verb, site + path, params={"library": name, "id": "a"})
            assert reply.status_code == 403 or (path.endswith("/libraries") and name not in reply.text), path
    assert theirs.connect().count() == 1


def test_a_library_shows_nothing_of_another(stack, teams, served):
    ours, theirs = (team.connect() for team in teams)
    secret = theirs.upload("secret.obj", saved.obj(), tags=["secret"])
    pair = theirs.add_pair(CHAIR, secret.id)
    other = Connection(teams[1].address, teams[1].key, 30)
    job = upload(other, pb.Entry(id="bad", file_name="bad.obj"), b"v 0 0 0")
    eventually(lambda: other.call("ListDeadLetters", pb.ListDeadLettersRequest()).jobs)
    own = Connection(teams[0].address, teams[0].key, 30)
    for call in (
        lambda: ours.get(secret.id),
        lambda: ours.view(secret.id),
        lambda: ours.pair_drawing(pair.id),
        lambda: ours.remove_pairs(pair.id),
        lambda: own.call("GetJob", pb.GetJobRequest(id=job.id)),
    ):
        with pytest.raises(NotFoundError):
            call()
    assert not own.call("ListDeadLetters", pb.ListDeadLettersRequest()).jobs
    same = ours.upload("mine.obj", saved.obj())
    assert (same.name, ours.labels().tags, ours.duplicates(), ours.count(), served.count()) == (
        "mine.obj",
        {},
        [],
        1,
        0,
    )
    assert (same.id, ours.pairs(), theirs.pairs()) == (secret.id, [], [pair])
    assert [hit.name for hit in ours.search(CHAIR, mode="refined")] == ["mine.obj"]
    assert [(event.action, event.by) for event in ours.history()] == [
        ("added", teams[0].name),
        ("created", teams[0].name),
    ]
    ours.remove(same.id, undoable=False)
    assert list(theirs.files(secret.id).values()) == [saved.obj()]
    assert theirs.check() == []
    eventually(lambda: f'sketchshape_library_entries{{library="{teams[1].name}"}} 1.0' in scrape(stack.metrics_port))


def test_a_deleted_library_comes_back_whole_and_one_deleted_for_good_leaves_nothing(stack):
    def cli(*words):
        return run("libraries", *words, "--server", stack.address, SKETCHSHAPE_API_KEY=KEY)

    backends, server = Backends(ServiceSettings(**stack.stores())), sketchshape.server(stack.address, api_key=KEY)
    assert cli("create", "props").returncode == 0
    library = sketchshape.connect(f"{stack.address}/props", api_key=KEY)
    entry, listing = library.upload("a.obj", saved.obj()), Registry(backends).find("props")
    assert cli("delete", "props").returncode == 0
    with pytest.raises(LibraryError, match="libraries restore props"):
        library.list()
    with pytest.raises(ConflictError):
        server.create("props")
    assert [
        (line["entries"], bool(line["deleted"]))
        for line in json_lines(cli("list", "--json").stdout)
        if line["name"] == "props"
    ] == [(1, True)]
    assert cli("restore", "props").returncode == 0
    assert [hit.id for hit in library.search(CHAIR)] == [entry.id]
    assert [event.action for event in library.history()] == ["reopened", "deleted", "added", "created"]

    server.delete("props", undoable=False)
    server.create("props")
    assert (library.list(), library.search(CHAIR)) == ([], [])
    server.delete("props", undoable=False)

    def is_erased():
        Registry(backends).sweep()
        return not [*backends.store.keys(f"hosted/{listing.id}/"), *backends.valkey.keys(f"*{listing.id}*")]

    eventually(is_erased)
    for wrong in (
        lambda: server.delete("default"),
        lambda: server.create("../up"),
        lambda: server.create("a", model="/etc"),
    ):
        with pytest.raises(InputError):
            wrong()


@given(st.sets(st.tuples(st.sampled_from(["", "default:", "a:", "ab:", "*:"]), st.sampled_from(["search", "write"]))))
def test_a_key_has_in_each_library_just_the_scopes_that_it_was_given_there(given):
    caller = Caller("key", frozenset(place + scope for place, scope in given))
    for library, places in {"default": {"", "default:", "*:"}, "a": {"a:", "*:"}, "b": {"*:"}}.items():
        wanted = {scope for place, scope in given if place in places}
        assert caller.needing((), library).scopes == wanted
        if "write" not in wanted:
            with pytest.raises(AccessError):
                caller.needing(["write"], library)


def test_a_scrape_without_the_metrics_key_sees_only_the_default_library():
    settings = ServiceSettings(metrics_port=free_port(), metrics_key="for the operator")
    export_metrics(settings, lambda: {name: {"library_entries": 7} for name in ("default", "secret")})
    eventually(lambda: settings.metrics_port in [link.laddr.port for link in psutil.Process().net_connections()])
    for key, sees in {"": False, "another": False, "for the operator": True}.items():
        page = scrape(settings.metrics_port, key)
        assert ('library="default"} 7' in page, "secret" in page) == (True, sees)


@pytest.mark.slow
def test_one_librarys_backlog_holds_up_no_upload_or_search_of_another(teams, tmp_path):
    busy, other = Connection(teams[0].address, teams[0].key, 60), teams[1].connect()
    jobs = [
        upload(busy, pb.Entry(id=path.name, file_name="a.obj"), path.read_bytes()) for path in wedges(tmp_path, 300)
    ]
    assert other.upload("a.obj", saved.obj()).id == other.search(CHAIR)[0].id
    assert busy.call("GetJob", pb.GetJobRequest(id=jobs[-1].id)).job.state == pb.Job.STATE_QUEUED


@pytest.mark.slow
def test_two_libraries_pass_the_tests_of_a_library_at_once(teams, tmp_path):
    def start(team):
        options = "-q", "--tb=short", "-k", "served", "-p", "no:cacheprovider", f"--basetemp={tmp_path / team.name}"
        command = [sys.executable, "-m", "pytest", "tests/library", *options, f"--team={json.dumps(asdict(team))}"]
        return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)

    outputs = [(process.communicate()[0], process.returncode) for process in list(map(start, teams))]
    for output, status in outputs:
        assert status == 0, output
        print(output.splitlines()[-1])
