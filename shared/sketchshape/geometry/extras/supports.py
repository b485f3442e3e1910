"""A resin print's raft and struts. Slicers save each as a shell of its own, which only pokes into the model.

What tells them from legs and columns is that many are plumb and end in a point, and that they alone lift the model.
"""

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.scene import Faces, Geometry
from sketchshape.geometry.mesh import sample_faces
from sketchshape.geometry.pieces import bounds_of_each, separate_pieces

LOWEST, HIGHEST = 5, 600  # millimetres, of a print
LEVELS = 0.015, 0.04, 0.1  # of the height, of which one lies between the raft and the model
FEWEST_TIPS, FEWEST_ON_A_PIECE = 6, 4  # a tree has one trunk to a crown
POINTED, SHARP = 0.85, 0.55  # a top's width over its piece's thickness; tips that are all level must be sharp
THICKEST_TIP, LIFTED = 0.06, 0.005  # of the height
THIN, THICKEST_PILLAR, LONGEST_TIP, REACH = 2.5, 5, 12, 2  # times the tips' usual thickness
PLUMB = np.sin(np.radians(3))
ROD, TREE = 1.4, 4  # the most breadth of each
POINTS, MOST_STOREYS = 100_000, 30

Floats = NDArray[np.floating]
Among = NDArray[np.bool_]  # whether each shell is


def supports(geometry: Geometry) -> Faces | None:
    mesh, axis = geometry.mesh, geometry.likely_up[-1]
    millimetres = np.ptp(mesh.vertices[:, axis]) * (geometry.millimetres or 1)
    is_likely = LOWEST <= millimetres <= HIGHEST and _stands_on_many_feet(mesh, axis)
    return _scaffold(_Shells(mesh, axis)) if is_likely else None


def _stands_on_many_feet(mesh: Mesh, axis: int) -> bool:
    """A cheap test, which few other models pass."""
    heights = mesh.vertices[:, axis]
    storeys = np.searchsorted(heights.min() + np.ptp(heights) * np.array(LEVELS), heights).astype(np.int8)
    first, second, third = storeys[mesh.faces.T]
    lowest, highest = np.minimum(np.minimum(first, second), third), np.maximum(np.maximum(first, second), third)
    cuts = (mesh.faces[(lowest <= level) & (level < highest)] for level in range(len(LEVELS)))
    cuts = (mesh.vertices[faces.ravel()] for faces in cuts if len(faces) >= 6 * FEWEST_TIPS)
    return any(
        separate_pieces(Mesh(each, np.arange(len(each)).reshape(-1, 3))).max() >= FEWEST_TIPS - 1 for each in cuts
    )


class _Shells:
    """A mesh's pieces, measured in its height from its ground."""

    def __init__(self, mesh: Mesh, axis: int) -> None:
        vertices = np.roll(mesh.vertices - mesh.vertices.min(axis=0), 2 - axis, axis=1)
        self.mesh = mesh = Mesh(vertices / vertices[:, 2].max(), mesh.faces)
        self.of_faces = pieces = separate_pieces(mesh)
        low, high = bounds_of_each(mesh, pieces)
        first, second, third = (mesh.vertices[corner] - (low + high)[pieces] / 2 for corner in mesh.faces.T)
        normals = np.cross(second - first, third - first)
        doubled = np.linalg.norm(normals, axis=1)
        areas = np.bincount(pieces, doubled) / 2 + 1e-30
        self.upright = np.bincount(pieces, doubled * (np.abs(normals[:, 2]) < PLUMB * doubled)) / 2 / areas  # a share
        self.faces = np.bincount(pieces)
        self.thickness = 4 * np.abs(np.bincount(pieces, (first * normals).sum(axis=1)) / 6) / areas  # a rod's diameter
        self.length = np.linalg.norm(high - low, axis=1)
        self.breadth = areas / (
            np.pi * self.thickness * self.length + 1e-30
        )  # 1 for a rod, and more for a tree or a plank

        owners, (self.top, self.bottom) = np.zeros(len(vertices), int), np.zeros((2, len(low), 3))
        owners[mesh.faces] = pieces[:, None]
        for ends, bounds in ((self.top, high), (self.bottom, low)):
            is_end = mesh.vertices[:, 2] == bounds[owners, 2]
            ends[owners[is_end]] = mesh.vertices[is_end]
        away = np.linalg.norm(mesh.vertices - self.top[owners], axis=1) / (self.thickness[owners] + 1e-30)
        self.bluntness = np.zeros(len(low))
        np.maximum.at(self.bluntness, owners, np.where(away < 2, away, 0))


