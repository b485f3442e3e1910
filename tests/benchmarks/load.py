"""A served library as it grows: recall, filters, latency, throughput, memory and a new gateway: `make bench-load`."""

import argparse
import json
import shutil
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import grpc
import numpy as np
import psutil

import sketchshape
from sketchshape.api.queries import Drawing, Query
from sketchshape.api.records import hashed
from sketchshape.catalog.layout import HEAD, MANIFEST, is_ours
from sketchshape.remote.connection import Connection
from sketchshape.remote.messages import from_query
from sketchshape.vectors.milvus import MilvusIndex
from sketchshape_services.backends import Backends
from sketchshape_services.hosting.registry import Listing
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.stores import start_stores
from sketchshape_services.stack.supervisor import _is_serving
from sketchshape_training.data.folders import find_sketches, read_drawings
from tests.benchmarks.crowd import crowded
from tests.benchmarks.recall import exact, queries, report_searches
from tests.milvus_server import running_milvus
from tests.stack import KEY, eventually, kill, running_stack

SKETCHES = 1000
LIGHT_LOAD = {"fast": (2, 80), "refined": (0.2, 12)}  # calls a second, and calls
PEAK_SECONDS, PEAK_CALLERS = 12, {"fast": 8, "refined": 3}
OVERLOAD, OVERLOAD_CALLS, MOST_IN_FLIGHT = 3, 1000, 256
STAGES = ("encode", "index", "predict", "render", "embed", "total")
DEPLOYMENTS = ("gateway", "sketch_encoder", "viewpoint_predictor", "renderer", "embedder")


@dataclass(frozen=True)
class Outcome:
    code: grpc.StatusCode
    seconds: dict  # by stage; "client" counts from when the call was due


class Caller:
    def __init__(self, address, pictures):
        self.connection, self.pictures = Connection(address, KEY, 60), cycle(pictures)

    def send(self, mode):
        request = from_query(Query(subject=Drawing(next(self.pictures)), mode=mode))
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
        calls, start, done = [self.send(mode) for _ in range(PEAK_CALLERS[mode])], time.perf_counter(), 0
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


def host(folder, name, backends):
    """A copy of a folder's library under that name, straight into the stores, as committing would take an hour."""
    engine, listing = sketchshape.open(folder).engine, Listing(name, hashed(str(folder)))
    own, source, live = backends.of(name, listing.id), engine.catalog.store, engine.live()
    if not own.store.has(MANIFEST):
        own.catalog.for_each(lambda key: own.store.put(key, source.get(key)), [*filter(is_ours, source.keys("")), HEAD])
        own.store.put(MANIFEST, source.get(MANIFEST))
    start, older = time.perf_counter(), {*own.store.keys("snapshots/")}
    where = Path("unused"), backends.milvus.connected, own.place, backends.settings.milvus_index
    MilvusIndex(engine.catalog, live.index.generation, live.index.layout, *where).catch_up()
    backends.store.put(f"libraries/{name}.json", json.dumps(asdict(listing)).encode())
    print(f"Its index is built after {time.perf_counter() - start:.0f} s", flush=True)
    eventually(
        lambda: time.sleep(2) or any(key.count("/") == 1 for key in {*own.store.keys("snapshots/")} - older), 3600
    )


def replace_gateway(stack, address, picture):
    """Seconds from a gateway's death until the next is ready, and has answered with a filter."""
    kill(stack.replicas("gateway"))
    start = time.perf_counter()
    eventually(lambda: _is_serving(ServiceSettings(grpc_port=stack.port)), 600)
    assert sketchshape.connect(address, api_key=KEY).search(Drawing(picture), not_tags="none")
    return time.perf_counter() - start


def main(options, scratch, exits):
    library = exits.enter_context(sketchshape.open(options.library))
    if not library.count():
        library.add(options.meshes)
    files, asked = [sketch.path for sketch in find_sketches(options.sketches)], queries(library, options.sketches)
    pictures = [p for path in files for p in islice(read_drawings(path, "validation"), -(-SKETCHES // len(files)))]
    pictures = [pictures[n] for n in np.random.default_rng(0).permutation(len(pictures))]
    crowds = {size: crowded(options.library, size) for size in options.sizes}
    truths = {size: exact(folder, asked) for size, folder in crowds.items()}

    # The bucket outlasts the run, as filling it takes long.
    ((bucket := options.library.with_name(f"{options.library.name}-bucket")) / "logs").mkdir(
        parents=True, exist_ok=True
    )
    shutil.rmtree(bucket / "minio/sketchshape/libraries", ignore_errors=True)
    [(minio, places)] = start_stores(bucket, ServiceSettings(valkey_url="its own", milvus_url="its own"))
    exits.callback(minio.stop)
    minio.wait_until_listening()
    server = exits.enter_context(running_milvus(scratch / "milvus")) if options.milvus_server else None
    stack = exits.enter_context(running_stack(scratch, **places, **({"milvus_url": server.url} if server else {})))
    stack.milvus, backends, starts = server, Backends(ServiceSettings(**stack.stores())), []
    milvus, on_disk = milvus_process(stack), scratch / ("milvus" if server else "data/milvus")

    def held():
        return np.array(
            [milvus.memory_info().rss, sum(path.stat().st_size for path in on_disk.rglob("*") if path.is_file())]
        )

    for size, folder in ({library.count(): options.library} | crowds).items():
        before = held()
        host(folder, str(size), backends)
        eventually(lambda: milvus.cpu_percent(2) < 25, 1200)
        memory, disk = (held() - before) / size / 1000
        starts.append(np.median([replace_gateway(stack, f"{stack.address}/{size}", pictures[0]) for _ in range(3)]))
        print(f"{size:,} shapes: Milvus grew by {memory:.1f} KB a shape in memory, and {disk:.1f} on disk")
        print(f"  A new gateway is ready in {starts[-1]:.1f} s, {starts[-1] / starts[0]:.2f}×", flush=True)

    report_searches(
        {size: sketchshape.connect(f"{stack.address}/{size}", api_key=KEY) for size in crowds}, truths, asked
    )
    for size in () if options.light else (library.count(), *crowds):
        print(f"{size:,} shapes, with new sketches:")
        caller = Caller(f"{stack.address}/{size}", pictures)
        for mode in ("fast",) if size in crowds else LIGHT_LOAD:  # a crowd has no meshes
            report_latency(caller, mode)
            report_peak(caller, stack, mode)
    shares = ", ".join(f"{name} {gigabytes(part):.2f}" for name, part in parts(stack).items())
    print(f"Memory: {gigabytes(stack.processes()):.2f} GB, of which {shares}", flush=True)
    if not options.light:
        report_overload(Caller(f"{stack.address}/{min(crowds)}", pictures), stack)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="an embedded one, to which the meshes are added if it is empty")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--light", action="store_true", help="one search at a time, and no more")
    parser.add_argument(
        "--milvus-server", action="store_true", help="in place of Milvus Lite; make setup-cluster first"
    )
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack_of_exits:
        main(parser.parse_args(), Path(folder), stack_of_exits)
