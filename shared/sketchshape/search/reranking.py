"""Query expansion and diffusion over a shortlist, as in the thesis."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.system.vectors import unit

Vector = NDArray[np.floating]
Matrix = NDArray[np.floating]


def expand_query(query: Vector, vectors: Matrix, count: int, alpha: float) -> Vector:
    """Pull a unit query (D,) towards the nearest `count` of the unit vectors (N, D), the nearest most."""
    similarity = vectors @ query
    nearest = np.argsort(-similarity, kind="stable")[:count]
    return unit(query + similarity[nearest].clip(min=0) ** alpha @ vectors[nearest])


def diffuse(
    similarity: Vector,
    vectors: Matrix,
    neighbours: int,
    seeds: int,
    alpha: float,
    power: float,
    damping: float,
) -> Vector:
    """Spread a query's similarities (N,) through the graph of mutual neighbours among unit vectors (N, D).

    Solves f = α S f + (1 − α) y, where y holds the best `seeds` similarities and S = D^−½ W D^−½.
    `damping` is added to each degree in D. Without it, two shapes that are nobody else's neighbours
    would share their scores however unlike they are, as happens in any small library.
    """
    count = len(vectors)
    affinity = vectors @ vectors.T
    np.fill_diagonal(affinity, -1)
    kth = max(count - neighbours, 0)
    near = affinity >= np.partition(affinity, kth, axis=1)[:, kth, None]
    weights = affinity.clip(min=0) ** power * (near & near.T)
    scale = (weights.sum(axis=1) + damping).clip(min=1e-12) ** -0.5
    source = similarity.clip(min=0) ** power * (similarity >= np.sort(similarity)[max(count - seeds, 0)])
    system = np.eye(count, dtype=weights.dtype) - alpha * weights * scale * scale[:, None]
    return np.linalg.solve(system, (1 - alpha) * source)