def _scaffold(shells: _Shells) -> Faces | None:
    is_rod = shells.breadth <= TREE
    thickness, is_slender = shells.thickness, is_rod & (shells.length > 3 * shells.thickness)
    tips = np.flatnonzero(is_slender & (shells.bluntness < POINTED) & (thickness < THICKEST_TIP))
    if len(tips) < FEWEST_TIPS:
        return None
    from scipy.spatial import KDTree  # SciPy's import would slow every search's start

    gauge, bottoms = np.median(thickness[tips]), shells.bottom[:, 2]
    faces, weights = sample_faces(shells.mesh, POINTS)
    points = np.einsum("nc,ncd->nd", weights, shells.mesh.vertices[shells.mesh.faces[faces]])
    owners, is_thin = shells.of_faces[faces], (shells.breadth <= ROD) & (thickness <= THIN * gauge)
    is_strut, is_tip = is_rod & (thickness <= THICKEST_PILLAR * gauge), np.isin(np.arange(len(bottoms)), tips)
    is_pillar = is_strut & is_slender & (shells.upright > 1 / 3)
    on_bodies = (~(is_thin | is_tip | is_pillar) & (bottoms > LIFTED))[owners]
    gaps, nearest = KDTree(points[on_bodies]).query(shells.top[tips], distance_upper_bound=REACH * gauge)
    touching, held = tips[np.isfinite(gaps)], owners[on_bodies][nearest[np.isfinite(gaps)]]
    if len(touching) < FEWEST_TIPS or np.bincount(held).max() < FEWEST_ON_A_PIECE:
        return None
    if np.ptp(shells.top[touching, 2]) < 3 * gauge and np.median(shells.bluntness[touching]) > SHARP:
        return None

    # What begins under the model is scaffold, and so is what leads from that to a tip or to more of it.
    underside = bottoms[held].min()
    base = (bottoms < underside / 2) & (is_strut | (shells.top[:, 2] < underside))
    if (pillars := base & is_pillar).sum() < FEWEST_TIPS:
        return None
    is_thin |= (shells.breadth <= ROD) & (thickness <= 1.2 * thickness[pillars].max())
    is_thin &= ~is_slender | (shells.faces <= 3 * shells.faces[pillars].max())
    is_thin[held] = False
    is_tip &= shells.length <= LONGEST_TIP * gauge

    def grown(found: Among, ends: Floats, among: Among) -> Among:
        """By those whose ends touch it, other than where it holds the model."""
        among = among & (is_tip | (KDTree(shells.top[touching]).query(ends)[0] > REACH * gauge))
        for _ in range(MOST_STOREYS):
            gaps = KDTree(points[found[owners]]).query(ends, distance_upper_bound=REACH * gauge)[0]
            if not (more := among & ~found & np.isfinite(gaps)).any():
                break
            found = found | more
        return found

    standing = grown(base, shells.bottom, is_thin)
    found = grown(base | (standing & is_tip), shells.top, standing)
    if bottoms[~found].min() < underside / 2 or found[touching].sum() < max(FEWEST_TIPS, len(touching) / 2):
        return None
    is_joint = KDTree(points[found[owners]]).query((shells.top + shells.bottom) / 2)[0] < gauge
    return (found | (is_joint & is_thin & ~is_slender))[shells.of_faces]
