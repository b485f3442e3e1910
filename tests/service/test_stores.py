"""The service beside stores that refuse it, are slow, or are frozen."""

import re
import sys
import uuid
from contextlib import contextmanager

import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from minio.credentials import AssumeRoleProvider

from sketchshape import AccessError, LibraryError, SketchshapeError
from sketchshape.remote.connection import Connection
from sketchshape.store.s3 import S3Store
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.programs import conda_environment
from tests.commands import run_process
from tests.relay import Relay
from tests.samples import SKETCHES, TINY_MODEL, write_wedge
from tests.stack import KEY, eventually, kill, running_stack, scrape


@pytest.fixture
def no_credentials(monkeypatch, tmp_path):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "WEB_IDENTITY_TOKEN_FILE"):
        monkeypatch.delenv(f"AWS_{name}", raising=False)
    for name in ("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(f"AWS_{name}", str(tmp_path / name))


@pytest.mark.parametrize("kept_in", ["variables", "a profile"])
def test_a_session_token_is_taken_from_the_usual_places(stores, no_credentials, monkeypatch, tmp_path, kept_in):
    lent = AssumeRoleProvider(
        sts_endpoint=stores["S3_URL"], access_key=stores["S3_ACCESS_KEY"], secret_key=stores["S3_SECRET_KEY"]
    ).retrieve()
    values = {
        "access_key_id": lent.access_key,
        "secret_access_key": lent.secret_key,
        "session_token": lent.session_token,
    }
    for name, value in values.items() if kept_in == "variables" else ():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    if kept_in == "a profile":
        lines = [f"aws_{name} = {value}" for name, value in values.items()]
        (tmp_path / "SHARED_CREDENTIALS_FILE").write_text("\n".join(["[default]", *lines]))
    store = S3Store(stores["S3_URL"], uuid.uuid4().hex, "", "", "us-east-1")
    store.ensure_bucket()
    for key, data in {"some": b"bytes", "empty": b""}.items():
        store.put(key, data)
    assert [store.peek(key, 2) for key in ("some", "empty", "absent")] == [(b"by", 5), (b"", 0), None]


def test_a_refusal_says_why_and_not_to_try_again(stores, no_credentials):
    known = {name.lower(): value for name, value in stores.items()}
    wrong = {"s3_secret_key": "the secret key is wrong", "s3_access_key": "does not know the access key"}
    for name, cause in wrong.items():
        with pytest.raises(LibraryError, match=cause):
            Backends(ServiceSettings(**known | {name: "not that"})).store.ensure_bucket()
    with pytest.raises(LibraryError, match="wrong or missing"):
        Backends(ServiceSettings(**known | {"s3_access_key": ""})).store.ensure_bucket()
    with pytest.raises(LibraryError, match="Valkey refuses"):
        JobQueue(Backends(ServiceSettings(**known | {"valkey_url": known["valkey_url"].replace("@", "x@")}))).gauges()


@pytest.mark.slow
def test_serve_ends_at_once_on_a_wrong_secret(stores, tmp_path, monkeypatch):
    ports = {f"{kind}_PORT": str(free_port()) for kind in ("GRPC", "HTTP", "METRICS")}
    for name, value in (stores | ports | {"S3_SECRET_KEY": "not that"}).items():
        monkeypatch.setenv(f"SKETCHSHAPE_{name}", value)
    done = run_process("serve", "--data", tmp_path, "--model", TINY_MODEL, timeout=120)
    assert (done.returncode, "the secret key is wrong" in done.stderr) == (1, True)


@pytest.mark.slow
def test_a_new_gateway_lists_5000_entries_from_a_distant_bucket_and_the_next_reads_none(stores, tmp_path):
    places = {name.lower(): value for name, value in stores.items()} | {"s3_bucket": uuid.uuid4().hex}
    backends = Backends(ServiceSettings(**places))
    with running_stack(tmp_path, model=TINY_MODEL, **places) as stack:
        stack.connect().add(write_wedge(tmp_path / "a.obj"), id="0")
    first = backends.catalog.find("0")
    copies = [first.with_entry(id=str(number)) for number in range(1, 5000)]
    backends.catalog.write({record.slot: record for record in copies})
    with (
        Relay(stores["S3_URL"], delay=0.03) as distant,
        running_stack(tmp_path, model=TINY_MODEL, **places | {"s3_url": distant.url}) as stack,
    ):
        assert sorted(int(entry.id) for entry in stack.connect().list()) == list(range(5000))
        assert distant.requests > 5000
        eventually(lambda: any(key.count("/") == 1 for key in backends.store.keys("snapshots/")), 120)
        before = distant.requests
        kill(stack.replicas("gateway"))
        with stack.connect(timeout=120) as library:
            assert (len(library.list()), len(library.search(SKETCHES / "chair.png"))) == (5000, 10)
        assert distant.requests - before < 1000


@contextmanager
def frozen(process_id):
    process = psutil.Process(process_id)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["milvus", "minio"])
def test_health_fails_while_a_store_is_frozen(stack, milvus_server, name):
    health = health_pb2_grpc.HealthStub(Connection(stack.address, None, 5).channel)

    def is_serving():
        return health.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING

    eventually(is_serving)
    with frozen(stack.status()["processes"].get(name) or milvus_server.process.pid):
        eventually(lambda: not is_serving(), 12)
    eventually(is_serving)


def test_the_operator_sees_a_broken_keys_file_and_each_stages_device(stack):
    path, key = stack.data / "keys.json", stack.key("search")
    original = path.read_text()
    try:
        path.write_text(original + ",")
        with pytest.raises(AccessError, match="damaged"):
            stack.connect(key).list()
        assert stack.connect(KEY).count() >= 0
        eventually(lambda: 'keys.json"} 0.0' in scrape(stack.metrics_port) and stack.status()["keys"] is False)
        assert "No key in the keys file works" in (stack.folder / "serve.log").read_text()
    finally:
        path.write_text(original)
    for stage in ("encoder", "predictor", "renderer", "embedder"):
        assert re.search(rf'sketchshape_device{{device="(cpu|cuda)",stage="{stage}"}} 1', scrape(stack.metrics_port))


@pytest.mark.slow
def test_a_program_that_cannot_be_installed_is_named_and_the_installer_stays_out_of_this_process(tmp_path):
    with pytest.raises(SketchshapeError, match=r"nothing could not be installed \(.+\); put it on PATH"):
        conda_environment("nothing", ["not a ] valid spec"], tmp_path)
    assert "rattler" not in sys.modules
