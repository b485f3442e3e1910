"""The settings of a concealment."""

from dataclasses import dataclass
from typing import Literal

Loss = Literal["descriptor", "tensor", "histogram"]


@dataclass(frozen=True)
class Disguise:
    loss: Loss = "descriptor"  # the other two are added to it
    resolutions: tuple[int, ...] = ()  # longer sides that the picture may be scaled to on its way
    blur: float = 0  # the σ, in pixels, of a Gaussian that it may pass through
    ssim: float = 0.87  # the least likeness to the carrier
    steps: int = 100
