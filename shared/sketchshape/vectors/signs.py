"""Views as 256 bits each, among which a large library is scanned in a few milliseconds.

A bit says on which side of a fixed plane a vector lies, so the share of bits that differ estimates an angle.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

BITS = 256
WORDS = BITS // 64
COSINES = np.cos(np.linspace(0, np.pi, BITS + 1), dtype=np.float32)  # what each distance estimates
MANY = 4000  # entries, from which the compiled scan repays its start

Codes = NDArray[np.uint64]  # (..., WORDS)
Numbers = NDArray[np.integer]


def sign_codes(vectors: NDArray[np.floating]) -> Codes:
    return np.packbits(vectors.astype(np.float32) @ _planes(vectors.shape[-1]) > 0, axis=-1).view(np.uint64)


def are_of(codes: Codes, vectors: NDArray[np.floating]) -> bool:
    """Another processor may round a few bits of each the other way."""
    return bool(np.bitwise_count(codes ^ sign_codes(vectors)).sum(axis=-1).max() <= 4)


def distances(entries: Codes, views: Numbers, wanted: Codes) -> Numbers:
    """(entries, P): between the codes (entries, all views, WORDS) of P views, and the code that each is to match."""
    differing = np.bitwise_count(entries[:, views] ^ wanted)
    return sum((differing[..., word] for word in range(1, WORDS)), differing[..., 0].astype(np.int16))


def least_distances(entries: Codes, views: Numbers, wanted: Codes) -> Numbers:
    """Each entry's least of `distances`."""
    if len(entries) < MANY:
        return distances(entries, views, wanted).min(axis=1, initial=BITS)
    from sketchshape.vectors.scan import scan

    return scan(entries, views.astype(np.int64), np.ascontiguousarray(wanted))


@cache
def _planes(size: int) -> NDArray[np.float32]:
    """(size, BITS), as near to orthogonal as can be. They come from a hash, so that no library's version moves them."""
    noise = np.frombuffer(hashlib.shake_128(b"planes").digest(size * BITS), np.int8).reshape(size, BITS)
    left, _, right = np.linalg.svd(noise + 0.5, full_matrices=False)
    return (left @ right).astype(np.float32)
