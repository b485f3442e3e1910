"""Machine parts in millimetres, with any number of segments to a circle."""

import fast_simplification
import mapbox_earcut
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation


def circle(diameter, x=0, y=0, segments=32):
    angles = np.arange(segments) * 2 * np.pi / segments
    return np.column_stack([np.cos(angles), np.sin(angles)]) * diameter / 2 + (x, y)


def rectangle(length, width):
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (length / 2, width / 2)


def cut(outline, thickness, holes=(), segments=32):
    """A hole is a diameter, X and Y. Without thickness it is a bare sheet."""
    rings = [np.array(outline, float), *(circle(*hole, segments=segments) for hole in holes)]
    points, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
    faces = mapbox_earcut.triangulate_float64(points, ends).reshape(-1, 3).astype(int)
    if not thickness:
        return trimesh.Trimesh(np.pad(points, [(0, 0), (0, 1)]), faces)
    return trimesh.creation.extrude_triangulation(points, faces, thickness)


def disc(hole=3, segments=32, diameter=40, thickness=3, more=()):
    return cut(circle(diameter, segments=segments), thickness, [(hole, 0, 0), *more], segments)


def plate(holes=((3, 12, 7), (3, -11, 9)), segments=32, length=40, width=40, thickness=3):
    return cut(rectangle(length, width), thickness, holes, segments)


def bracket(segments=32, hole=(4, 12, 6)):
    """An angle that has a hand, unless the hole in its foot is on the middle line."""
    wall = trimesh.creation.box((3, 30, 20)).apply_translation((-21.5, 0, 10))
    return plate([hole], segments, width=30) + wall


def gear(teeth, holes=(), segments=32, thickness=6):
    """Its moments say nothing of how it is turned about its axle."""
    rim = circle(40, segments=4 * teeth) * np.where(np.arange(4 * teeth) % 4 < 2, 1, 0.8)[:, None]
    return cut(rim, thickness, holes, segments)


def moved(mesh, seed=0, scale=1):
    """Turned anyhow. A negative scale mirrors it."""
    random = np.random.default_rng(seed)
    vertices = mesh.vertices @ Rotation.random(rng=random).as_matrix() * scale + 7
    return trimesh.Trimesh(vertices, random.permutation(mesh.faces), process=False)


def decimated(mesh):
    return trimesh.Trimesh(*fast_simplification.simplify(mesh.vertices, mesh.faces, 0.5))
