"""The thesis's EdgeMAC, which knows outlines."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from sketchshape.models.backbones.interface import GRID_ROWS, EdgeBackbone
from sketchshape.models.backbones.registry import register_backbone
from sketchshape.models.backbones.resnet import published_weights

if TYPE_CHECKING:
    from sketchshape.models.backbones.edgemac.network import EdgeMac

PoolingKind = Literal["mac", "spoc", "gem", "rmac", "crow"]


@register_backbone
class EdgeMacConfig(EdgeBackbone):
    kind: Literal["edgemac"] = "edgemac"
    pooling: PoolingKind = "mac"
    cell_share: float = Field(default=0.25, gt=0, le=1)  # of the side that a grid cell spans; cells may overlap
    scales: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field(default=(1,), min_length=1, max_length=5)
    mirror: bool = False  # descriptors are averaged over the scales and, with this, the mirror image
    eight_bits: bool = False  # on a CPU
    context_layers: int = Field(default=0, ge=0, le=8)  # of attention between the grid's cells
    patch_size: int = Field(default=0, ge=0, le=256)  # the numbers that describe a patch; 0 for no patches

    @property
    def has_patches(self) -> bool:
        return self.patch_size > 0

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return GRID_ROWS, 256

    @property
    def summary(self) -> str:
        return f"An edge filter and three stages of ResNet-18, with `{self.pooling}` pooling, included"

    def build(self) -> "EdgeMac":
        from sketchshape.models.backbones.edgemac.network import EdgeMac

        return EdgeMac(self)

    def quantise(self, network: "EdgeMac") -> None:
        from sketchshape.models.backbones.edgemac import int8

        if self.eight_bits:
            int8.quantise(network)

    def initialise(self, network: "EdgeMac") -> None:
        network.take_resnet(published_weights(18))
