"""Pooling non-negative activations (..., channels, side, side) to one vector (..., channels)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from sketchshape.models.backbones.edgemac import PoolingKind

TINY = 1e-6
FIRST_POWER = 3.0
REGION_LEVELS = 3


def windows(features: Tensor, span: int, count: int) -> Tensor:
    """Squares of side `span`, `count` along each axis and evenly spaced: (..., count², channels, span, span)."""
    starts = np.linspace(0, features.shape[-1] - span, count).round().astype(int).tolist()
    return torch.stack([features[..., y : y + span, x : x + span] for y in starts for x in starts], dim=-4)


def mac(features: Tensor) -> Tensor:
    return features.amax(dim=(-2, -1))


def spoc(features: Tensor) -> Tensor:
    return features.mean(dim=(-2, -1))


def gem(features: Tensor, power: Tensor) -> Tensor:
    peak = mac(features).clamp(min=TINY)  # divided out, so that a large power neither overflows nor vanishes
    return peak * spoc((features / peak[..., None, None]).clamp(min=TINY) ** power).clamp(min=TINY) ** (1 / power)


def rmac(features: Tensor) -> Tensor:
    """Level l has l × l regions whose side is 2 / (l + 1) of the whole."""
    side = features.shape[-1]
    levels = [windows(features, max(1, 2 * side // (level + 1)), level) for level in range(1, REGION_LEVELS + 1)]
    return normalize(torch.cat([mac(regions) for regions in levels], dim=-2), dim=-1).sum(dim=-2)


def crow(features: Tensor) -> Tensor:
    """A sum that favours places where many channels respond, and channels that respond in few places."""
    total = features.sum(dim=-3)
    place = normalize(total.flatten(-2), dim=-1).clamp(min=TINY).sqrt()
    density = spoc((features > 0).to(features.dtype))
    rarity = ((density.sum(dim=-1, keepdim=True) + TINY) / (density + TINY)).log()
    return rarity * (features.flatten(-2) * place[..., None, :]).sum(dim=-1)


class Pooling(nn.Module):
    def __init__(self, kind: PoolingKind) -> None:
        super().__init__()
        self.kind = kind
        if kind == "gem":
            self.power = nn.Parameter(torch.tensor(FIRST_POWER))

    def forward(self, features: Tensor) -> Tensor:
        if self.kind == "gem":
            return gem(features, self.power.clamp(min=1))
        return {"mac": mac, "spoc": spoc, "rmac": rmac, "crow": crow}[self.kind](features)
