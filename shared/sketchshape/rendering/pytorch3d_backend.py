"""Visibility through PyTorch3D: the GPU back end, and the reference for the Numba one.

This file imports only torch and pytorch3d and runs on Python 3.9, so that tests can load it in
whichever environment has a build of PyTorch3D.
"""

import torch
from pytorch3d.renderer.mesh.rasterize_meshes import rasterize_meshes
from pytorch3d.structures import Meshes
from torch import Tensor


def rasterize(screen: Tensor, faces: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """See `sketchshape.rendering.renderer.Rasterizer`."""
    # PyTorch3D's x points left and its y up, from -1 to 1, and it drops all behind z = 0.
    near = screen[:, 2].min() - size
    device_coordinates = torch.cat([1 - screen[:, :2] * (2 / size), (screen[:, 2:] - near) / size], dim=1)
    face, z, _, _ = rasterize_meshes(
        Meshes(device_coordinates[None], faces[None]),
        image_size=size,
        faces_per_pixel=1,
        max_faces_per_bin=len(faces),  # on CUDA, a bin that overflows drops faces without an error
    )
    face, z = face[0, :, :, 0], z[0, :, :, 0]
    return face, (z * size + near).masked_fill(face < 0, torch.inf)
