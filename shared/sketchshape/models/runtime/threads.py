"""Sharing out many pictures among a CPU's cores.

Each thread takes whole pictures, so none waits for another, and none spins while a neighbour has its core.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray


def in_parts(
    work: Callable[[NDArray[Any]], NDArray[Any]], rows: NDArray[Any], most_rows: int, threads: int
) -> NDArray[Any]:
    """The work's results for all the rows, in order. With 0 `threads` there is one for each core."""
    threads = threads or os.cpu_count() or 1
    size = min(most_rows, math.ceil(len(rows) / threads))
    parts = [rows[start : start + size] for start in range(0, len(rows), size)]
    if min(threads, len(parts)) == 1:
        return np.concatenate(list(map(work, parts)))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(work, parts)))
