"""Visibility through PyTorch3D: the GPU back end, and the reference for the Numba one.

This file imports only torch and pytorch3d and runs on Python 3.9, so that tests can load it in
whichever environment has a build of PyTorch3D.
"""

from types import SimpleNamespace

import torch
from pytorch3d.renderer.mesh.rasterize_meshes import rasterize_meshes
from torch import Tensor

# Pixels by which each face is widened. PyTorch3D leaves a pixel empty if its centre lies exactly on an edge between
# two faces, as many do on a box's diagonal when it is seen squarely.
MARGIN = 1e-3


def rasterize(screen: Tensor, faces: Tensor, starts: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """See `sketchshape.rendering.renderer.Rasterizer`. To PyTorch3D, each view of each shape is a mesh."""
    shapes, views, count = screen.shape[:3]
    # PyTorch3D's x points left and its y up, from -1 to 1, and it drops all behind z = 0.
    near = screen[..., 2].amin(dim=2)[..., None, None] - size
    places = torch.cat([1 - screen[..., :2] * (2 / size), (screen[..., 2:] - near) / size], dim=3)
    view = torch.arange(views, device=faces.device)[:, None]
    owners = torch.bucketize(torch.arange(len(faces), device=faces.device), starts[1:], right=True)
    # All that the rasterizer asks of `Meshes`, whose own constructor loops over meshes and waits for the device.
    meshes = SimpleNamespace(
        verts_packed=lambda: places.flatten(0, 2),
        faces_packed=lambda: (faces + ((owners * views + view) * count)[..., None]).flatten(0, 1),
        mesh_to_faces_packed_first_idx=lambda: (starts[:-1] + view * len(faces)).flatten(),
        num_faces_per_mesh=lambda: starts.diff().repeat(views),
        _F=len(faces),
        device=faces.device,
    )
    # With no bins. On CUDA, binning goes through the whole batch's faces for each view, and a full bin drops faces.
    face, z, _, _ = rasterize_meshes(
        meshes, size, blur_radius=(2 * MARGIN / size) ** 2, faces_per_pixel=1, bin_size=0, clip_barycentric_coords=True
    )
    face, z = (each.view(views, shapes, size, size).transpose(0, 1) for each in (face, z))
    is_ground = face < 0
    return (face % len(faces)).masked_fill(is_ground, -1), (z * size + near).masked_fill(is_ground, torch.inf)
