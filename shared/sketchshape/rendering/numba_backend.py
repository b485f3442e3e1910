"""The CPU's z-buffer, on tensors."""

import torch
from torch import Tensor

from sketchshape.rendering.z_buffer import z_buffer


def rasterize(screen: Tensor, faces: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """See `sketchshape.rendering.renderer.Rasterizer`."""
    face, depth = z_buffer(screen.cpu().contiguous().numpy(), faces.cpu().numpy(), size)
    return torch.from_numpy(face).to(screen.device), torch.from_numpy(depth).to(screen.device)
