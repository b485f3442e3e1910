"""The page reader's two networks."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.config import ReaderConfig

GLANCE_WIDTHS = (16, 32, 64, 96)


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Glance(nn.Module):
    """Normal forms (N, 256, 256) from 0 to 1 → the log odds (N,) that each is a page, with more on it than one view.

    Every picture is glanced at, so this is small.
    """

    def __init__(self) -> None:
        super().__init__()
        steps = pairwise(GLANCE_WIDTHS)
        halvings = (nn.Sequential(_layer(inputs, outputs, 2), _layer(outputs, outputs)) for inputs, outputs in steps)
        self.layers = nn.Sequential(_layer(1, GLANCE_WIDTHS[0], 4, 7), *halvings)
        self.verdict = nn.Linear(2 * GLANCE_WIDTHS[-1], 1)

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.layers(1 - pictures[:, None])
        return self.verdict(torch.cat([features.mean(dim=(2, 3)), features.amax(dim=(2, 3))], dim=1))[:, 0]


class Segmenter(nn.Module):
    """A U-Net from ink (N, side, side, 3), in levels of 255, to log odds (N, 3, side, side).

    The maps are those of `sketches.pages`: the part's visible lines, the bodies of the views, and cut faces.
    """

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        widths = config.widths
        steps = list(pairwise(widths))
        self.stem = nn.Sequential(_layer(3, widths[0], 2, 4), _layer(widths[0], widths[0]))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 2), _layer(coarse, coarse)) for fine, coarse in steps
        )
        self.whole = nn.Conv2d(widths[-1], widths[-1], 1)
        self.narrow = nn.ModuleList(_layer(coarse, fine, kernel=1) for fine, coarse in steps[::-1])
        self.up = nn.ModuleList(_layer(fine, fine) for fine, _ in steps[::-1])
        self.maps = nn.Conv2d(widths[0], 3 * 4, 3, padding=1)
        assert self.maps.bias is not None
        nn.init.constant_(self.maps.bias, -3)  # most of a page is blank

    def forward(self, ink: Tensor) -> Tensor:
        # Against the strongest line, so that a hairline on a large page counts as much as on a small one.
        ink = ink / ink.amax(dim=(1, 2, 3), keepdim=True).clamp(min=1)
        levels = [self.stem(ink.sqrt().permute(0, 3, 1, 2))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        features = features + self.whole(features.mean(dim=(2, 3), keepdim=True))  # the page's style
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.maps(features), 2)


class Reader(nn.Module):
    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.glance, self.segmenter = Glance(), Segmenter(config)
