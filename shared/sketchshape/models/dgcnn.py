"""DGCNN (Wang et al., 2019): a descriptor of a shape's surface points."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SLOPE = 0.2


class EdgeConvolution(nn.Module):
    """max over neighbours j of θ(x_j − x_i) + φ x_i, with neighbours found anew in this layer's space.

    The edge function is linear, so it is applied to points and not to edges, which is k times less work.
    """

    def __init__(self, inputs: int, outputs: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.theta = nn.Linear(inputs, outputs, bias=False)
        self.phi = nn.Linear(inputs, outputs)
        self.norm = nn.LayerNorm(outputs)

    def forward(self, points: Tensor) -> Tensor:
        """(shapes, points, inputs) → (shapes, points, outputs)"""
        shapes, count = points.shape[:2]
        fixed = points.detach()
        closeness = 2 * fixed @ fixed.transpose(1, 2) - fixed.square().sum(dim=2)[:, None]
        first = count * torch.arange(shapes, device=points.device)[:, None, None]
        nearest = closeness.topk(self.neighbours, dim=2).indices + first
        theta = self.theta(points)
        edges = functional.embedding(nearest, theta.flatten(0, 1)).max(dim=2).values
        return functional.leaky_relu(self.norm(edges - theta + self.phi(points)), SLOPE)


class Dgcnn(nn.Module):
    def __init__(self, sizes: Sequence[int], neighbours: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EdgeConvolution(a, b, neighbours) for a, b in pairwise([3, *sizes]))
        self.fuse = nn.Sequential(nn.Linear(sum(sizes), outputs // 2), nn.LeakyReLU(SLOPE))

    def forward(self, points: Tensor) -> Tensor:
        """(shapes, points, 3) → (shapes, outputs)"""
        levels = []
        for layer in self.layers:
            levels.append(points := layer(points))
        fused = self.fuse(torch.cat(levels, dim=2))
        return torch.cat([fused.amax(dim=1), fused.mean(dim=1)], dim=1)
