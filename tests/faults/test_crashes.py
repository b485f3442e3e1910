"""`kill -9` of each part of the real stack, during ingest and search."""

import shutil
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from sketchshape.geometry.files import as_ply
from sketchshape.remote.connection import FINISHED
from sketchshape.v1 import library_pb2 as pb
from tests.benchmarks.limits import terrain
from tests.samples import one_quick
from tests.stack import eventually, kill
from tests.traffic import PATIENCE, traffic_through, upload

DEPLOYMENTS = (
    "index_writer",
    "gateway",
    "sketch_encoder",
    "viewpoint_predictor",
    "renderer",
    "embedder",
    "ingest_worker",
)


@pytest.mark.parametrize("deployment", one_quick(*DEPLOYMENTS))
def test_a_killed_replica_is_replaced(victim, deployment):
    mode = pb.MODE_REFINED if deployment in ("viewpoint_predictor", "renderer", "embedder") else pb.MODE_FAST
    with traffic_through(victim, mode=mode):
        [replica] = victim.replicas(deployment)
        kill([replica])


@pytest.mark.parametrize("store", one_quick("valkey", "milvus", "minio"))
def test_a_killed_store_is_started_again(victim, store, milvus_server):
    with traffic_through(victim):
        if store == "milvus" and milvus_server:
            kill([psutil.Process(milvus_server.process.pid)])
            milvus_server.revive()
        else:
            kill([psutil.Process(victim.status()["processes"][store])])


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["valkey milvus", ""])
def test_the_whole_stack_comes_back_even_from_its_bucket_alone(victim, lost, milvus_server):
    with traffic_through(victim):
        kill(victim.processes())
        for folder in lost.split():
            shutil.rmtree(victim.data / folder, ignore_errors=folder == "milvus" and bool(milvus_server))
        victim.start()


@pytest.mark.slow
def test_a_mesh_that_kills_each_worker_is_a_dead_letter_and_others_go_on(victim):
    """As a container's memory limit would, this kills a worker that grows by 150 MB."""
    with traffic_through(victim) as traffic:
        [worker] = victim.replicas("ingest_worker")
        limit, deaths, deadline = worker.memory_info().rss + 150e6, 0, time.monotonic() + PATIENCE
        entry = pb.Entry(id="huge", file_name="huge.ply")
        job = upload(traffic.connections[0], entry, as_ply(terrain(2_000_000)).data)
        while traffic.state(job) not in FINISHED:
            assert time.monotonic() < deadline
            for worker in victim.replicas("ingest_worker"):
                with suppress(psutil.NoSuchProcess):
                    if worker.memory_info().rss > limit:
                        kill([worker])
                        deaths += 1
            time.sleep(0.1)
        letters = partial(traffic.connections[0].call, "ListDeadLetters", pb.ListDeadLettersRequest())
        [dead] = eventually(lambda: [each for each in letters().jobs if each.id == job.id])
        assert (deaths, "died" in dead.error) == (3, True)
