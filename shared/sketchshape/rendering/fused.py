"""Pictures without gradients on the CPU: both styles in compiled loops, with no torch.

`styles` is the plain twin of these loops, and a test compares their pixels.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import Style
from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.z_buffer import z_buffer
from sketchshape.sketches.normal import FILL

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class FusedRenderer:
    """What indexing and searching draw with on a CPU. It holds no lock, so threads can share the work."""

    def __init__(self, appearance: Appearance) -> None:
        self.appearance = appearance

    def pictures(self, mesh: Mesh, angles: NDArray[np.floating], style: Style, size: int) -> NDArray[np.uint8]:
        """(views, size, size) for azimuths, elevations and any rolls (views, 2 or 3)."""
        appearance, surface = self.appearance, Surface(mesh)
        side, pictures = size * appearance.supersampling, np.empty((len(angles), size, size), np.uint8)
        for axes, picture in zip(camera_axes(angles).astype(np.float32), pictures, strict=True):
            if style == "shaded":
                lights = appearance.ambient_light, appearance.key_light, appearance.headlight
                key = np.array(appearance.key_direction, np.float32)
                _shade(surface.visible(axes, side)[0], surface.normals, axes, key, np.array(lights), picture)
            else:
                edges, _ = surface.edges(axes, side, appearance.crease_degrees, appearance.depth_step)
                _stroke(edges, appearance.pen_width(side), picture)
        return pictures

    def visible_faces(self, mesh: Mesh, angles: NDArray[np.floating], size: int) -> Numbers:
        surface = Surface(mesh)
        return np.stack([surface.visible(axes, size)[0] for axes in camera_axes(angles).astype(np.float32)])


class Surface:
    """A mesh, with what all its views share."""

    def __init__(self, mesh: Mesh) -> None:
        self.vertices, self.faces = np.array(mesh.vertices, np.float32, order="C"), mesh.faces.astype(np.int64, "C")
        self.normals = _normals(self.vertices, self.faces)

    def visible(self, axes: Floats, side: int) -> tuple[Numbers, Floats]:
        """Each pixel's nearest face (-1 for none) and its depth."""
        return z_buffer(_project(self.vertices, axes, side), self.faces, side)

    def edges(
        self, axes: Floats, side: int, crease_degrees: float, depth_step: float
    ) -> tuple[NDArray[np.bool_], Numbers]:
        """Silhouettes, occlusions and creases, one pixel wide; and each pixel's face."""
        face, depth = self.visible(axes, side)
        return _edges(face, depth, self.normals, axes, math.cos(math.radians(crease_degrees)), float(depth_step)), face


@compiled
def _normals(vertices: Floats, faces: Numbers) -> Floats:
    normals = np.empty((len(faces), 3), np.float32)
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        length = max(np.sqrt(x * x + y * y + z * z), 1e-12)
        normals[face, 0], normals[face, 1], normals[face, 2] = x / length, y / length, z / length
    return normals


@compiled
def _turned(vector: Floats, axes: Floats) -> tuple[float, float, float]:
    x, y, z = vector[0], vector[1], vector[2]
    return (
        axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
        axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
        axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z,
    )


@compiled
def _facing(normal: Floats, axes: Floats) -> tuple[float, float, float]:
    """Real meshes have any winding."""
    x, y, z = _turned(normal, axes)
    return (-x, -y, -z) if z < 0 else (x, y, z)


@compiled
def _project(vertices: Floats, axes: Floats, side: int) -> Floats:
    """Column, row and depth, as `cameras.projection` gives them."""
    screen = np.empty((len(vertices), 3), np.float32)
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for number in range(len(vertices)):
        x, y, z = _turned(vertices[number], axes)
        for axis, value in enumerate((x, -y, -z)):
            screen[number, axis], low[axis], high[axis] = value, min(low[axis], value), max(high[axis], value)
    scale = FILL * side / max(high[0] - low[0], high[1] - low[1], 1e-4)
    offset = side / 2 - (low + high) / 2 * scale
    for number in range(len(vertices)):
        for axis in range(3):
            screen[number, axis] = screen[number, axis] * scale + offset[axis]
    return screen


@compiled
def _shade(
    face: Numbers, normals: Floats, axes: Floats, key: Floats, lights: NDArray[np.float64], picture: NDArray[np.uint8]
) -> None:
    step, total = len(face) // len(picture), np.zeros(picture.shape)
    last, brightness = -1, 1.0
    coarse = np.arange(len(face)) // step
    for row in range(len(face)):
        for column in range(len(face)):
            if face[row, column] != last:
                last, brightness = face[row, column], 1.0
                if last >= 0:
                    x, y, z = _facing(normals[last], axes)
                    lit = max(x * key[0] + y * key[1] + z * key[2] + 0.4, 0) / 1.4
                    brightness = min(lights[0] + lights[1] * lit + lights[2] * z, 1)
            total[coarse[row], coarse[column]] += brightness
    picture[:] = np.rint(total * (255 / step**2))


@compiled
def _edges(
    face: Numbers, depth: Floats, normals: Floats, axes: Floats, crease_cosine: float, depth_step: float
) -> NDArray[np.bool_]:
    edges = np.zeros(face.shape, np.bool_)
    for down in range(2):
        for row in range(len(face) - down):
            for column in range(len(face) - 1 + down):
                here, there = face[row, column], face[row + down, column + 1 - down]
                if here == there:
                    continue
                if here < 0 or there < 0:
                    edges[row, column] = True
                    continue
                (ax, ay, az), (bx, by, bz) = _facing(normals[here], axes), _facing(normals[there], axes)
                first, second = (-ay if down else ax) / max(az, 0.05), (-by if down else bx) / max(bz, 0.05)
                rise = depth[row + down, column + 1 - down] - depth[row, column]
                unexplained = max(rise - max(first, second), min(first, second) - rise)
                if ax * bx + ay * by + az * bz < crease_cosine or unexplained > depth_step:
                    edges[row, column] = True
    return edges


@compiled
def _stroke(edges: NDArray[np.bool_], width: int, picture: NDArray[np.uint8]) -> None:
    side, before = len(edges), (width - 1) // 2
    step, inked, total = side // len(picture), np.zeros_like(edges), np.zeros(picture.shape, np.uint8)
    coarse = np.arange(side) // step
    for row in range(side):
        for column in range(side):
            if edges[row, column]:
                for y in range(max(row - before, 0), min(row - before + width, side)):
                    for x in range(max(column - before, 0), min(column - before + width, side)):
                        if not inked[y, x]:
                            inked[y, x] = True
                            total[coarse[y], coarse[x]] += 1
    greys = np.rint(255 - np.arange(step**2 + 1) * (255 / step**2)).astype(np.uint8)
    for row in range(len(picture)):
        for column in range(len(picture)):
            picture[row, column] = greys[total[row, column]]
