"""The thesis's EdgeMAC: a learnable filter on edge strengths, a convolutional network, and pooling."""

import math
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.backbones.edgemac import EdgeMacConfig
from sketchshape.models.backbones.edgemac.context import Context
from sketchshape.models.backbones.edgemac.pooling import Pooling, windows
from sketchshape.models.backbones.interface import GRID_SIDE
from sketchshape.models.backbones.resnet import IMAGENET_MEAN, IMAGENET_SPREAD

STAGES = (64, 128, 256)  # ResNet-18's first three; the fourth knows more of kinds than of outlines
STEEPNESS = 500  # β
FIRST_POWER, FIRST_THRESHOLD = 0.5, 0.3


class EdgeFilter(nn.Module):
    """f(w) = w^p / (1 + e^(β (τ − w))): weak edges are dropped, and the rest made more alike."""

    def __init__(self) -> None:
        super().__init__()
        self.power = nn.Parameter(torch.tensor(FIRST_POWER))
        self.threshold = nn.Parameter(torch.tensor(FIRST_THRESHOLD))

    def forward(self, strength: Tensor) -> Tensor:
        kept = torch.sigmoid(STEEPNESS * (strength - self.threshold.clamp(0.01, 0.9)))
        return strength.clamp(min=1e-6) ** self.power.clamp(min=0.05) * kept


class Residual(nn.Module):
    """Batch normalisation is folded into the convolutions: its statistics are not learned from tuples."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return (self.shortcut(features) + self.second(self.first(features).relu())).relu()


class EdgeMac(nn.Module):
    """Drawings (N, size, size) from 0 to 1 → descriptors (N, 17, 256): the whole, then a 4 × 4 grid."""

    def __init__(self, config: EdgeMacConfig) -> None:
        super().__init__()
        self.config = config
        self.filter = EdgeFilter()
        self.stem = nn.Conv2d(1, STAGES[0], 7, 2, 3)
        widths = [STAGES[0], *(width for width in STAGES for _ in range(2))]
        self.blocks = nn.Sequential(*map(Residual, widths, widths[1:]))
        self.pooling = Pooling(config.pooling)
        self.context = Context(GRID_SIDE**2, STAGES[-1], config.context_layers) if config.context_layers else None
        self.patch = nn.Linear(STAGES[-1], config.patch_size) if config.patch_size else None
        self.in_eight_bits: nn.Module | None = None  # takes the place of the stem and the blocks in an export

    def activations(self, pictures: Tensor) -> Tensor:
        """(N, channels, side, side)."""
        edges = self.filter(1 - pictures)[:, None]
        if self.in_eight_bits:
            return self.in_eight_bits(edges)
        return self.blocks(functional.max_pool2d(self.stem(edges).relu(), 3, 2, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        if self.training:  # as in the thesis, the other scales and the mirror image are not trained on
            return self.describe(pictures)
        sides = [round(scale * self.config.size) for scale in self.config.scales]
        scaled = [functional.interpolate(pictures[:, None], (side, side), mode="bilinear")[:, 0] for side in sides]
        mirrored = [each.flip(-1) for each in scaled] if self.config.mirror else []
        return torch.stack([self.describe(each) for each in (*scaled, *mirrored)]).mean(dim=0)

    def describe(self, pictures: Tensor) -> Tensor:
        """At one scale, and as they face."""
        return self._pooled(self.activations(pictures))

    def patches(self, pictures: Tensor) -> Tensor:
        return self._unpooled(self.activations(pictures))

    def with_patches(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.activations(pictures)
        return self._pooled(features), self._unpooled(features)

    def _unpooled(self, features: Tensor) -> Tensor:
        assert self.patch
        return functional.normalize(self.patch(features.permute(0, 2, 3, 1)), dim=3)

    def _pooled(self, features: Tensor) -> Tensor:
        """The whole has length 1, and so has the grid, before any context."""
        span = math.ceil(self.config.cell_share * features.shape[-1])
        whole, cells = self.pooling(features), self.pooling(windows(features, span, GRID_SIDE))
        grid = functional.normalize(cells.flatten(1), dim=1).view_as(cells)
        return torch.cat([functional.normalize(whole, dim=1)[:, None], self.context(grid) if self.context else grid], 1)

    def take_resnet(self, checkpoint: Path) -> None:
        """Start from a ResNet-18 for colour photos, to which an edge looks like black ink on white."""
        published = safetensors.torch.load_file(checkpoint)

        def folded(convolution: str, norm: str) -> tuple[Tensor, Tensor]:
            gain = published[f"{norm}.weight"] / (published[f"{norm}.running_var"] + 1e-5).sqrt()
            bias = published[f"{norm}.bias"] - gain * published[f"{norm}.running_mean"]
            return published[f"{convolution}.weight"] * gain[:, None, None, None], bias

        weight, bias = folded("conv1", "bn1")
        mean, spread = (torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_SPREAD))
        on_white = bias + (weight * (1 - mean) / spread).sum(dim=(1, 2, 3))
        layers = {"stem": (-(weight / spread).sum(dim=1, keepdim=True), on_white)}
        for number in range(len(self.blocks)):
            ours, theirs = f"blocks.{number}", f"layer{number // 2 + 1}.{number % 2}"
            layers[f"{ours}.first"] = folded(f"{theirs}.conv1", f"{theirs}.bn1")
            layers[f"{ours}.second"] = folded(f"{theirs}.conv2", f"{theirs}.bn2")
            if f"{theirs}.downsample.0.weight" in published:
                layers[f"{ours}.shortcut"] = folded(f"{theirs}.downsample.0", f"{theirs}.downsample.1")
        for name, (weight, bias) in layers.items():
            self.get_submodule(name).load_state_dict({"weight": weight, "bias": bias})
