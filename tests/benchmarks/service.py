"""The service's latency beside the embedded library's, and its memory, in one run: `make bench-service`."""

import argparse
import statistics
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import sketchshape
from sketchshape.sync.sources import find_sources
from sketchshape_training.data.folders import find_sketches
from tests.commands import COMMAND
from tests.stack import KEY, eventually, running_stack

QUERIES, PAUSE_SECONDS = 100, 0.05
INGESTED = 100


def medians(libraries, queries):
    """Each query goes to each library in turn, so that a slow moment of the machine slows all alike."""
    times = [[] for _ in libraries]
    for query in queries:
        for library, own in zip(libraries, times, strict=True):
            time.sleep(PAUSE_SECONDS)
            start = time.perf_counter()
            library.search(query)
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own) for own in times]


def main(meshes, sketches, library, scratch):
    files = [sketch.path for sketch in find_sketches(sketches)]
    queries = list(islice(cycle(files[:: max(1, len(files) // QUERIES)]), QUERIES))
    with sketchshape.open(library) as embedded:
        embedded.add(meshes)
        count = embedded.export(scratch / "all.zip")
        with running_stack(scratch) as stack, stack.connect() as served:
            start = time.perf_counter()
            served.import_(scratch / "all.zip")
            print(f"Imported {count:,} shapes in {time.perf_counter() - start:.0f} s")
            medians([embedded, served], queries[:30])
            own, idle = medians([embedded, served], queries)
            memory = sum(process.memory_full_info().pss for process in stack.processes())
            print(f"The idle stack holds {memory / 1e9:.2f} GB (proportional set size of all its processes)")
            print(f"Median fast query: embedded {own:.1f} ms, over gRPC {idle:.1f} ms, {idle / own:.2f}×")

            # Upside down, so that none of them has features yet.
            bulk = [source.path for source in find_sources([meshes])][:INGESTED]
            command = [*COMMAND, "add", *bulk, "--up", "-y", "--server", stack.address, "--json"]
            with subprocess.Popen(command, env={"SKETCHSHAPE_API_KEY": KEY}, stdout=subprocess.PIPE) as ingest:
                eventually(ingest.stdout.readline)
                start = time.perf_counter()
                [busy] = medians([served], queries[: 2 * len(bulk) // 3])
                assert ingest.poll() is None, "the ingest ended before the queries did"
                ingest.communicate()
            rate = (len(bulk) - 1) / (time.perf_counter() - start)
            print(f"During a bulk ingest of {rate:.1f} shapes a second: {busy:.1f} ms, {busy / idle:.2f}× the idle one")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="the embedded one, which may hold the meshes already")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.meshes, arguments.sketches, arguments.library, Path(folder))
