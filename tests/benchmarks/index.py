"""What an embedded library costs as it grows, and its index beside two others: `make bench-index`."""

import argparse
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

import sketchshape
from sketchshape.api.queries import Drawing
from sketchshape.system.blas import one_blas_thread
from sketchshape.vectors.milvus import MilvusIndex
from sketchshape_services.backends import MilvusServer
from sketchshape_services.ports import free_port
from sketchshape_services.stack.children import Child
from tests.benchmarks.crowd import Crowd
from tests.benchmarks.recall import queries, recalls
from tests.samples import SKETCHES, write_wedge
from tests.stack import eventually

TAGS = {"all": 1, "tenth": 10, "rare": 1000}  # each is on one entry in so many
FILTERS = [(), *((tag,) for tag in TAGS)]
ROUNDS, SHORTLIST = 30, 200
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


def compare_indexes(library, crowd, scratch):
    """Faiss gives only row numbers, so it stands beside the matrix's scan. A shortlist also has each entry's row."""
    import faiss

    ours, query, size = library.engine.live().index, crowd.vectors[0], len(crowd.vectors)
    matrix, masks = np.stack(crowd.vectors), [np.arange(size) % every == 0 for every in (1, *TAGS.values())]

    def scan(mask):
        scores = (matrix @ query)[mask]
        return np.argpartition(-scores, min(SHORTLIST, len(scores) - 1))

    flat = faiss.IndexFlatIP(len(query))
    flat.add(matrix)
    bits = [np.packbits(mask, bitorder="little") for mask in masks[1:]]
    selectors = [None, *map(faiss.IDSelectorBitmap, bits)]
    searches = [partial(flat.search, query[None], SHORTLIST, params=faiss.SearchParameters(sel=s)) for s in selectors]
    with one_blas_thread():
        report("scan, the matrix", medians([partial(scan, mask) for mask in masks]))
        report("scan, Faiss's flat index", medians(searches))
        report("shortlist, the matrix", medians([partial(ours.nearest, query, SHORTLIST, t, False) for t in FILTERS]))

    port = free_port()
    command = [sys.executable, "-m", "sketchshape_services.stack.milvus", "server", "--data-dir", scratch / "milvus"]
    server = Child("milvus", [*map(str, command), "--host", "127.0.0.1", "--port", str(port)], {}, port, scratch)
    try:
        server.wait_until_listening()
        process, connect = psutil.Process(server.process.pid), MilvusServer(f"http://127.0.0.1:{port}", "").connected
        empty = process.memory_info().rss
        by_kind = replace(ours.layout, searches_views=False)
        lite = MilvusIndex(ours.catalog, ours.generation, by_kind, connect, "benchmark", "IVF_FLAT")
        lite.catch_up()
        eventually(lambda: process.cpu_percent(2) < 10, 1200)
        report("shortlist, Milvus Lite", medians([partial(lite.nearest, query, SHORTLIST, t, False) for t in FILTERS]))
        print(f"  Milvus Lite's memory: {(process.memory_info().rss - empty) / size / 1e3:.1f} KB an entry")
    finally:
        server.stop()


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
        (crowd := Crowd(library.engine.catalog)).fill(size, tags_of)
        library.reindex()
        print(f"{f'{size:,} entries, median ms':<34}{'no tag':>9}", *(f"{f'tag: {tag}':>17}" for tag in TAGS))
        times, memory = in_a_new_process(search_as_a_user, folder)
        for what, each in times.items():
            report(what, each)
        print(f"  Memory: {memory / 1e9:.2f} GB, or {(memory - few) / size / 1e3:.1f} KB an entry more than with few")
        found = iter(recalls(library, pictures))
        for name, group in asked.items():
            print(f"  Recall of the exact top 10, {len(group)} {name}: {np.mean([next(found) for _ in group]):.1%}")
        if size in options.compare_at:
            compare_indexes(library, crowd, scratch)
    times = in_a_new_process(new_sketches, folders, pictures)
    for size, each in zip(options.sizes, times, strict=True):
        print(f"A new sketch among {size:,}: {each:.1f} ms, or {each / times[0]:.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="of all the meshes; it is made if it is new")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--compare-at", type=int, nargs="*", default=[10_000], metavar="SIZE")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
