"""Ingest of ready features, and searches, on a Milvus server beside Milvus Lite: `make bench-stores`."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

import sketchshape
from sketchshape.api.queries import Drawing
from sketchshape.catalog.generations import create_library
from sketchshape.local.engine import Engine
from sketchshape.writer.drafts import copy_of
from sketchshape_services.backends import Backends
from sketchshape_services.settings import ServiceSettings
from sketchshape_training.data.folders import find_sketches, read_drawings
from tests.milvus_server import running_milvus
from tests.stack import running_stack

QUERIES, BATCH = 60, 64


def committing_rate(library, stores):
    """Into MinIO and Milvus, in a bucket of its own, `BATCH` entries at a time, as the index writer does."""
    source, model = library.engine.catalog, library.engine.live().pipeline.model
    backends = Backends(ServiceSettings(**stores, s3_bucket="benchmark"))
    drafts = [replace(copy_of(record, source, model), file=None) for record in source.records()]
    backends.store.ensure_bucket()
    create_library(backends.catalog, model)
    engine = Engine(backends.catalog, backends.make_index, library.engine.make_pipeline, follows_log=False)
    writer, index = engine.writer(model), engine.live().index
    index.catch_up()
    start = time.perf_counter()
    for first in range(0, len(drafts), BATCH):
        list(writer.apply((lambda draft=draft: draft) for draft in drafts[first : first + BATCH]))
        index.catch_up()
    rate = index.count() / (time.perf_counter() - start)
    index.drop()
    return rate


def main(options, scratch, exits):
    library = exits.enter_context(sketchshape.open(options.library))
    if not library.count():
        library.add(options.meshes)
    count, files = library.export(scratch / "all.zip"), find_sketches(options.sketches)
    pictures = [next(read_drawings(files[n * len(files) // QUERIES].path, "validation")) for n in range(QUERIES)]
    places = {
        "Milvus server": {"milvus_url": exits.enter_context(running_milvus(scratch / "milvus")).url},
        "Milvus Lite": {},
    }
    served = {}
    for name, settings in places.items():
        (folder := scratch / name.replace(" ", "")).mkdir()
        stack = exits.enter_context(running_stack(folder, **settings))
        served[name], start = stack.connect(), time.perf_counter()
        assert {result.status for result in served[name].import_(scratch / "all.zip")} == {"added"}
        print(f"{name}: import of {count:,} entries, {count / (time.perf_counter() - start):.1f} a second", flush=True)
        print(f"{name}: ready features, {committing_rate(library, stack.stores()):.1f} a second", flush=True)
    for match in ("best", "category"):
        times = [[_seconds(each, picture, match) for each in served.values()] for picture in pictures]
        server, lite = 1000 * np.median(times, axis=0)
        print(
            f"A search, {match}: {server:.0f} ms on the server and {lite:.0f} on Lite, {server / lite:.2f}×", flush=True
        )


def _seconds(library, picture, match):
    start = time.perf_counter()
    library.search(Drawing(picture), match=match)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path)
    parser.add_argument("library", type=Path, help="an embedded one, to which the meshes are added if it is empty")
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack_of_exits:
        main(parser.parse_args(), Path(temporary), stack_of_exits)
