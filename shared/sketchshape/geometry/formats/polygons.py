"""Faces of any corner count, cut into triangles."""

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from sketchshape.geometry.formats.limits import check_counts

_BATCH_CORNERS = 1 << 18


def integers(values: NDArray[np.number]) -> NDArray[np.int64]:
    whole = values.astype(np.int64, copy=False)
    if (whole != values).any():
        raise ValueError("a count or an index that is not a whole number")
    return whole


def spans(starts: NDArray[np.int64], sizes: NDArray[np.int64], step: int = 1) -> NDArray[np.int64]:
    """`size` positions, `step` apart, from each start, end to end."""
    positions = np.repeat(starts - (sizes.cumsum() - sizes) * step, sizes)
    positions += np.arange(0, len(positions) * step, step)
    return positions


def count_triangles(sizes: NDArray[np.int64]) -> int:
    return int((sizes - 2).clip(min=0).sum())


def check_indices(indices: NDArray[np.integer], vertex_count: int) -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= vertex_count):
        raise ValueError("a face uses a vertex that is not there")


def triangulate(
    vertices: NDArray[np.float64], corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """(triangles, 3) places in `corners`, which holds the vertex indices of all faces end to end.

    `sizes` says how many each face has.
    """
    check_indices(corners, len(vertices))
    starts = sizes.cumsum() - sizes
    faces = [np.empty((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        chosen, batch = starts[sizes == size], _BATCH_CORNERS // size + 1
        for first in range(0, len(chosen), batch):
            polygons = chosen[first : first + batch, None] + np.arange(size)
            faces.extend([polygons] if size == 3 else _cut(vertices[corners[polygons]], polygons))
    return np.concatenate(faces)


def _cut(points: NDArray[np.float64], polygons: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """Fill (P, K) polygons, with corners at (P, K, 3), as fans, and clip the ears of those that would fold over."""
    is_finite, size = np.isfinite(points).all(axis=(1, 2)), polygons.shape[1]
    polygons, points = polygons[is_finite], (points - points[:, :1])[is_finite]
    blades = np.cross(points[:, 1:-1], points[:, 2:])
    normals = blades.sum(axis=1)
    folds = (np.einsum("pkd,pd->pk", blades, normals) < 0).any(axis=1)
    fan = np.stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)], axis=1)
    # A face with no normal has no inside. Its corners stay, in triangles with no area, as those of a flat triangle do.
    hollow, sides = ~normals.any(axis=1), (np.arange(0, size, 2)[:, None] + [0, 1, 1]) % size
    faces = [polygons[~folds & ~hollow][:, fan].reshape(-1, 3), polygons[hollow][:, sides].reshape(-1, 3)]
    if folds.any():
        check_counts(corners=size)
        outlines = _flatten(points[folds], normals[folds])
        ring_ends = np.array([size], np.uint32)
        for index, outline in zip(np.flatnonzero(folds), outlines, strict=True):
            ears = mapbox_earcut.triangulate_float64(outline, ring_ends).reshape(-1, 3)
            # Clipping can leave a hole in a face that is bent or crosses itself; a fan cannot.
            whole = len(ears) == size - 2 or _covers(points[index, ears], normals[index])
            faces.append(polygons[index, ears if whole else fan])
    return faces


def _flatten(points: NDArray[np.floating], normals: NDArray[np.floating]) -> NDArray[np.float64]:
    """Polygons (P, K, 3) as seen along their normals (P, 3), as (P, K, 2)."""
    normals = normals / np.abs(normals).max(axis=1, keepdims=True)
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    return np.nan_to_num(points @ np.stack([across, np.cross(normals, across)], axis=2))


def _covers(triangles: NDArray[np.floating], normal: NDArray[np.floating]) -> bool:
    """Whether triangles (T, 3, 3), wound either way, add up to a polygon's vector area within 1%."""
    total = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]).sum(axis=0)
    return bool(np.abs(np.abs(total) - np.abs(normal)).max() <= 0.01 * np.abs(normal).max())
