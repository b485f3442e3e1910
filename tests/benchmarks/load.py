"""Latency by stage, throughput, recall and memory as a served library grows, then overload: `make bench-load`.

The model is `classic`, as the default's views would not fit in Milvus Lite at these sizes.
"""

import argparse
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import grpc
import numpy as np
import psutil

import sketchshape
from sketchshape.api.queries import Drawing, Query
from sketchshape.catalog.layout import encode_record, entry_key
from sketchshape.local.engine import Engine
from sketchshape.remote.connection import Connection
from sketchshape.remote.messages import from_query
from sketchshape.vectors.milvus_rows import entry_fields
from sketchshape.vectors.rows import Row
from sketchshape_services.backends import Backends
from sketchshape_services.settings import ServiceSettings
from sketchshape_training.data.folders import find_sketches, read_drawings
from tests import mesh_files as saved
from tests.benchmarks.crowd import Crowd
from tests.milvus_server import running_milvus
from tests.stack import KEY, eventually, kill, running_stack

SKETCHES, RECALL_QUERIES = 1000, 100
MODES = {"fast": ("category", "fast"), "instance": ("instance", "fast"), "refined": ("category", "refined")}
LIGHT_LOAD = {"fast": (3, 150), "instance": (3, 150), "refined": (0.3, 25)}  # calls a second, and calls
PEAK_SECONDS, PEAK_CALLERS = 12, 8
OVERLOAD, OVERLOAD_CALLS, MOST_IN_FLIGHT = 3, 10_000, 256
STAGES = ("encode", "index", "predict", "render", "embed", "total")
DEPLOYMENTS = ("gateway", "sketch_encoder", "viewpoint_predictor", "renderer", "embedder")


@dataclass(frozen=True)
class Outcome:
    code: grpc.StatusCode
    seconds: dict  # by stage; "client" counts from when the call was due


class Caller:
    def __init__(self, stack, pictures):
        self.connection, self.pictures = Connection(stack.address, KEY, 60), cycle(pictures)

    def send(self, mode):
        request = from_query(Query(subject=Drawing(next(self.pictures)), match=MODES[mode][0], mode=MODES[mode][1]))
        return self.connection.stub.Search.future(request, metadata=self.connection.metadata, timeout=60)

    def offer(self, mode, rate, count):
        """Open loop: calls fall due as a Poisson process, whatever becomes of earlier ones."""
        outcomes, room = [], threading.Semaphore(MOST_IN_FLIGHT)

        def note(due, call):
            timings = {} if call.exception() else call.result().timings
            seconds = {stage: span.ToNanoseconds() / 1e9 for stage, span in timings.items()}
            outcomes.append(Outcome(call.code(), seconds | {"client": time.perf_counter() - due}))
            room.release()

        for due in time.perf_counter() + np.random.default_rng(0).exponential(1 / rate, count).cumsum():
            time.sleep(max(0, due - time.perf_counter()))
            assert room.acquire(blocking=False), f"{MOST_IN_FLIGHT} calls are unanswered"
            self.send(mode).add_done_callback(partial(note, due))
        eventually(lambda: len(outcomes) == count)
        return outcomes

    def peak(self, mode):
        """Searches a second, when a few callers each send the next as soon as the last is answered."""
        calls, start, done = [self.send(mode) for _ in range(PEAK_CALLERS)], time.perf_counter(), 0
        while calls:
            calls.pop(0).result()
            done += 1
            if time.perf_counter() - start < PEAK_SECONDS:
                calls.append(self.send(mode))
        return done / (time.perf_counter() - start)


def gigabytes(processes):
    return sum(process.memory_full_info().pss for process in processes) / 1e9


def parts(stack):
    return {name: stack.replicas(name) for name in DEPLOYMENTS} | {"milvus": [milvus_process(stack)]}


def core_seconds(stack):
    return Counter({name: sum(sum(p.cpu_times()[:2]) for p in part) for name, part in parts(stack).items()})


def milvus_process(stack):
    return psutil.Process(stack.milvus.process.pid if stack.milvus else stack.status()["processes"]["milvus"])


def report_peak(caller, stack, mode):
    before, start = core_seconds(stack), time.perf_counter()
    peak = caller.peak(mode)
    calls, spent = peak * (time.perf_counter() - start), core_seconds(stack) - before
    costs = ", ".join(f"{name} {1000 * seconds / calls:.0f}" for name, seconds in spent.items())
    print(f"  {mode}: {peak:.1f} a second at most; ms of a core each: {costs}", flush=True)


