"""Inception-V2, the paper's backbone."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from sketchshape.models.backbones.interface import IncludedBackbone
from sketchshape.models.backbones.registry import register_backbone

if TYPE_CHECKING:
    from torch import nn


@register_backbone
class InceptionConfig(IncludedBackbone):
    kind: Literal["inception"] = "inception"
    size: int = Field(default=224, gt=0, le=1024, multiple_of=32)
    thinning: Literal[1, 2, 4, 8] = 1  # divides every layer's channels

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return 1, 1024 // self.thinning

    @property
    def summary(self) -> str:
        return "Inception-V2, included"

    def build(self) -> "nn.Module":
        from sketchshape.models.backbones.inception.network import Inception

        return Inception(self.thinning)
