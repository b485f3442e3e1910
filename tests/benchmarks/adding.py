"""How long a whole `add` process takes, and until all is listed: `make bench-adding`.

Beside another installation, such as the last release, it adds the same files. Otherwise it adds 200 and then 2,000
stretched copies of them, to show how time and memory grow.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sketchshape.sync.sources import find_meshes
from tests.benchmarks.geometry import read
from tests.samples import MODELS

SIZES = 200, 2000


def add(python, folder, library, *flags):
    """Seconds until all are listed, and until all are embedded; and the peak memory in GB."""
    command = [python, "-P", "-m", "sketchshape_services.cli.main", "add", folder, "--library", library, *flags]
    start, listed = time.perf_counter(), np.nan
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            listed = time.perf_counter() - start if line.startswith("All are listed") else listed
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0, line
    return listed, time.perf_counter() - start, usage.ru_maxrss / 1e6


def beside(other, files, root, scratch):
    for file in files:
        (copy := scratch / "in" / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for number, python in enumerate((other, sys.executable)):  # so that neither prepares its networks on the clock
        add(python, files[0], scratch / f"warm{number}")
    _, theirs, _ = add(other, scratch / "in", scratch / "theirs")
    listed, ours, _ = add(sys.executable, scratch / "in", scratch / "ours")
    print(f"{len(files)} files: the other takes {theirs:.1f} s")
    print(f"Listed in {listed:.1f} s, {listed / theirs:.2f}×; embedded in {ours:.1f} s, {ours / theirs:.2f}×")


def growth(files, scratch):
    random, meshes, found = np.random.default_rng(0), list(map(read, files)), []
    add(sys.executable, files[0], scratch / "warm")
    for count in SIZES:
        for number in range(count):
            (path := scratch / f"in{count}/{number // 50}/{number}.stl").parent.mkdir(parents=True, exist_ok=True)
            meshes[number % len(meshes)].copy().apply_scale(2 ** random.uniform(-0.5, 0.5, 3)).export(path)
        found.append(add(sys.executable, scratch / f"in{count}", scratch / f"library{count}"))
        print(
            f"{count:,} files: listed in {found[-1][0]:.1f} s, embedded in {found[-1][1]:.0f} s, {found[-1][2]:.2f} GB",
            flush=True,
        )
    print("Growth: listing {:.1f}×, embedding {:.1f}×, memory {:.2f}×".format(*np.divide(*found[::-1])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path, nargs="?", default=MODELS)
    parser.add_argument("--beside", metavar="PYTHON", help="of the other installation")
    arguments = parser.parse_args()
    paths = sorted(find_meshes([arguments.meshes]))
    some = paths[:: max(1, len(paths) // SIZES[0])][: SIZES[0]]
    with tempfile.TemporaryDirectory() as place:
        beside(arguments.beside, some, arguments.meshes, Path(place)) if arguments.beside else growth(some, Path(place))
