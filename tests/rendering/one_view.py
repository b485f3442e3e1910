"""The renderer's plain twin, which draws one view at a time."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from sketchshape.api.options import Style
from sketchshape.api.shapes import Mesh
from sketchshape.rendering.appearance import Appearance
from sketchshape.sketches.normal import FILL


class OneViewRenderer:
    def __init__(self, batched):
        """With the back end of a `MeshRenderer`."""
        self.batched, self.appearance, self.device = batched, batched.appearance, batched.device

    def rasterize(self, screen, faces, size):
        starts = torch.tensor([0, len(faces)], device=faces.device)
        face, depth = self.batched.rasterize(screen[None, None], faces, starts, size)
        return face[0, 0], depth[0, 0]

    def __call__(self, mesh: Mesh, cameras: Tensor, style: Style, size: int) -> Tensor:
        vertices = torch.tensor(mesh.vertices, dtype=torch.float32, device=self.device)
        faces = torch.tensor(mesh.faces, dtype=torch.int64, device=self.device)
        a, b, c = vertices[faces].unbind(dim=1)
        normals = functional.normalize(torch.linalg.cross(b - a, c - a), dim=1)
        # Mixed precision would move vertices by whole pixels.
        with torch.autocast(vertices.device.type, enabled=False):
            views = [
                self._view(vertices, faces, normals, axes, style, size * self.appearance.supersampling)
                for axes in cameras.to(vertices)
            ]
            return functional.avg_pool2d(torch.stack(views), self.appearance.supersampling)

    def _view(self, vertices: Tensor, faces: Tensor, normals: Tensor, axes: Tensor, style: Style, size: int) -> Tensor:
        matrix, offset = projection(vertices, axes, size)
        face, depth = self.rasterize(torch.addmm(offset, vertices, matrix.T).detach(), faces, size)
        normals = normals @ axes.T
        normals = normals * torch.where(normals[:, 2:] < 0, -1, 1)  # real meshes have any winding
        if style == "shaded":
            picture, reach = shaded(face, normals, self.appearance), 0
        else:
            width = self.appearance.pen_width(size)
            picture, reach = lines(face, depth, normals, width, self.appearance), width // 2 + 1
        return with_edge_gradients(picture, depth, matrix, offset, reach) if axes.requires_grad else picture


def projection(vertices: Tensor, axes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The matrix (3, 3) and offset (3,) that take a point to its column, row and depth, in pixels.

    The view is cropped and centred as a sketch is. Pixel centres lie at halves, and depth grows
    away from the viewer.
    """
    directions = axes * axes.new_tensor([1, -1, -1])[:, None]
    along = directions @ vertices.T
    low, high = along.amin(dim=1), along.amax(dim=1)
    scale = FILL * size / (high - low)[:2].max().clamp(min=1e-4)
    return directions * scale, size / 2 - (low + high) / 2 * scale


def shaded(face: Tensor, normals: Tensor, appearance: Appearance) -> Tensor:
    """Matte grey. `face` is (H, W), -1 on the ground; `normals` (F, 3) are in camera axes, facing us."""
    key = (normals @ normals.new_tensor(appearance.key_direction) + 0.4).clamp(min=0) / 1.4
    brightness = appearance.ambient_light + appearance.key_light * key + appearance.headlight * normals[:, 2]
    return torch.cat([brightness.new_ones(1), brightness.clamp(max=1)]).take(face + 1)


def lines(face: Tensor, depth: Tensor, normals: Tensor, width: int, appearance: Appearance) -> Tensor:
    """Silhouettes, occlusions and creases, in black strokes `width` pixels wide."""
    size = len(face)
    normals = torch.cat([normals.new_zeros(1, 3), normals.detach()])
    faces, depths = face.flatten() + 1, depth.flatten()
    edge = torch.zeros_like(faces, dtype=torch.bool)
    for axis, step, sign in ((0, 1, 1), (1, size, -1)):
        # Only where the face changes can there be a line, which spares most pixels the test.
        here = (faces[:-step] != faces[step:]).nonzero()[:, 0]
        a, b = normals[faces[here]], normals[faces[here + step]]
        rise = depths[here + step] - depths[here]
        slope_a, slope_b = (sign * n[:, axis] / n[:, 2].clamp(min=0.05) for n in (a, b))
        unexplained = (rise - rise.clamp(slope_a.minimum(slope_b), slope_a.maximum(slope_b))).abs()
        is_crease = (a * b).sum(dim=1) < math.cos(math.radians(appearance.crease_degrees))
        edge[here[is_crease | (unexplained > appearance.depth_step)]] = True
    ink = edge.view(size, size)
    for dimension in (0, 1):
        ink = torch.stack([ink.roll(shift - (width - 1) // 2, dimension) for shift in range(width)]).amax(0)
    return (~ink).to(normals.dtype)


def with_edge_gradients(picture: Tensor, depth: Tensor, matrix: Tensor, offset: Tensor, reach: int) -> Tensor:
    """`picture` and `depth` are (H, W); `matrix` and `offset` are the differentiable projection.

    `reach` is how many pixels a drawn edge can lie from the surface that causes it.
    """
    size = len(picture)
    closeness, nearest = functional.max_pool2d(
        -depth[None], 2 * reach + 1, stride=1, padding=reach, return_indices=True
    )
    closeness, nearest = closeness[0], nearest[0]
    pixels = torch.stack([nearest % size + 0.5, nearest // size + 0.5, (-closeness).nan_to_num(posinf=0)], -1)
    points = (pixels - offset.detach()) @ torch.linalg.inv(matrix.detach()).T
    moved = points @ matrix.T + offset
    flow = moved - moved.detach()
    still = picture.detach()
    for axis, dimension in ((0, 1), (1, 0)):
        front = closeness >= closeness.roll(-1, dimension)
        travel = torch.where(front, flow[..., axis], flow[..., axis].roll(-1, dimension))
        change = travel * (still - still.roll(-1, dimension)) / 2
        picture = picture + change + change.roll(1, dimension)
    return picture
