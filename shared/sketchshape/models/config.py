"""What a model folder's `config.json` holds."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from sketchshape.options import Style
from sketchshape.sketches.normal import CANVAS

MODEL_FORMAT = 1
MAX_FEATURES = 24_000  # in half precision and base64, they fill one Milvus field
GRID_SIDE = 4  # a descriptor's rows are one for the whole picture, and then one for each cell of a grid
SHORTEST = 128
BACKBONES_OF = {
    "whitening": ("siglip", "edgemac", "bow"),
    "aligned": ("siglip",),
    "perceptron": ("siglip", "inception"),
}

PoolingKind = Literal["mac", "spoc", "gem", "rmac", "crow"]
WhiteningMethod = Literal["pca", "learned"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class View(Section):
    azimuth: float
    elevation: float = Field(gt=-90, lt=90)
    style: Style


class SiglipConfig(Section):
    """A frozen backbone, whose weights stay on the model hub."""

    kind: Literal["siglip"] = "siglip"
    repository: str = "google/siglip-base-patch16-224"
    revision: str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    sha256: str = Field(
        default="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8", pattern="^[0-9a-f]{64}$"
    )
    licence: str = "Apache-2.0"
    size: int = Field(default=128, gt=0, le=1024, multiple_of=64)  # of sketches and line views
    shaded_size: int = Field(default=192, gt=0, le=1024, multiple_of=64)

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return 1 + GRID_SIDE**2, 768

    def side(self, style: Style) -> int:
        return self.shaded_size if style == "shaded" else self.size


class InceptionConfig(Section):
    """A backbone that is trained with the heads, and whose weights are in the model folder."""

    kind: Literal["inception"] = "inception"
    size: int = Field(default=224, gt=0, le=1024, multiple_of=32)
    thinning: Literal[1, 2, 4, 8] = 1  # divides every layer's channels

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return 1, 1024 // self.thinning

    def side(self, style: Style) -> int:
        return self.size


class EdgeBackbone(Section):
    """A backbone for drawings, whose weights are in the model folder. It sees a photo's edge map."""

    size: Literal[64, 128, 256] = 128

    def side(self, style: Style) -> int:
        return CANVAS if style == "shaded" else self.size


class EdgeMacConfig(EdgeBackbone):
    kind: Literal["edgemac"] = "edgemac"
    pooling: PoolingKind = "mac"
    cell_share: float = Field(default=0.25, gt=0, le=1)  # of the side that a grid cell spans; cells may overlap
    scales: tuple[Annotated[float, Field(ge=0.5, le=2)], ...] = Field(default=(1,), min_length=1, max_length=5)
    mirror: bool = False  # descriptors are averaged over the scales and, with this, the mirror image

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return 1 + GRID_SIDE**2, 256


class Vocabulary(Section):
    """What one vocabulary's words are made from. Each has its own k-means seed."""

    region: float = Field(gt=0.1, le=1)  # the measurement region's side, as a share of the picture's
    power: float = Field(gt=0, le=1)  # to which each element of a local descriptor is raised


class BowConfig(EdgeBackbone):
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
        return 1 + GRID_SIDE**2, len(self.vocabularies) * self.words


class WhiteningConfig(Section):
    """Heads with no training: each modality centred, then PCA whitening."""

    kind: Literal["whitening"] = "whitening"
    semantic_size: int = Field(default=256, gt=0, le=768)
    cell_size: int = Field(default=32, gt=0, le=768)  # of each grid cell's part of a view-specific embedding
    shaded_weight: PositiveFloat = 3  # of a shaded view against a line view, when a shape's views are pooled

    @property
    def view_size(self) -> int:
        return 16 * self.cell_size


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
        return 16 * self.cell_size

    @property
    def semantic_size(self) -> int:
        return min(self.semantic_axes, self.view_size) + len(self.words)


class PerceptronConfig(Section):
    """The paper's heads: one MLP from a descriptor to the three latent vectors."""

    kind: Literal["perceptron"] = "perceptron"
    semantic_size: PositiveInt = 256
    hidden_size: PositiveInt = 512

    @property
    def view_size(self) -> int:
        return self.semantic_size


class RewhiteningConfig(Section):
    """A last projection of what the heads give, which `sketchshape whiten` fits to a user's data."""

    method: WhiteningMethod
    length: int = Field(ge=SHORTEST)  # of the semantic and view-specific vectors, where the heads' are longer


class ViewerConfig(Section):
    """The Dynamic Viewer. The defaults are the paper's sizes."""

    cameras: int = Field(default=12, gt=0, le=64)  # N_v
    layers: tuple[PositiveInt, ...] = Field(default=(1024, 512, 512), min_length=1)  # of m_φ; N_h is their number
    head_sizes: tuple[PositiveInt, ...] = (512, 256)  # of each MLP that writes a layer
    rank: PositiveInt | None = None  # of what a sketch adds to each weight matrix; None writes all of it
    anchored: bool = False  # predict offsets from the fixed views that match best
    predictor_size: PositiveInt = 256
    points: PositiveInt = 1024
    neighbours: PositiveInt = 20
    edge_sizes: tuple[PositiveInt, ...] = (64, 64, 128, 256)
    surface_size: int = Field(default=512, gt=0, multiple_of=2)


