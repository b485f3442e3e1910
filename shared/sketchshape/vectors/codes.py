"""Views as short codes: two bits for each of 384 fixed directions.

The first bit, the sign, says on which side of a plane a vector lies, so the share of signs that differ estimates an
angle, and a large library is scanned by them in milliseconds. With the second a cosine is known to about 0.01.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sketchshape.system.vectors import unit

BITS = 384
WORDS = BITS // 64
COSINES = np.cos(np.linspace(0, np.pi, BITS + 1), dtype=np.float32)  # what each distance estimates
FIDELITY = 0.939  # the cosine between a vector and what its code stands for
MANY = 4000  # entries, from which the compiled scans repay their start
_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0) * np.float32(2) - 1  # (8, 256)

Words = NDArray[np.uint64]  # (..., WORDS)
Numbers = NDArray[np.integer]
Floats = NDArray[np.floating]


def encode(vectors: Floats) -> Words:
    """(2, ..., WORDS): the signs, and the rests. As ±1, twice a sign and its rest stand for -3, -1, 1 or 3."""
    turned = _turned(vectors)
    signs = turned > 0
    return np.packbits([signs, signs == (np.abs(turned) > BITS**-0.5)], axis=-1).view(np.uint64)


def are_near(first: Words, second: Words) -> bool:
    """Another processor may round a few bits of each the other way."""
    return first.shape == second.shape and bool(np.bitwise_count(first ^ second).sum(axis=-1).max() <= 4)


def cosines(signs: Words, rests: Words, vectors: Floats, which: Numbers) -> Floats:
    """Between codes (..., WORDS) and, for each, the one of `vectors` (N, size) that `which` (...) names."""
    sums = (_turned(vectors).reshape(-1, 8) @ _BYTES).ravel()  # for every value of every byte
    starts = (which[..., None] * (BITS // 8) + np.arange(BITS // 8)) * 256
    first, second = (sums[starts + np.ascontiguousarray(each).view(np.uint8)].sum(axis=-1) for each in (signs, rests))
    large = BITS - np.bitwise_count(signs ^ rests).sum(axis=-1, dtype=np.float32)
    return (2 * first + second) / (FIDELITY * np.sqrt(BITS + 8 * large))


def distances(signs: Words, views: Numbers, wanted: Words) -> Numbers:
    """(entries, P): between the signs (entries, all views, WORDS) of P views, and those that each is to match."""
    differing = np.bitwise_count(signs[:, views] ^ wanted)
    return sum((differing[..., word] for word in range(1, WORDS)), differing[..., 0].astype(np.int16))


def least_distances(signs: Words, lines: Numbers, views: Numbers, wanted: Words, behind: Numbers) -> Numbers:
    """For some of the entries, the least of `distances` once each pair's `behind` is added."""
    if len(signs) < MANY:
        return (distances(signs, views, wanted)[lines] + behind).min(axis=1, initial=BITS)
    from sketchshape.vectors.scan import least_distances

    return least_distances(signs, lines, views.astype(np.int64), np.ascontiguousarray(wanted), behind.astype(np.int64))


def products(halves: NDArray[np.float16], lines: Numbers, vector: Floats) -> Floats:
    """For some of the entries (all, N, size), the best inner product of one of their vectors."""
    if len(halves) < MANY:
        return (halves[lines].astype(np.float32) @ vector.astype(np.float32)).max(axis=1)
    from sketchshape.vectors.scan import products

    return products(halves.view(np.uint16), lines, vector.astype(np.float32))


def _turned(vectors: Floats) -> Floats:
    return unit(vectors.astype(np.float32) @ _planes(vectors.shape[-1]))


@cache
def _planes(size: int) -> NDArray[np.float32]:
    """(size, BITS), as near to orthogonal as can be. They come from a hash, so that no library's version moves them."""
    noise = np.frombuffer(hashlib.shake_128(b"planes").digest(size * BITS), np.int8).reshape(size, BITS)
    left, _, right = np.linalg.svd(noise + 0.5, full_matrices=False)
    return (left @ right).astype(np.float32)
