"""The CPU's z-buffer, on tensors."""

import torch
from torch import Tensor

from sketchshape.rendering.z_buffer import z_buffers


def rasterize(screen: Tensor, faces: Tensor, starts: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """See `sketchshape.rendering.renderer.Rasterizer`."""
    face, depth = z_buffers(screen.cpu().contiguous().numpy(), faces.cpu().numpy(), starts.cpu().numpy(), size)
    return torch.from_numpy(face).to(screen.device), torch.from_numpy(depth).to(screen.device)
