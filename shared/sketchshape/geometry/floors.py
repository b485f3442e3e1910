"""Leaving out the floor or shadow plane that a scene stands its model on."""

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.pieces import piece_of_each_face

FLATNESS = 1e-3  # of its width, by which a floor's height may vary
LEAST_SPREAD = 5  # times the model's footprint. A smaller one is part of a scene, and hides nothing.
GAP = 0.1  # of the model's height, by which it may float above its floor or sink into it


def without_floor(mesh: Mesh, up: Axis | None) -> Mesh:
    """A floor is a level sheet under the rest, apart from it, and wider on every side."""
    for axis in ["xyz".index(up)] if up in ("x", "y", "z") else [1, 2]:
        if (floor := _floor(mesh, axis)) is not None:
            return mesh.with_only(~floor)
    return mesh


def _floor(mesh: Mesh, axis: int) -> NDArray[np.bool_] | None:
    heights, ground = mesh.vertices[:, axis], np.delete(mesh.vertices, axis, axis=1)
    level, width = heights[ground[:, 0].argmax()], np.ptp(ground, axis=0)  # the outermost vertex is a floor's
    flat = (np.abs(heights - level) <= FLATNESS * width.max())[mesh.faces].all(axis=1)
    if flat.all() or not flat.any():
        return None
    standing = np.zeros(len(heights), bool)
    standing[mesh.faces[~flat]] = True
    low, high = ground[standing].min(axis=0), ground[standing].max(axis=0)
    is_wider = (ground.min(axis=0) < low).all() and (high < ground.max(axis=0)).all()
    is_under = abs(heights[standing].min() - level) <= GAP * np.ptp(heights[standing])
    if not (is_wider and is_under and np.prod(width / (high - low)) >= LEAST_SPREAD):
        return None

    places = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()
    pieces = piece_of_each_face(places[mesh.faces])
    outside = ((ground < low) | (ground > high)).any(axis=1)[mesh.faces].any(axis=1)
    floor = np.isin(pieces, pieces[outside])
    return floor if flat[floor].all() else None  # a hat's brim is joined to its crown
