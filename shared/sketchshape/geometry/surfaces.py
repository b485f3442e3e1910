"""A mesh as the surface that it stands for: how far points are from it, and how much of that its facets explain."""

import numba
import numpy as np

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.pieces import piece_of_each_face
from sketchshape.geometry.signatures import Floats, distinct_faces

SAMPLES = 500
SMOOTH = 0.7  # radians. A sharper bend is an edge of the part, so an octagon is not taken for a circle.
FLAT, MOST_SAG, SAG_MARGIN = 8e-6, 0.02, 1.1  # sags, of the unit sphere: what rounding makes, and the most believed
_NUDGES = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * (1e-4, 1.3e-4, 1.7e-4)


class Surface:
    """A normal form's triangles, about their centre, and turned to their own axes from the shortest."""

    def __init__(self, mesh: Mesh) -> None:
        mesh = distinct_faces(mesh)
        corners, random = mesh.vertices[mesh.faces], np.random.default_rng(0)
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) + 1e-30
        self.faces, self.shares, self.longest_side = mesh.faces, areas / areas.sum(), np.ptp(mesh.vertices, 0).max()
        centre = self.shares @ corners.mean(axis=1)
        ends = np.concatenate([corners - centre, (corners - centre).sum(axis=1, keepdims=True)], axis=1)
        variances, axes = np.linalg.eigh(ends.reshape(-1, 3).T * self.shares.repeat(4) @ ends.reshape(-1, 3) / 12)
        self.spreads = np.sqrt(variances.clip(min=1e-18))
        vertices = (mesh.vertices - centre) @ axes * np.linalg.det(axes)  # which keeps its hand
        corners = vertices[mesh.faces]
        chosen = corners[np.searchsorted(self.shares.cumsum(), (random.permutation(SAMPLES) + 0.5) / SAMPLES)]
        self.samples = np.einsum("nc,ncd->nd", random.dirichlet(np.ones(3), SAMPLES), chosen)  # even by area
        self.details = np.concatenate([vertices, corners.mean(axis=1)])  # which miss no feature, however small

        along, inward = (np.roll(corners, -turn, axis=1) - corners for turn in (1, 2))
        along /= np.linalg.norm(along, axis=2, keepdims=True) + 1e-30
        inward -= along * (inward * along).sum(axis=2, keepdims=True)
        x, y = along[:, 0], inward[:, 0] / (np.linalg.norm(inward[:, 0], axis=1, keepdims=True) + 1e-30)
        frames = np.stack([x, y, np.cross(x, y), corners[:, 0]], axis=1)
        flat, curves = np.einsum("fcd,fd->fc", corners - corners[:, :1], x + 1j * y), self._study_edges(inward)
        # A full binary tree of boxes, whose leaves are the faces that have an area. Some come twice, to fill it.
        order = np.resize(np.flatnonzero(areas >= min(1e-12, areas.max())), (1, 1 << (len(areas) - 1).bit_length()))
        while half := order.shape[1] // 2:
            centres = self.details[len(vertices) + order]
            widest = centres[np.arange(len(order)), :, np.ptp(centres, axis=1).argmax(axis=1)]
            order = np.take_along_axis(order, widest.argpartition(half), 1).reshape(-1, half)
        levels = [(np.hstack([corners.max(axis=1), -corners.min(axis=1)]) + curves[:, :1])[leaves := order.ravel()]]
        while len(levels[0]) > 1:
            levels.insert(0, np.maximum(levels[0][::2], levels[0][1::2]))
        self._tree = np.concatenate([levels[0], *levels]), frames[leaves], flat[leaves], curves[leaves]

    def _study_edges(self, inward: Floats) -> Floats:
        """Find the smooth patches. Gives (faces, 2): how far each sags from an arc through its corners, how steeply."""
        edges = np.sort([self.faces, np.roll(self.faces, -1, axis=1)], axis=0).reshape(2, -1).T @ [1 << 32, 1]
        order = np.argsort(edges)
        pairs = np.array([order[:-1], order[1:]])[:, np.diff(edges[order]) == 0]
        widths = np.linalg.norm(sides := inward.reshape(-1, 3)[pairs], axis=2) + 1e-30
        bends = np.arccos((-sides.prod(axis=0).sum(axis=1) / widths.prod(axis=0)).clip(-1, 1))
        pairs, sags, bends = (each[..., bends < SMOOTH] for each in (pairs // 3, widths.min(axis=0) * bends / 8, bends))
        np.add.at(curves := np.zeros((len(inward), 2)), pairs, np.column_stack([sags, bends / 2]) * SAG_MARGIN)
        links = np.vstack([np.indices(self.faces.shape)[0], pairs[[0, 1, 1]].T])  # each face to itself, then the pairs
        self.patches = piece_of_each_face(links)[: len(curves)]
        self.flatness = 1 - np.count_nonzero(sags > FLAT) / max(len(sags), 1)  # of its smooth edges
        return curves.clip(1e-12, (MOST_SAG, np.inf))

    def gaps(self, points: Floats, enough: float = -1) -> tuple[Floats, Floats, Floats]:
        """Each point's distance, the sag there, and its direction. Any facet that it is near `enough` to will do."""
        found = _nearest(np.ascontiguousarray(points), *self._tree, float(enough))
        return found[:, 3], found[:, 4], found[:, :3] / found[:, 3:4]

    def is_buried(self, point: Floats) -> bool:
        """Whether solid lies all round it, as between the touching bodies of an assembly: by winding numbers."""
        rays = self.details[: -len(self.faces)] - (point + _NUDGES)[:, None]
        a, b, c = np.moveaxis((rays / np.linalg.norm(rays, axis=2, keepdims=True))[:, self.faces], 2, 0)
        windings = np.arctan2((a * np.cross(b, c)).sum(axis=2), 1 + (a * b + b * c + c * a).sum(axis=2)).sum(axis=1)
        return bool(np.abs(windings / (2 * np.pi)).min() > 0.75)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz"})
def _nearest(points: Floats, boxes: Floats, axes: Floats, flat: Floats, curves: Floats, enough: float) -> Floats:
    """(N, 5): offset, distance and sag. A triangle is three complex numbers in its own plane."""
    found, nodes, reaches, last = np.zeros((len(points), 5)), np.ones(64, np.int64), np.zeros(64), 0
    for n in range(len(points)):
        # A stack of nodes, with the squared distances to their boxes. The last point's face is a good first guess.
        nodes[0], nodes[1], reaches[0], reaches[1], top, best = 1, len(flat) + last, 0, 0, 2, np.inf
        while top > 0 and best > enough:
            top -= 1
            if reaches[top] > max(best, 0) ** 2:
                continue
            if nodes[top] < len(flat):
                child, left, right = 2 * nodes[top], 0.0, 0.0
                for d in range(3):
                    left += max(points[n, d] - boxes[child, d], -points[n, d] - boxes[child, d + 3], 0.0) ** 2
                    right += max(points[n, d] - boxes[child + 1, d], -points[n, d] - boxes[child + 1, d + 3], 0.0) ** 2
                nodes[top], nodes[top + 1] = child + int(left < right), child + int(left >= right)
                reaches[top], reaches[top + 1], top = max(left, right), min(left, right), top + 2
                continue
            face, place, height, aside, is_inside, corner = nodes[top] - len(flat), 0j, 0.0, 9 + 0j, True, 9.0
            for d in range(3):
                place += (points[n, d] - axes[face, 3, d]) * complex(axes[face, 0, d], axes[face, 1, d])
                height += (points[n, d] - axes[face, 3, d]) * axes[face, 2, d]
            for c in range(3):
                start, edge = place - flat[face, c], flat[face, c - 2] - flat[face, c]
                share = start * edge.conjugate()
                off = start - edge * min(max(share.real / (edge.real**2 + edge.imag**2), 0.0), 1.0)
                aside = off if off.real**2 + off.imag**2 < aside.real**2 + aside.imag**2 else aside
                is_inside, corner = is_inside and share.imag >= 0, min(corner, start.real**2 + start.imag**2)
            x, y = (0.0, 0.0) if is_inside else (aside.real, aside.imag)
            sag = curves[face, 0] * (1 - max(1 - np.sqrt(corner) * curves[face, 1] / curves[face, 0] / 2, 0) ** 2)
            gap = np.sqrt(x * x + y * y + height * height) + 1e-30
            if gap - sag < best:
                best, last, found[n, 3], found[n, 4] = gap - sag, face, gap, sag
                for d in range(3):
                    found[n, d] = x * axes[face, 0, d] + y * axes[face, 1, d] + height * axes[face, 2, d]
    return found
