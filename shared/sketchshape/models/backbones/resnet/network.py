"""ResNet-18 and -34 (He et al., 2016) for grey pictures. Layers have the names that the published weights use."""

from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.backbones.resnet import IMAGENET_MEAN, IMAGENET_SPREAD

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        widening = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*widening)

    def forward(self, features: Tensor) -> Tensor:
        return (self.downsample(features) + self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))).relu()


class Resnet(nn.Module):
    """Pictures (N, size, size) from 0 to 1 → descriptors (N, 1, width)."""

    def __init__(self, depth: int, thinning: int) -> None:
        super().__init__()
        width, self.is_pretrained = 64 // thinning, thinning == 1
        self.conv1, self.bn1 = nn.Conv2d(1, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.stages = [f"layer{number}" for number in range(1, 5)]
        for number, (name, count) in enumerate(zip(self.stages, BLOCKS[depth], strict=True)):
            widths = [width << max(number - 1, 0), *[width << number] * count]
            self.add_module(name, nn.Sequential(*map(Block, widths, widths[1:])))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.train()

    def forward(self, pictures: Tensor) -> Tensor:
        """It is given the ink, so that its padding is blank paper."""
        features = self.bn1(self.conv1(1 - pictures[:, None])).relu().contiguous(memory_format=torch.channels_last)
        features = functional.max_pool2d(features, 3, 2, 1)
        for name in self.stages:
            features = self.get_submodule(name)(features)
        return features.mean(dim=(2, 3))[:, None]

    def train(self, mode: bool = True) -> Self:
        """Published statistics stay as they are. Sketches and views come in batches of their own, so each would be
        normalised by its own kind in training, and by a mix of both in use.
        """
        return super().train(mode and not self.is_pretrained)

    def take(self, checkpoint: Path) -> None:
        """Weights for colour photos, to which ink is then black on white."""
        published = {k: v for k, v in safetensors.torch.load_file(checkpoint).items() if not k.startswith("fc.")}
        mean, spread = (torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_SPREAD))
        stem = published["conv1.weight"] / spread
        published["bn1.running_mean"] -= (stem * (1 - mean)).sum(dim=(1, 2, 3))
        self.load_state_dict(published | {"conv1.weight": -stem.sum(dim=1, keepdim=True)})
