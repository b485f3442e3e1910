"""The thesis's bags of words, which need no neural network."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, NonNegativeFloat

from sketchshape.models.backbones.interface import GRID_ROWS, EdgeBackbone
from sketchshape.models.backbones.registry import register_backbone
from sketchshape.system.sections import Section

if TYPE_CHECKING:
    from torch import Tensor

    from sketchshape.models.backbones.bow.network import BagOfWords


class Vocabulary(Section):
    """What one vocabulary's words are made from. Each has its own k-means seed."""

    region: float = Field(gt=0.1, le=1)  # the measurement region's side, as a share of the picture's
    power: float = Field(gt=0, le=1)  # to which each element of a local descriptor is raised


@register_backbone
class BowConfig(EdgeBackbone):
    bears_half_precision: ClassVar[bool] = False  # rounding would change which word is nearest
    has_gradients: ClassVar[bool] = False

    kind: Literal["bow"] = "bow"
    vocabularies: tuple[Vocabulary, ...] = Field(
        default=tuple(Vocabulary(region=r, power=p) for r in (0.25, 0.35, 0.5, 0.7) for p in (0.4, 0.6)),
        min_length=1,
        max_length=32,
    )
    words: int = Field(default=256, ge=2, le=8192)  # in each vocabulary
    position_weight: NonNegativeFloat = 0.5

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return GRID_ROWS, len(self.vocabularies) * self.words

    @property
    def summary(self) -> str:
        return f"{len(self.vocabularies)} vocabularies of {self.words} words, included"

    def build(self) -> "BagOfWords":
        from sketchshape.models.backbones.bow.network import BagOfWords

        return BagOfWords(self)

    def fit(self, network: "BagOfWords", drawings: "Tensor", seed: int) -> None:
        network.fit(drawings, seed)
