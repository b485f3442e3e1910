"""The floor or shadow plane that a scene stands its model on."""

import numpy as np

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.scene import Faces, Geometry
from sketchshape.geometry.mesh import bounds
from sketchshape.geometry.pieces import separate_pieces

FLATNESS = 1e-3  # of its width, by which a floor's height may vary
LEAST_SPREAD = 5  # times the model's footprint. A smaller one is part of a scene, and hides nothing.
GAP = 0.1  # of the model's height, by which it may float above its floor or sink into it


def floor(geometry: Geometry) -> Faces | None:
    """A level sheet under the rest, apart from it, and wider on every side."""
    floors = (_floor(geometry.mesh, axis) for axis in geometry.likely_up)
    return next((each for each in floors if each is not None), None)


def _floor(mesh: Mesh, axis: int) -> Faces | None:
    heights, ground = mesh.vertices[:, axis], np.delete(mesh.vertices, axis, axis=1)
    level, width = heights[ground[:, 0].argmax()], np.ptp(bounds(ground), axis=0)  # the outermost vertex is a floor's
    flat = (np.abs(heights - level) <= FLATNESS * width.max())[mesh.faces.T.copy()].all(axis=0)
    if flat.all() or not flat.any():
        return None
    standing = np.zeros(len(heights), bool)
    standing[mesh.faces[~flat]] = True
    (low, high), (least, most) = bounds(ground[standing]), bounds(ground)
    is_wider = (least < low).all() and (high < most).all()
    is_under = abs(heights[standing].min() - level) <= GAP * np.ptp(heights[standing])
    if not (is_wider and is_under and np.prod(width / (high - low)) >= LEAST_SPREAD):
        return None

    pieces = separate_pieces(mesh)
    outside = ((ground < low) | (ground > high)).any(axis=1)[mesh.faces].any(axis=1)
    sheet = np.isin(pieces, pieces[outside])
    return sheet if flat[sheet].all() else None  # a hat's brim is joined to its crown
