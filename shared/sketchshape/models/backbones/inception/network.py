"""Inception-V2, the batch-normalised network of Ioffe and Szegedy (2015)."""

import torch
from torch import Tensor, nn

# Channels of the 1×1; the 3×3 and its reduction; the double 3×3 and its reduction; the pool's projection.
# A block with no 1×1 branch halves the resolution and passes its input through a max pool.
BLOCKS = (
    (64, 64, 64, 64, 96, 32),
    (64, 64, 96, 64, 96, 64),
    (0, 128, 160, 64, 96, 0),
    (224, 64, 96, 96, 128, 128),
    (192, 96, 128, 96, 128, 128),
    (160, 128, 160, 128, 160, 96),
    (96, 128, 192, 160, 192, 96),
    (0, 128, 192, 192, 256, 0),
    (352, 192, 320, 160, 224, 128),
    (352, 192, 320, 192, 224, 128),
)


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Block(nn.Module):
    def __init__(self, inputs: int, channels: list[int], last: bool) -> None:
        super().__init__()
        single, reduced, wide, double_reduced, double, pooled = channels
        stride = 1 if single else 2
        self.outputs = single + wide + double + (pooled or inputs)
        self.branches = nn.ModuleList([_convolution(inputs, single, 1)] if single else [])
        self.branches.append(nn.Sequential(_convolution(inputs, reduced, 1), _convolution(reduced, wide, 3, stride)))
        self.branches.append(
            nn.Sequential(
                _convolution(inputs, double_reduced, 1),
                _convolution(double_reduced, double, 3),
                _convolution(double, double, 3, stride),
            )
        )
        pool = (nn.AvgPool2d if single and not last else nn.MaxPool2d)(3, stride, 1)
        self.branches.append(nn.Sequential(pool, _convolution(inputs, pooled, 1)) if pooled else pool)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], dim=1)


class Inception(nn.Module):
    """Pictures (N, size, size) from 0 to 1 → descriptors (N, 1, 1024 / thinning)."""

    def __init__(self, thinning: int) -> None:
        super().__init__()
        narrow, width = 64 // thinning, 192 // thinning
        self.layers = nn.Sequential(
            _convolution(3, narrow, 7, 2),
            nn.MaxPool2d(3, 2, 1),
            _convolution(narrow, narrow, 1),
            _convolution(narrow, width, 3),
            nn.MaxPool2d(3, 2, 1),
        )
        for number, channels in enumerate(BLOCKS, start=1):
            self.layers.append(block := Block(width, [c // thinning for c in channels], number == len(BLOCKS)))
            width = block.outputs

    def forward(self, pictures: Tensor) -> Tensor:
        colour = (pictures * 2 - 1)[:, None].expand(-1, 3, -1, -1)  # as weights trained on photos expect
        return self.layers(colour).mean(dim=(2, 3))[:, None]
