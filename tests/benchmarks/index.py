"""What an embedded library costs as it grows: `make bench-index`."""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

import sketchshape
from sketchshape.api.queries import Drawing
from tests.benchmarks.crowd import Crowd
from tests.benchmarks.recall import queries, recalls
from tests.samples import SKETCHES, write_wedge

TAGS = {"all": 1, "tenth": 10, "rare": 1000}  # each is on one entry in so many
FILTERS = [(), *((tag,) for tag in TAGS)]
ROUNDS = 30
COPIES, COPIES_TIMED = 1500, 96  # a whole number of the log's trimmings


def milliseconds(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def medians(works):
    """They take turns, so that a slow moment of the machine slows all alike."""
    return np.median([list(map(milliseconds, works)) for _ in range(ROUNDS)], axis=0)


def report(what, times):
    plain, *tagged = times
    cells = "".join(f"{each:9.1f} ({each / plain:5.2f}×)" for each in tagged)
    print(f"  {what:<32}{plain:9.1f}{cells}", flush=True)


def tags_of(number):
    return tuple(tag for tag, every in TAGS.items() if number % every == 0)


def search_as_a_user(folder):
    """In a new process: the times of each kind of search, and the resident memory, mapped files included."""
    library, sketch = sketchshape.open(folder), SKETCHES / "chair.png"
    [entry] = library.search(sketch, top_k=1)
    times = {
        name: medians([partial(library.search, tags=tags, **asked) for tags in FILTERS])
        for name, asked in {"the same sketch": {"sketch": sketch}, "entry: no network runs": {"like": entry.id}}.items()
    }
    for other in library.search(sketch, top_k=5000)[::25]:  # fills the cache of rows
        library.search(like=other.id, match="instance")
    memory = psutil.Process().memory_info().rss
    first = [partial(search_once, folder, entry.id, tags) for tags in FILTERS]
    return times | {"entry, just after opening": medians(first)}, memory


def search_once(folder, entry_id, tags):
    sketchshape.open(folder).search(like=entry_id, tags=tags)


def in_a_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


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


def new_sketches(folders, pictures):
    """The median search in each library. Few of a new sketch's rows are in the cache."""
    libraries = list(map(sketchshape.open, folders))
    times = [[milliseconds(partial(each.search, Drawing(picture))) for each in libraries] for picture in pictures]
    return np.median(times[1:], axis=0)


def main(options, scratch):
    add_copies(scratch)
    with sketchshape.open(options.library) as real:
        if not real.count():
            real.add(options.meshes)
        asked = queries(real, options.sketches)
    pictures, folders = [picture for group in asked.values() for picture in group], []
    _, few = in_a_new_process(search_as_a_user, options.library)
    for size in options.sizes:
        folders.append(folder := shutil.copytree(options.library, scratch / str(size)))
        library = sketchshape.open(folder)
        Crowd(library.engine.catalog).fill(size, tags_of)
        library.reindex()
        print(f"{f'{size:,} entries, median ms':<34}{'no tag':>9}", *(f"{f'tag: {tag}':>17}" for tag in TAGS))
        times, memory = in_a_new_process(search_as_a_user, folder)
        for what, each in times.items():
            report(what, each)
        print(f"  Memory: {memory / 1e9:.2f} GB, or {(memory - few) / size / 1e3:.1f} KB an entry more than with few")
        found = iter(recalls(library, pictures))
        for name, group in asked.items():
            print(f"  Recall of the exact top 10, {len(group)} {name}: {np.mean([next(found) for _ in group]):.1%}")
    times = in_a_new_process(new_sketches, folders, pictures)
    for size, each in zip(options.sizes, times, strict=True):
        print(f"A new sketch among {size:,}: {each:.1f} ms, or {each / times[0]:.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="of all the meshes; it is made if it is new")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
