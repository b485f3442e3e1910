"""The compiled twins of two functions of `codes`, for large libraries."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numpy.typing import NDArray

from sketchshape.vectors.codes import BITS, WORDS

intrinsic: Any = extending.intrinsic  # whose functions are called without their first argument


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def _widened(_: Any, half: Any) -> Any:
    """Numba has no half precision on a CPU, though the processor does."""

    def code(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.fpext(builder.bitcast(given[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), code


@numba.njit(cache=True, nogil=True)
def least_distances(
    signs: NDArray[np.uint64],
    lines: NDArray[np.integer],
    views: NDArray[np.int64],
    wanted: NDArray[np.uint64],
    behind: NDArray[np.int64],
) -> NDArray[np.int16]:
    least = np.empty(len(lines), np.int16)
    for place in range(len(lines)):
        own, best = signs[lines[place]], BITS
        for pose in range(len(views)):
            view, count = np.uint64(views[pose]), behind[pose]
            for word in range(WORDS):
                count += _ones(own[view, word] ^ wanted[pose, word])
            best = min(best, count)
        least[place] = best
    return least


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def products(
    halves: NDArray[np.uint16], lines: NDArray[np.integer], vector: NDArray[np.float32]
) -> NDArray[np.float32]:
    best = np.full(len(lines), -np.inf, np.float32)
    for place in range(len(lines)):
        for number in range(halves.shape[1]):
            own, total = halves[lines[place], number], np.float32(0)
            for element in range(len(vector)):
                total += _widened(own[element]) * vector[element]
            best[place] = max(best[place], total)
    return best
