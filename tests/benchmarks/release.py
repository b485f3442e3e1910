"""Indexing and searching beside the first release's code, in one run: `make bench-release`."""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sketchshape.catalog.catalog import Catalog
from sketchshape.store.folder import FolderStore
from sketchshape.sync.sources import find_sources
from sketchshape_training.data.folders import find_sketches
from tests.benchmarks.crowd import Crowd
from tests.released.test_upgrade import as_format_1
from tests.samples import MODELS, ROOT

RELEASE = "741fd46"
QUERIES, ROUNDS = 60, 3
ENTRIES = 1254  # that are searched: the meshes that were indexed, and perturbed copies of their features
# Each line in is a call of a library's method. Each line out is its seconds, on the clock and of this process's CPU.
WORKER = """
import functools, json, sys, time, sketchshape
opened = functools.cache(sketchshape.open)
for line in sys.stdin:
    folder, method, argument = json.loads(line)
    start = time.perf_counter(), time.process_time()
    getattr(opened(folder), method)(argument)
    print(time.perf_counter() - start[0], time.process_time() - start[1], flush=True)
"""


def start_worker(stack, code):
    paths = os.pathsep.join(str(code / part) for part in ("shared", "services"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WORKER]
    process = stack.enter_context(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": paths}, **pipes))

    def call(*request):
        print(json.dumps(request, default=str), file=process.stdin, flush=True)
        return np.array(process.stdout.readline().split(), float)

    return call


def report(what, times):
    then, now = 1000 * np.asarray(times)
    print(f"{what:<52}{then:>12,.1f}{now:>12,.1f}{then / now:>9.2f}×", flush=True)


def main(options, scratch, stack):
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT))) as archive:
        archive.extractall(scratch / RELEASE, filter="data")
    workers = [start_worker(stack, code) for code in (scratch / RELEASE, ROOT)]
    folders = [scratch / "released", scratch / "now"]
    sides = list(zip(workers, folders, strict=True))
    paths, sketches = [source.path for source in find_sources([options.meshes])], find_sketches(options.sketches)
    for call, library in sides:
        call(library, "add", [MODELS / "chair_oak.glb", paths[-1]])

    def index(sample):
        """Seconds a shape, (sides, 2). The sides take turns, so that a slow moment of the machine slows both."""
        parts = [sample[start::ROUNDS] for start in range(ROUNDS)]
        times = [[call(library, "add", part) for call, library in sides] for part in parts]
        return np.sum(times, axis=0) / len(sample)

    print(f"{'':<52}{RELEASE + ' ms':>12}{'now ms':>12}{'ratio':>10}")
    alone = index(sample := paths[:: options.every])
    report(f"Indexing, a shape (mean of {len(sample)})", alone[:, 0])
    report("  Its CPU time", alone[:, 1])
    for call, library in sides:
        catalog = Catalog(FolderStore(library), library)  # opening the released one would upgrade it
        Crowd(catalog).fill(ENTRIES - len(catalog.slots()))
        if catalog.needs_upgrade():
            as_format_1(catalog)
        call(library, "reindex", None)
        call(library, "search", sketches[0].path)
    queries = [sketches[n * len(sketches) // QUERIES].path for n in range(QUERIES)]
    times = [[call(library, "search", query)[0] for call, library in sides] for query in queries]
    report(f"Warm query among {ENTRIES:,}, top 10 (median of {QUERIES})", np.median(times, axis=0))

    stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
    crowded = index(sample := paths[1 :: 4 * options.every])
    report(f"Indexing beside a busy process (mean of {len(sample)})", crowded[:, 0])
    report("  Its CPU time", crowded[:, 1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path, help="a folder of PNG or JPEG sketches")
    parser.add_argument("--every", type=int, default=25, help="one mesh in this many is indexed for the timing")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        main(parser.parse_args(), Path(folder), processes)
