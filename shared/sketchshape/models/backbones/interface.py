"""What a backbone declares. Everything else works from these declarations, and never from its kind.

A declaration is read on every search, so its module imports torch only inside the methods that need it.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from sketchshape.api.options import Style
from sketchshape.sketches.normal import CANVAS
from sketchshape.system.sections import Section

if TYPE_CHECKING:
    from torch import Tensor, nn

GRID_SIDE = 4
GRID_ROWS = 1 + GRID_SIDE**2  # of a descriptor that has one row for the whole picture, and one for each cell


class Backbone(Section):
    """A `backbone` section of a model's config, and the way to the network that it stands for.

    The network takes grey pictures (N, side, side) from 0 to 1, and gives descriptors (N, rows, width).
    """

    reads_words: ClassVar[bool] = False  # it has a text tower, whose embeddings lie among its pictures'
    bears_half_precision: ClassVar[bool] = True

    kind: str
    size: int  # the side of sketches and line views

    @property
    @abstractmethod
    def descriptor_shape(self) -> tuple[int, int]:
        """Rows and width. The first row describes the whole picture."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """For a model's card."""

    @property
    def has_patches(self) -> bool:
        """Whether its network has `patches`, from pictures to unit vectors (N, side, side, E).

        For training it then also has `with_patches`, which gives descriptors and those in one pass.
        """
        return False

    def side(self, style: Style) -> int:
        """Of the pictures that it is given. A photo counts as shaded."""
        return self.size


class IncludedBackbone(Backbone):
    """One whose weights are in the model folder, and are learned with it."""

    has_gradients: ClassVar[bool] = True

    @abstractmethod
    def build(self) -> "nn.Module":
        """The network, with any weights."""

    def initialise(self, network: Any) -> None:
        """Give a built network the weights that training starts from, if there are better than random ones."""

    def quantise(self, network: Any) -> None:
        """Change a built network so that its export runs in eight bits, if it can."""


class EdgeBackbone(IncludedBackbone):
    """One that sees only lines. It is shown a photo's edge map, so its models take photos as entries."""

    size: Literal[64, 128, 256] = 128
    edge_smoothing: float = Field(default=1.5, gt=0, le=8)  # the σ, in pixels, at which a photo's edges are found

    def side(self, style: Style) -> int:
        return CANVAS if style == "shaded" else self.size

    def edge_map(self, stroke_width: int) -> "nn.Module":
        from sketchshape.sketches.edges import EdgeMap

        return EdgeMap(self.size, self.edge_smoothing, stroke_width)

    def fit(self, network: Any, drawings: "Tensor", seed: int) -> None:
        """Fit whatever in a built network gradients cannot, to some drawings (N, size, size)."""
