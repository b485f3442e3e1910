"""The `heads` and `whitening` sections of a model's config. Each kind of heads says what it needs of a backbone."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sketchshape.models.backbones.interface import GRID_ROWS, GRID_SIDE, Backbone, EdgeBackbone
from sketchshape.system.sections import Section

SHORTEST = 128

WhiteningMethod = Literal["pca", "learned"]


class WhiteningConfig(Section):
    """Heads with no training: each modality centred, then PCA whitening."""

    kind: Literal["whitening"] = "whitening"
    semantic_size: int = Field(default=256, gt=0, le=768)
    cell_size: int = Field(default=32, gt=0, le=768)  # of each grid cell's part of a view-specific embedding
    shaded_weight: PositiveFloat = 3  # of a shaded view against a line view, when a shape's views are pooled

    @property
    def view_size(self) -> int:
        return GRID_SIDE**2 * self.cell_size

    def check(self, backbone: Backbone) -> None:
        rows, width = backbone.descriptor_shape
        if rows != GRID_ROWS:
            raise ValueError(f"whitening heads need a backbone with a grid, which {backbone.kind} lacks")
        if max(self.semantic_size, self.cell_size) > width:
            raise ValueError(f"whitening cannot make the backbone's {width} numbers into more")


class AlignedConfig(Section):
    """Trained heads that bring sketches to where SigLIP puts object names, and so its renders."""

    kind: Literal["aligned"] = "aligned"
    cell_size: int = Field(default=32, gt=0, le=48)
    semantic_axes: PositiveInt = 256  # the leading axes of the semantic latent that are indexed
    hidden_size: PositiveInt = 1024
    shaded_weight: PositiveFloat = 3
    concept_share: float = Field(default=0.8, ge=0, le=1)  # of a similarity; the rest is the semantic latent's
    shape_sharpness: PositiveFloat = 80  # these four multiply cosines to words before a softmax
    sketch_sharpness: PositiveFloat = 45
    text_sharpness: PositiveFloat = 20
    expert_sharpness: PositiveFloat = 25
    expert_trust: float = Field(default=0.6, ge=0, le=1)  # the expert's greatest share of a sketch's concepts
    expert_caution: NonNegativeFloat = 2  # the power of its confidence that scales that share
    novelty_bonus: float = 3.5  # added to the logits of words that had no training sketches
    words: tuple[str, ...] = Field(default=(), max_length=8192)

    @property
    def view_size(self) -> int:
        return GRID_SIDE**2 * self.cell_size

    @property
    def semantic_size(self) -> int:
        return min(self.semantic_axes, self.view_size) + len(self.words)

    def check(self, backbone: Backbone) -> None:
        if not backbone.reads_words or backbone.descriptor_shape[0] != GRID_ROWS:
            raise ValueError(f"aligned heads need a backbone with a text tower and a grid, unlike {backbone.kind}")


class PerceptronConfig(Section):
    """The paper's heads: one MLP from a descriptor to the three latent vectors."""

    kind: Literal["perceptron"] = "perceptron"
    semantic_size: PositiveInt = 256
    hidden_size: PositiveInt = 512

    @property
    def view_size(self) -> int:
        return self.semantic_size

    def check(self, backbone: Backbone) -> None:
        if isinstance(backbone, EdgeBackbone):
            raise ValueError(f"the {backbone.kind} backbone sees edges, and so needs whitening heads")


class RewhiteningConfig(Section):
    """A last projection of what the heads give, which `sketchshape whiten` fits to a user's data."""

    method: WhiteningMethod
    length: int = Field(ge=SHORTEST)  # of the semantic and view-specific vectors, where the heads' are longer
