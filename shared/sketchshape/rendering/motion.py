"""Camera gradients at edges, which a z-buffer alone does not have.

When a camera turns, each step in brightness between two neighbouring pixels travels with the nearest
surface around it. Moving a step by d pixels changes the two pixels by d times its height, in all.
That term is added to the picture with d = 0, so it changes the gradient and never the values.
"""

import torch
from torch import Tensor
from torch.nn import functional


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
