"""What an embedded library costs as it grows: `make bench-index`."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import sketchshape
from tests.benchmarks.crowd import crowded
from tests.benchmarks.recall import exact, queries, report_searches
from tests.samples import write_wedge

ROUNDS = 30
COPIES, COPIES_TIMED = 1500, 96  # a whole number of the log's trimmings


def milliseconds(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def medians(works):
    """They take turns, so that a slow moment of the machine slows all alike."""
    return np.median([list(map(milliseconds, works)) for _ in range(ROUNDS)], axis=0)


def add_copies(scratch):
    """One by one. The last copies in one library take turns with the first in another."""
    many, few = sketchshape.open(scratch / "many"), sketchshape.open(scratch / "few")
    files = [write_wedge(scratch / f"{number}.obj") for number in range(1 + COPIES)]
    few.add(files[0], up="y")
    for file in files[:-COPIES_TIMED]:
        many.add(file, up="y")
    times = [[milliseconds(partial(each.add, file, up="y")) for each in (few, many)] for file in files[-COPIES_TIMED:]]
    first, last = np.mean(times, axis=0)
    print(f"A copy takes {first:.1f} ms among the first {COPIES_TIMED}, and {last / first:.2f}× that among the last")
    print(f"After {len(files):,} changes the log has {len(list(scratch.glob('many/log/*')))} files", flush=True)


def main(options, scratch):
    with sketchshape.open(options.library) as real:
        if not real.count():
            real.add(options.meshes)
        asked = queries(real, options.sketches)
    folders = {size: crowded(options.library, size) for size in options.sizes}
    libraries = {size: sketchshape.open(folder) for size, folder in folders.items()}
    for library in libraries.values():
        library.search(asked[0][1], name="part")  # which builds its index
    report_searches(libraries, {size: exact(folder, asked) for size, folder in folders.items()}, asked)
    add_copies(scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="of all the meshes; it is made if it is new")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
