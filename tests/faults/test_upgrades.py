"""Changing the model, and the stack itself, under load."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import psutil
import pytest
import yaml

from sketchshape.remote.connection import Connection
from sketchshape.system.atomic import write_atomically
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.stack.folder import DataFolder
from tests.commands import run
from tests.samples import ROOT, TINY_MODEL, TWO_AZIMUTHS, wedges
from tests.stack import KEY, eventually, kill, running_stack, scrape
from tests.traffic import CHAIR, PATIENCE, traffic_through, upload


@contextmanager
def searching(search, wanted):
    """In a loop. Each answer must have all the wanted ids."""
    stop, answers = threading.Event(), []

    def loop():
        while not stop.wait(0.02):
            answers.append({hit.id for hit in search()})

    with ThreadPoolExecutor(1) as pool:
        searcher = pool.submit(loop)
        try:
            yield
        finally:
            stop.set()
            searcher.result()
    assert len(answers) > 3 and all(answer >= wanted for answer in answers)


def test_no_search_is_empty_partial_or_failed_through_a_reindex_and_a_change_of_model(victim, two_view_model, tmp_path):
    connection, request = Connection(victim.address, KEY, 30), pb.SearchRequest(image=CHAIR.read_bytes(), top_k=50)
    with victim.connect() as library:
        ids = {result.id for result in library.add(wedges(tmp_path, 4))}
        with (
            traffic_through(victim) as traffic,
            searching(lambda: connection.stub.Search(request, metadata=connection.metadata).hits, ids),
        ):
            library.reindex()
            library.reindex(two_view_model)
            traffic.flows()
            assert {hit.azimuth for hit in library.search(CHAIR)} <= TWO_AZIMUTHS
            library.reindex(TINY_MODEL)
        assert set(traffic.searches) == {grpc.StatusCode.OK}


@pytest.mark.slow
def test_no_search_is_empty_partial_or_failed_with_the_default_model_while_its_gateway_is_replaced(
    stack, served_default, gallery, tmp_path
):
    gallery.export(tmp_path / "gallery.zip")
    ids, library = {result.id for result in served_default.import_(tmp_path / "gallery.zip")}, stack.connect(timeout=10)
    with searching(lambda: library.search(CHAIR, top_k=50), ids):
        library.reindex()
        [old] = stack.replicas("gateway")
        assert run("scale", "gateway", 2, "--data", stack.data).returncode == 0
        kill([old])
        eventually(lambda: len(stack.replicas("gateway")) == 2, PATIENCE)
        eventually(lambda: stack.status()["replicas"]["gateway"] == {"RUNNING": 2}, PATIENCE)
        assert run("scale", "gateway", 1, "--data", stack.data).returncode == 0
        eventually(lambda: len(stack.replicas("gateway")) == 1)
        library.reindex("classic")


@pytest.mark.slow
def test_a_backlog_raises_the_render_workers_and_its_end_lowers_them(victim, tmp_path):
    def renderers():
        return victim.status()["replicas"]["renderer"]

    folder, usual = DataFolder(victim.data), DataFolder(ROOT / "deploy").read_config()
    [renderer] = [each for each in usual["applications"][0]["deployments"] if each["name"] == "renderer"]
    renderer["autoscaling_config"] |= dict.fromkeys(["upscale_delay_s", "downscale_delay_s", "metrics_interval_s"], 1)
    renderer["autoscaling_config"] |= {"look_back_period_s": 2}
    write_atomically(folder.config, yaml.safe_dump(usual).encode())
    connection, [worker] = Connection(victim.address, KEY, 60), victim.replicas("ingest_worker")
    worker.suspend()  # so that no call is in flight, and only the backlog can count
    try:
        for path in wedges(tmp_path, renderer["autoscaling_config"]["policy"]["policy_kwargs"]["jobs_a_replica"] + 5):
            upload(connection, pb.Entry(id=path.name, file_name="a.obj", up="y"), path.read_bytes())
        eventually(lambda: renderers() == {"RUNNING": 2}, PATIENCE)
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.resume()
    eventually(lambda: renderers() == {"RUNNING": 1}, PATIENCE)
    eventually(lambda: 'queue_depth{library="default"} 0.0' in scrape(victim.metrics_port), PATIENCE)


@pytest.mark.slow
def test_serve_leaves_no_temporary_folder_even_after_a_run_that_was_killed(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as temporary:
        monkeypatch.setenv("TMPDIR", temporary)
        with running_stack(tmp_path, model=TINY_MODEL) as stack:
            kill(stack.processes())
            assert list(Path(temporary).iterdir())
            stack.start()
            stack.connect().add(wedges(tmp_path / "in", 1))
        assert (list(Path(temporary).iterdir()), bool(list(stack.data.glob("logs/ray/worker-*.err")))) == ([], True)


@pytest.mark.slow
def test_two_stacks_overlap_on_one_bucket_and_either_writer_may_die(victim, tmp_path):
    with (
        running_stack(tmp_path, model=TINY_MODEL, takeover_seconds=4, **victim.stores()) as second,
        traffic_through(victim, second) as traffic,
    ):
        [writer] = victim.replicas("index_writer")
        writer.suspend()  # so that it wakes believing that it holds the lease
        try:
            traffic.flows()
        finally:
            with suppress(psutil.NoSuchProcess):
                writer.resume()
        traffic.flows()
        kill(second.replicas("index_writer"))
    assert set(traffic.searches) == {grpc.StatusCode.OK}