class RefinementConfig(Section):
    """What `refined` mode does with views from predicted cameras."""

    count: PositiveInt = 8  # the hits that are rendered again
    view_weight: NonNegativeFloat = 0.05  # of their likeness in view, when matching by category
    semantic_weight: float = Field(default=0, ge=0, le=1)  # how far their pooled semantics replace the indexed ones


class DiffusionConfig(Section):
    neighbours: PositiveInt = 12
    seeds: PositiveInt = 8
    alpha: float = Field(default=0.8, ge=0, lt=1)
    power: PositiveFloat = 3
    damping: NonNegativeFloat = 0.05
    share: float = Field(default=0.95, ge=0, le=1)  # of the score; the rest is the plain similarity


class SearchConfig(Section):
    """How a shortlist is ranked. Changing it needs no new features."""

    shortlist: int = Field(default=200, gt=0, le=2000)
    expansion_neighbours: NonNegativeInt = 0
    expansion_alpha: NonNegativeFloat = 3
    diffusion: DiffusionConfig | None = DiffusionConfig()
    instance_pooling: Literal["best", "max"] = "best"  # the best view, or the paper's element-wise maximum
    refinement: RefinementConfig = RefinementConfig()


def ring(count: int) -> tuple[View, ...]:
    """Line views all round: nearly level along the axes, as plans are drawn, and from above between them."""
    azimuths = [360 * step / count for step in range(count)]
    return tuple(View(azimuth=a, elevation=22 if a % 90 else 5, style="lines") for a in azimuths)


SHADED_VIEWS = tuple(
    View(azimuth=a, elevation=e, style="shaded") for a, e in ((45, 30), (135, 15), (225, 30), (315, 15))
)


class ModelConfig(Section):
    format: int = MODEL_FORMAT
    name: str
    licence: str
    sources: tuple[str, ...] = ()  # what the weights learned from
    backbone: SiglipConfig | InceptionConfig | EdgeMacConfig | BowConfig = Field(
        default=SiglipConfig(), discriminator="kind"
    )
    views: tuple[View, ...] = ring(12) + SHADED_VIEWS
    heads: WhiteningConfig | AlignedConfig | PerceptronConfig = Field(discriminator="kind")
    whitening: RewhiteningConfig | None = None
    viewer: ViewerConfig | None = None
    search: SearchConfig = SearchConfig()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        lines = len(self.angles("lines"))
        if not lines:
            raise ValueError("a hit's camera comes from a line view, so there must be one")
        if self.backbone.kind not in (backbones := BACKBONES_OF[self.heads.kind]):
            raise ValueError(f"{self.heads.kind} heads need the {' or '.join(backbones)} backbone")
        width = self.backbone.descriptor_shape[1]
        if self.heads.kind == "whitening" and max(self.heads.semantic_size, self.heads.cell_size) > width:
            raise ValueError(f"whitening cannot make the backbone's {width} numbers into more")
        if self.takes_photos and len(self.angles("shaded")):
            raise ValueError(f"the {self.backbone.kind} backbone sees lines, so its views must all be line views")
        if self.viewer and self.heads.kind == "whitening":
            raise ValueError("a viewer needs trained heads")
        if self.viewer and self.viewer.anchored and self.viewer.cameras > lines:
            raise ValueError(f"an anchored viewer has at most one camera for each of the {lines} line views")
        if self.heads.semantic_size + lines * self.heads.view_size + self.surface_size > MAX_FEATURES:
            raise ValueError(f"a shape's features would be more than {MAX_FEATURES:,} numbers")
        return self

    @property
    def reads_words(self) -> bool:
        """Whether its semantic vectors lie where SigLIP puts text."""
        return self.backbone.kind == "siglip" and self.heads.kind in ("whitening", "aligned")

    @property
    def takes_photos(self) -> bool:
        """Whether `add` makes entries of pictures. To other models, those beside meshes are only their textures."""
        return isinstance(self.backbone, EdgeBackbone)

    @property
    def semantic_size(self) -> int:
        return min(self.heads.semantic_size, self.whitening.length if self.whitening else MAX_FEATURES)

    @property
    def view_size(self) -> int:
        return min(self.heads.view_size, self.whitening.length if self.whitening else MAX_FEATURES)

    @property
    def surface_size(self) -> int:
        return self.viewer.surface_size if self.viewer else 0

    def angles(self, style: Style) -> NDArray[np.float32]:
        """Azimuth and elevation (views, 2) of the fixed views in a style."""
        angles = [(view.azimuth, view.elevation) for view in self.views if view.style == style]
        return np.array(angles, np.float32).reshape(-1, 2)
