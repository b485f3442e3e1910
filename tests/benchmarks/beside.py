"""How long queries take beside another installation of sketchshape, such as the last release, by turns.

python -m tests.benchmarks.beside LIBRARY OTHER_PYTHON OTHER_LIBRARY FILE... Each library is of the same meshes.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

REPEATS = 5
SEARCHER = """
import sys, time, sketchshape
library = sketchshape.open(sys.argv[1])
for line in sys.stdin:
    start = time.perf_counter()
    library.search(line.strip())
    print(time.perf_counter() - start, flush=True)
"""


def seconds(searcher, path):
    print(path, file=searcher.stdin, flush=True)
    return float(searcher.stdout.readline())


def main(library, other_python, other_library, *files):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-P", "-c", SEARCHER, library], **pipes) as ours,
        subprocess.Popen([other_python, "-P", "-c", SEARCHER, other_library], **pipes) as theirs,
    ):
        medians = []
        for path in files:
            times = [[seconds(searcher, path) for searcher in (ours, theirs)] for _ in range(1 + REPEATS)]
            medians.append(now := 1000 * np.median(times[1:], axis=0))
            print(f"{Path(path).name:<40}{now[0]:>6.0f} ms{now[1]:>6.0f} ms{now[0] / now[1]:>6.2f}×")
    here, there = np.sum(medians, axis=0)
    print(f"{'All':<58}{here / there:>6.2f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
