"""Camera gradients at edges, which a z-buffer alone does not have.

When a camera turns, each step in brightness between two neighbouring pixels travels with the nearest
surface around it. Moving a step by d pixels changes the two pixels by d times its height, in all.
That term is added to the picture with d = 0, so it changes the gradient and never the values.
"""

import torch
from torch import Tensor
from torch.nn import functional


def with_edge_gradients(picture: Tensor, depth: Tensor, matrix: Tensor, offset: Tensor, reach: int) -> Tensor:
    """`picture` and `depth` are (views, H, W); `matrix` and `offset` are the differentiable projections.

    `reach` is how many pixels a drawn edge can lie from the surface that causes it.
    """
    size, still, fixed = picture.shape[-1], picture.detach(), matrix.detach()
    as_channels = (-depth[None]).contiguous(memory_format=torch.channels_last)  # which a CPU pools many at once
    pooled = functional.max_pool2d(as_channels, 2 * reach + 1, stride=1, padding=reach, return_indices=True)
    closeness, nearest = (each[0].contiguous() for each in pooled)
    row = ((nearest.float() + 0.5) / size).floor()
    pixels = torch.stack([nearest - row * size + 0.5, row + 0.5, (-closeness).nan_to_num(posinf=0)], dim=1)
    places = pixels - offset.detach()[..., None, None]
    # A place's point moves by `turn` times the place, plus `shift`. A projection's rows are square to each other.
    turn = (matrix - fixed) @ fixed.mT / fixed[:, :1].square().sum(dim=2, keepdim=True)
    shift = offset - offset.detach()
    for axis, dimension in ((0, -1), (1, -2)):
        is_front = closeness >= closeness.roll(-1, dimension)
        front = torch.where(is_front[:, None], places, places.roll(-1, dimension))
        travel = (turn[:, axis, None] @ front.flatten(2)).view_as(still) + shift[:, axis, None, None]
        change = travel * ((still - still.roll(-1, dimension)) / 2)
        picture = picture + change + change.roll(1, dimension)
    return picture
