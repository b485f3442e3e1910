"""Speed and memory beside the baseline, in one run: `make bench`."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import sketchshape
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import parse_mesh
from sketchshape.geometry.mesh import normalise
from sketchshape.models.folder import find_model
from sketchshape.rendering import numba_backend
from sketchshape.rendering.cameras import Cameras, projection
from sketchshape.rendering.renderer import MeshBatch
from sketchshape.sync.sources import find_sources
from sketchshape_training.data.folders import find_sketches
from tests.benchmarks.baseline import LOAD_ONLY, Baseline
from tests.commands import COMMAND
from tests.pytorch3d_environment import pytorch3d_process
from tests.samples import MODELS, write_wedge

QUERIES, PROCESS_RUNS = 60, 5


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def report(what, baseline, ours):
    print(f"{what:<44}{baseline * 1000:>12,.2f}{ours * 1000:>12,.2f}{baseline / ours:>9,.1f}×", flush=True)


def run_process(command):
    """Its peak memory in bytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def visibility(call_pytorch3d, sample):
    """Both back ends on the same 224 px view of each mesh, with their default threads."""
    theirs = ours = 0
    for path in sample:
        mesh = normalise(parse_mesh(read_mesh_file(path)))
        batch = MeshBatch.of([mesh], "cpu")
        matrix, offset = projection(batch.vertices, Cameras(torch.tensor([[30.0]]), torch.tensor([[20.0]])).axes(), 224)
        scene = {"screen": batch.vertices[:, None] @ matrix.mT + offset[:, :, None], "faces": batch.faces}
        scene |= {"starts": batch.starts, "size": 224}
        theirs += call_pytorch3d("time_visibility", **scene)["seconds"]
        ours += statistics.median(seconds(numba_backend.rasterize, *scene.values()) for _ in range(5))
    report("Visibility, one view (mean)", theirs / len(sample), ours / len(sample))


def main(meshes, sketches, every, whole, scratch):
    paths = [source.path for source in find_sources([meshes])]
    queries = [sketch.path for sketch in find_sketches(sketches)]
    queries = [queries[n * len(queries) // QUERIES] for n in range(QUERIES)]
    sample = paths[::every]
    if not whole.exists():
        start = time.perf_counter()
        peak = run_process([*COMMAND, "add", meshes, "--library", whole])
        print(f"Indexed {len(paths):,} shapes in {time.perf_counter() - start:.0f} s and at most {peak / 1e9:.2f} GB")
    print(f"{'':<44}{'baseline ms':>12}{'ours ms':>12}{'ratio':>10}")

    angles = np.array([(view.azimuth, view.elevation) for view in find_model("classic").config.views])
    with pytorch3d_process() as call_pytorch3d, sketchshape.open(scratch / "sample") as library:
        baseline, warm_up, vectors = Baseline(call_pytorch3d, angles), write_wedge(scratch / "warm.obj"), []
        baseline.index(warm_up)
        library.add(warm_up)
        library.search(queries[0])
        theirs = seconds(lambda: vectors.extend(map(baseline.index, sample)))
        # Ours is done when the shapes can be found, which takes a search.
        ours = seconds(lambda: (library.add(sample), library.search(queries[0])))
        report(f"Indexing, a shape (mean of {len(sample)})", theirs / len(sample), ours / len(sample))
        visibility(call_pytorch3d, sample)

    vectors = np.resize(vectors, (len(paths), len(vectors[0])))  # a cosine takes as long whatever the values
    with sketchshape.open(whole) as library:
        library.search(MODELS.parent / "sketches/chair.png")
        theirs = statistics.median(seconds(baseline.search, query, vectors) for query in queries)
        ours = statistics.median(seconds(library.search, query) for query in queries)
        report(f"Warm query, top 10 (median of {QUERIES})", theirs, ours)

    commands = [sys.executable, "-c", LOAD_ONLY], [*COMMAND, "search", queries[0], "--library", whole]
    times = (statistics.median(seconds(run_process, c) for _ in range(PROCESS_RUNS)) for c in commands)
    report("Search process, beside loading the model", *times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("sketches", type=Path, help="a folder of PNG or JPEG sketches")
    parser.add_argument("library", type=Path, help="of all the meshes; if it is new, indexing it is measured too")
    parser.add_argument("--every", type=int, default=50, help="the baseline indexes one mesh in this many")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.meshes, arguments.sketches, arguments.every, arguments.library, Path(folder))
