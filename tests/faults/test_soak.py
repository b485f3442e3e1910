"""Over a thousand seeded faults. Only what they destroy is lost, a check names just that, and there is no traceback."""

import json
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

import psutil
import pytest

import sketchshape
from sketchshape.remote.connection import Connection
from sketchshape.store.folder import FolderStore
from tests.damage import stalled
from tests.faults.soak import Soak
from tests.samples import TINY_MODEL, one_quick
from tests.stack import KEY, kill
from tests.traffic import PATIENCE

STORES = ("minio", "valkey", "milvus")
KILLED = (*STORES, "index_writer", "ingest_worker", "gateway", "embedder", "sketch_encoder")
ROUNDS_A_KILL = 6


@pytest.mark.parametrize("faults", one_quick(1, 700))
def test_an_embedded_library_survives(tmp_path, caplog, faults):
    library = sketchshape.open(tmp_path / "library", model=TINY_MODEL)
    soak = Soak(library, FolderStore(tmp_path / "library"), tmp_path / "in", seed=faults)
    with soak.searching():
        while soak.faults.total() < faults:
            soak.change_in_a_process_that_is_killed()
            soak.change()
            soak.damage_and_repair()
            soak.verify()
    print(dict(soak.faults))
    assert not [record for record in caplog.records if record.exc_info]


@contextmanager
def after(seconds, action):
    (timer := threading.Timer(seconds, action)).start()
    try:
        yield
    finally:
        timer.join()


def tracebacks(stack):
    lines = (line for log in (stack.data / "logs/ray").glob("worker-*.err") for line in log.read_text().splitlines())
    return {json.loads(line)["exception"] for line in lines if '"component"' in line and '"exception"' in line}


@pytest.mark.parametrize("faults", one_quick(1, 400))
def test_two_served_libraries_survive(victim, milvus_server, tmp_path, faults):
    def process_of(name):
        if name not in STORES:
            return victim.replicas(name)[0]
        return psutil.Process(victim.status()["processes"].get(name) or milvus_server.process.pid)

    def end(name):
        kill([process_of(name)])
        if name == "milvus" and milvus_server:
            milvus_server.revive()

    before, rounds, done = tracebacks(victim), 0, Counter()
    with ExitStack() as exits:
        teams = exits.enter_context(victim.team()), victim.default()
        soaks = [
            Soak(each.connect(timeout=PATIENCE), each.store(), tmp_path / each.name, faults + n)
            for n, each in enumerate(teams)
        ]
        for soak in soaks:
            exits.enter_context(soak.searching())
        while done.total() < faults:
            soak, rounds = soaks[(rounds + rounds // ROUNDS_A_KILL) % 2], rounds + 1
            frozen, method = (
                process_of(soak.chance.choice(STORES)),
                soak.chance.choice(["StreamSearch", "Upload", "Search"]),
            )
            with stalled(Connection(victim.address, KEY, 30), [method] * 8):
                frozen.suspend()
                with after(soak.chance.uniform(0.1, 0.6) + 20 * (rounds == 10), frozen.resume):
                    soak.change()
                soak.faults.update(["frozen store", "stalled clients"])
                if rounds % ROUNDS_A_KILL == 0:
                    name = KILLED[done["kill"] % len(KILLED)]
                    with after(soak.chance.uniform(0, 0.2), lambda name=name: end(name)):
                        soak.change()
                    soak.faults["kill"] += 1
                    soak.change()
                soak.damage_and_repair()
            soak.verify()
            done = soaks[0].faults + soaks[1].faults
        for soak in soaks:
            soak.verify()
    print(dict(done))
    assert tracebacks(victim) == before
