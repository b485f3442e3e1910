"""EdgeMAC's convolutions in eight bits, for ONNX Runtime.

Each layer's range is fixed at export, from generated drawings, so a descriptor does not depend on its batch.
The modules here stand in for layers during export, and compute nothing in torch.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.onnx.ops import symbolic

from sketchshape.models.backbones.edgemac.network import EdgeMac, Residual

HEADROOM = 1.15  # of a range, beyond what the generated drawings reach


class Range(NamedTuple):
    """A level stands for `step` × (level − `zero`). With a zero of 0, clipping to it is a ReLU."""

    step: float
    zero: int

    @classmethod
    def of(cls, values: Tensor) -> "Range":
        low, high = HEADROOM * min(float(values.min()), 0), HEADROOM * max(float(values.max()), 1e-6)
        return cls((high - low) / 255, round(255 * low / (low - high)))

    def tensors(self) -> tuple[Tensor, Tensor]:
        return torch.tensor(self.step), torch.tensor(self.zero, dtype=torch.uint8)


class Int8Convolution(nn.Module):
    weight: Tensor
    scale: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Conv2d, inputs: Range, outputs: Range) -> None:
        super().__init__()
        assert layer.bias is not None
        self.inputs, self.outputs, self.stride, self.padding = inputs, outputs, layer.stride[0], int(layer.padding[0])
        # Without VNNI, x86 adds neighbouring products in 16 bits. Weights within 64 cannot overflow that.
        scale = layer.weight.abs().amax(dim=(1, 2, 3)).clamp(min=1e-6) / 64
        scale = scale.maximum(layer.bias.abs() / inputs.step / 2**30)
        self.register_buffer("weight", (layer.weight / scale[:, None, None, None]).round().to(torch.int8))
        self.register_buffer("scale", scale)
        self.register_buffer("bias", (layer.bias / scale / inputs.step).round().to(torch.int32))

    def forward(self, levels: Tensor) -> Tensor:
        weights = self.weight, self.scale, torch.tensor(0, dtype=torch.int8)
        return symbolic(
            "::QLinearConv",
            (levels, *self.inputs.tensors(), *weights, *self.outputs.tensors(), self.bias),
            {"strides": [self.stride] * 2, "pads": [self.padding] * 4},
            dtype=torch.uint8,
            shape=(levels.shape[0], len(self.scale), *(-(-side // self.stride) for side in levels.shape[2:])),
        )


class Int8Residual(nn.Module):
    def __init__(self, block: Residual, examples: Tensor, inputs: Range) -> None:
        super().__init__()
        hidden = block.first(examples).relu()
        self.first = Int8Convolution(block.first, inputs, Range.of(hidden))
        self.second = Int8Convolution(block.second, self.first.outputs, Range.of(block.second(hidden)))
        self.shortcut: nn.Module = block.shortcut
        self.passed, self.outputs = inputs, Range.of(block(examples))
        if isinstance(block.shortcut, nn.Conv2d):
            self.passed = Range.of(block.shortcut(examples))
            self.shortcut = Int8Convolution(block.shortcut, inputs, self.passed)

    def forward(self, levels: Tensor) -> Tensor:
        change = self.second(self.first(levels))
        terms = change, *self.second.outputs.tensors(), self.shortcut(levels), *self.passed.tensors()
        return symbolic(
            "com.microsoft::QLinearAdd",
            (*terms, *self.outputs.tensors()),
            dtype=torch.uint8,
            shape=change.shape,
            version=1,
        )


class Int8Body(nn.Module):
    """Filtered edges (N, 1, side, side) → activations."""

    def __init__(self, network: EdgeMac, edges: Tensor) -> None:
        super().__init__()
        features = functional.max_pool2d(network.stem(edges).relu(), 3, 2, 1)
        self.stem = Int8Convolution(network.stem, Range(1 / 255, 0), Range.of(features))
        self.blocks, self.outputs = nn.Sequential(), self.stem.outputs
        for block in network.blocks:
            assert isinstance(block, Residual)
            self.blocks.append(quantised := Int8Residual(block, features, self.outputs))
            features, self.outputs = block(features), quantised.outputs

    def forward(self, edges: Tensor) -> Tensor:
        levels = symbolic(
            "::QuantizeLinear", (edges, *self.stem.inputs.tensors()), dtype=torch.uint8, shape=edges.shape
        )
        levels = self.stem(levels)
        window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
        halved = *levels.shape[:2], *(-(-side // 2) for side in levels.shape[2:])
        levels = self.blocks(symbolic("::MaxPool", (levels,), window, dtype=torch.uint8, shape=halved))
        return symbolic(
            "::DequantizeLinear", (levels, *self.outputs.tensors()), dtype=torch.float32, shape=levels.shape
        )


@torch.no_grad()
def quantise(network: EdgeMac) -> None:
    """Change the network in place, so that it can be exported but no longer run."""
    network.in_eight_bits = Int8Body(network, network.filter(_contours(network.config.size)))


def _contours(size: int) -> Tensor:
    """Ink (N, 1, size, size): curves and right angles, from sparse to dense."""
    random, pictures = torch.Generator().manual_seed(0), []
    for points in (3, 5, 8, 12, 24):
        noise = torch.randn(2, 1, points, points, generator=random)
        for mode in ("bicubic", "nearest"):
            regions = (functional.interpolate(noise, (size, size), mode=mode) > 0).float()
            pictures.append(functional.max_pool2d(regions, 3, 1, 1) - regions)
    return torch.cat(pictures)
