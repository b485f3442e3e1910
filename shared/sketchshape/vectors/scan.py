"""The compiled twin of `signs.distances`, for large libraries."""

import numba
import numpy as np
from numpy.typing import NDArray

ONE, TWO, FOUR, TOP_BYTE = (np.uint64(shift) for shift in (1, 2, 4, 56))
ODD_BITS, PAIRS, NIBBLES, BYTES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 0x01))


@numba.njit(inline="always")
def _ones(word: np.uint64) -> np.uint64:
    """LLVM knows this idiom, and makes it one instruction."""
    word -= (word >> ONE) & ODD_BITS
    word = (word & PAIRS) + ((word >> TWO) & PAIRS)
    return (((word + (word >> FOUR)) & NIBBLES) * BYTES) >> TOP_BYTE


@numba.njit(cache=True, nogil=True)
def scan(entries: NDArray[np.uint64], views: NDArray[np.int64], wanted: NDArray[np.uint64]) -> NDArray[np.int16]:
    least = np.empty(len(entries), np.int16)
    for entry in range(len(entries)):
        best = np.uint64(256)
        for pose in range(len(views)):
            view, count = np.uint64(views[pose]), np.uint64(0)
            for word in range(4):
                count += _ones(entries[entry, view, word] ^ wanted[pose, word])
            best = min(best, count)
        least[entry] = best
    return least