def report_latency(caller, mode):
    outcomes = caller.offer(mode, *LIGHT_LOAD[mode])
    assert {outcome.code for outcome in outcomes} == {grpc.StatusCode.OK}
    cells = []
    for stage in (*STAGES, "client"):
        if stage in outcomes[0].seconds:
            median, tail = 1000 * np.percentile([outcome.seconds[stage] for outcome in outcomes], [50, 99])
            cells.append(f"{stage} {median:.0f}/{tail:.0f}")
    print(f"  {mode}: p50/p99 ms: {', '.join(cells)}", flush=True)


def report_overload(caller, stack):
    peak, answered, memory = caller.peak("fast"), Counter(), []
    start = time.perf_counter()
    for _ in range(5):
        answered.update(outcome.code.name for outcome in caller.offer("fast", OVERLOAD * peak, OVERLOAD_CALLS // 5))
        memory.append(f"{gigabytes(stack.processes()):.2f}")
    kept = answered["OK"] / (time.perf_counter() - start) / peak
    print(f"  At {OVERLOAD}× {peak:.1f} a second: {dict(answered)}, {kept:.0%} of the peak; GB: {', '.join(memory)}")


def serve_real_meshes(library, scratch, exits, options):
    """A stack with the library's model and render meshes, and no entries."""
    server = exits.enter_context(running_milvus(scratch / "milvus")) if options.milvus_server else None
    settings = {"milvus_index": options.index, "model": "classic"} | ({"milvus_url": server.url} if server else {})
    stack = exits.enter_context(running_stack(scratch, **settings))
    stack.milvus = server
    backends = Backends(ServiceSettings(**stack.stores()))
    assert backends.catalog.generation() == library.engine.catalog.generation(), "the library is of another model"
    for key in library.engine.catalog.store.keys("meshes/"):
        backends.store.put(key, library.engine.catalog.store.get(key))
    return stack, backends


def main(options, scratch, exits):
    library = exits.enter_context(sketchshape.open(options.library, model="classic"))
    if not library.count():
        library.add(options.meshes)
    files = [sketch.path for sketch in find_sketches(options.sketches)]
    pictures = [p for path in files for p in islice(read_drawings(path, "validation"), -(-SKETCHES // len(files)))]
    pictures = [pictures[n] for n in np.random.default_rng(0).permutation(len(pictures))]
    queries = library.engine.live().pipeline.encoder.encode(np.stack(pictures[:RECALL_QUERIES])).semantic
    stack, backends = serve_real_meshes(library, scratch, exits, options)
    live = Engine(backends.catalog, backends.make_index, library.engine.make_pipeline, follows_log=False).live()
    crowd, caller = Crowd(library.engine.catalog), Caller(stack, pictures)
    milvus, shortlist = milvus_process(stack), live.pipeline.model.config.search.shortlist

    views = live.index.layout.views
    for size in options.sizes:
        with backends.milvus.connected() as client:  # straight into the stores, as committing would take hours
            for batch in crowd.grow(size):
                client.upsert(live.index.entries, [entry_fields(r.slot, Row.of(r, its, views)) for r, its in batch])
                records = (record for record, _ in batch)
                backends.catalog.for_each(lambda r: backends.store.put(entry_key(r.slot), encode_record(r)), records)
        kill(stack.replicas("gateway"))  # the next one reads the entries, of which the log says nothing
        # Any change makes the index writer count the rows, and wait until searches see them.
        with stack.connect(timeout=1200) as served:
            served.remove(served.upload("a.obj", saved.obj()).id, undoable=False)
        eventually(lambda: milvus.cpu_percent(2) < 25, 1200)
        live.index.check_ready()
        found = [live.index.nearest(query, shortlist, (), False) for query in queries]
        truths = crowd.nearest(queries, shortlist)
        recall = np.mean([len({c.id for c in f} & truth) / len(truth) for f, truth in zip(found, truths, strict=True)])
        print(f"{size:,} shapes: the shortlist's recall is {recall:.1%}", flush=True)
        caller.peak("fast")  # fills the gateway's cache of rows
        for mode in options.modes:
            report_latency(caller, mode)
            report_peak(caller, stack, mode)
        shares = ", ".join(f"{name} {gigabytes(part):.2f}" for name, part in parts(stack).items())
        print(f"  Memory: {gigabytes(stack.processes()):.2f} GB, of which {shares}", flush=True)
        if size == options.overload_at:
            report_overload(caller, stack)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="an embedded one, to which the meshes are added if it is empty")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--modes", nargs="+", choices=list(MODES), default=list(MODES))
    parser.add_argument("--overload-at", type=int, default=10_000, metavar="SIZE")
    parser.add_argument("--index", choices=["IVF_FLAT", "HNSW"], default="IVF_FLAT")
    parser.add_argument(
        "--milvus-server", action="store_true", help="in place of Milvus Lite; make setup-cluster first"
    )
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack_of_exits:
        main(parser.parse_args(), Path(folder), stack_of_exits)
