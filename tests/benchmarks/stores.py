"""How fast ready features are committed and imported, on a Milvus server and on Milvus Lite: `make bench-stores`."""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import sketchshape
from sketchshape.catalog.generations import create_library
from sketchshape.writer.drafts import copy_of
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.committing import BATCH, Committer
from sketchshape_services.settings import ServiceSettings
from tests.milvus_server import running_milvus
from tests.stack import eventually, running_stack

# For release 0.1.0, in its own checkout.
THEIRS = """
import json, sys, sketchshape
from tests.benchmarks.stores import committing_rate
if not (library := sketchshape.open(sys.argv[2])).count():
    library.add(sys.argv[1])
print(committing_rate(library, json.loads(sys.argv[3])))
"""


def committing_rate(library, stores):
    """Into MinIO and Milvus, in a bucket of its own, a batch at a time, by the index writer's own code."""
    source, model = library.engine.catalog, library.engine.live().pipeline.model
    backends = Backends(ServiceSettings(**stores, s3_bucket=uuid.uuid4().hex))
    drafts = [replace(copy_of(record, source, model), file=None) for record in source.records()]
    backends.store.ensure_bucket()
    create_library(backends.catalog, model)
    committer = Committer(backends, library.engine.make_pipeline, threading.Event())
    eventually(lambda: committer.step() or committer.store.is_claimed)
    writer, index, start = committer.engine.writer(model), committer.engine.live().index, time.perf_counter()
    for first in range(0, len(drafts), BATCH):
        with committer.store.remembering():
            list(writer.apply((lambda draft=draft: draft) for draft in drafts[first : first + BATCH]))
            committer.publish()
    seconds = time.perf_counter() - start
    rate = index.count() / seconds
    index.drop()
    committer.lease.release()
    return rate


def their_rate(options, stores):
    arguments = options.meshes.absolute(), f"{options.library.absolute()}-beside", json.dumps(stores)
    command = [options.beside, "-c", THEIRS, *arguments]
    return float(subprocess.check_output(command, cwd=options.beside.parents[2], env=os.environ | {"PYTHONPATH": ""}))


def main(options, scratch):
    if not (library := sketchshape.open(options.library)).count():
        library.add(options.meshes)
    count = library.export(scratch / "all.zip")
    for name in ("Milvus server", "Milvus Lite"):
        (folder := scratch / name.replace(" ", "")).mkdir()
        with ExitStack() as exits:
            server = exits.enter_context(running_milvus(folder / "milvus")) if "server" in name else None
            stack = exits.enter_context(running_stack(folder, **({"milvus_url": server.url} if server else {})))
            start = time.perf_counter()
            assert {result.status for result in stack.connect().import_(scratch / "all.zip")} == {"added"}
            imported, ours = count / (time.perf_counter() - start), committing_rate(library, stack.stores())
            print(
                f"{name}: of {count:,}, {ours:.1f} a second; imported, {imported:.1f}, {imported / ours:.2f}×",
                flush=True,
            )
            if options.beside:
                theirs = their_rate(options, stack.stores())
                print(f"  The other commits {theirs:.1f} a second, so this is {ours / theirs:.2f}×", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("library", type=Path, help="an embedded one, to which the meshes are added if it is empty")
    parser.add_argument("--beside", type=Path, metavar="PYTHON", help="in the .venv of a checkout of release 0.1.0")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
