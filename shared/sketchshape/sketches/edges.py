"""From a photo to a picture of its edges, which is then treated as a drawing."""

import math
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

DIAGONAL = math.tan(math.radians(22.5))


def blur(pictures: Tensor, sigma: float) -> Tensor:
    """A Gaussian over the last two axes of (N, height, width)."""
    reach = math.ceil(3 * sigma)
    bell = [math.exp(-((offset / sigma) ** 2) / 2) for offset in range(-reach, reach + 1)]
    blurred = functional.pad(pictures[:, None], [reach] * 4, mode="replicate")[:, 0]
    for axis in (1, 2):  # as shifted sums, since a convolution of one channel is several times slower
        shifted = [blurred.narrow(axis, start, pictures.shape[axis]) for start in range(len(bell))]
        blurred = reduce(torch.add, (part * (weight / sum(bell)) for part, weight in zip(shifted, bell, strict=True)))
    return blurred


def _shifted(padded: Tensor, down: int, right: int) -> Tensor:
    height, width = padded.shape[-2:]
    return padded[:, 1 + down : height - 1 + down, 1 + right : width - 1 + right]


class EdgeMap(nn.Module):
    """Photos (N, 256, 256) from 0 to 1 → drawings (N, size, size), in which a stronger edge is darker.

    An edge is a ridge of the gradient's length, drawn as wide as a sketch's stroke. Its strength is the square
    root of its share of the photo's strongest, so that exposure does not matter and pale things keep an outline.
    """

    def __init__(self, size: int, smoothing: float, stroke_width: int) -> None:
        super().__init__()
        self.size, self.smoothing, self.stroke_width = size, smoothing, stroke_width

    def forward(self, photos: Tensor) -> Tensor:
        smooth = functional.pad(blur(photos, self.smoothing)[:, None], [1] * 4, mode="replicate")[:, 0]
        across = _shifted(smooth, 0, 1) - _shifted(smooth, 0, -1)
        down = _shifted(smooth, 1, 0) - _shifted(smooth, -1, 0)
        length = (across.square() + down.square() + 1e-12).sqrt()
        padded = functional.pad(length, [1] * 4)

        def beside(y: int, x: int) -> Tensor:
            return torch.maximum(_shifted(padded, y, x), _shifted(padded, -y, -x))

        rival = torch.where(across * down > 0, beside(1, 1), beside(1, -1))
        rival = torch.where(down.abs() <= DIAGONAL * across.abs(), beside(0, 1), rival)
        rival = torch.where(across.abs() <= DIAGONAL * down.abs(), beside(1, 0), rival)
        strength = (length / length.amax(dim=(1, 2), keepdim=True).clamp(min=0.01)).sqrt() * (length >= rival)
        strokes = functional.max_pool2d(strength[:, None], self.stroke_width, 1, self.stroke_width // 2)
        return 1 - functional.adaptive_avg_pool2d(strokes, self.size)[:, 0]
