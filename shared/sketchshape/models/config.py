"""What a model folder's `config.json` holds."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from sketchshape.models.backbones.interface import Backbone, EdgeBackbone
from sketchshape.models.backbones.registry import AnyBackbone
from sketchshape.models.heads.config import AlignedConfig, PerceptronConfig, RewhiteningConfig, WhiteningConfig
from sketchshape.options import Style
from sketchshape.rendering.appearance import Appearance
from sketchshape.sections import Section
from sketchshape.sketches.normal import Picture, shrink, with_stroke_width

MODEL_FORMAT = 2
MAX_FEATURES = 24_000  # in half precision and base64, they fill one Milvus field


class View(Section):
    azimuth: float
    elevation: float = Field(gt=-90, lt=90)
    style: Style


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
    shortlist_by_view: int = Field(default=0, ge=0, le=200)  # more for an instance search, found by best line view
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


class LookConfig(Section):
    """A second backbone, with heads of its own. It sees the line views, and gives the view-specific vectors.

    The first backbone then sees only the shaded views, and gives the semantic vector. Both see a sketch or a photo.
    """

    backbone: AnyBackbone
    heads: WhiteningConfig = WhiteningConfig()


class ModelConfig(Section):
    """A setting that a file lacks takes its default. Stored features were made with those, so none may change."""

    format: int = MODEL_FORMAT
    name: str
    licence: str
    sources: tuple[str, ...] = ()  # what the weights learned from
    backbone: AnyBackbone = Field(default={"kind": "siglip"}, validate_default=True)
    views: tuple[View, ...] = ring(12) + SHADED_VIEWS
    rendering: Appearance = Appearance()
    heads: WhiteningConfig | AlignedConfig | PerceptronConfig = Field(discriminator="kind")
    look: LookConfig | None = None
    whitening: RewhiteningConfig | None = None
    viewer: ViewerConfig | None = None
    search: SearchConfig = SearchConfig()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        lines, shaded = len(self.angles("lines")), len(self.angles("shaded"))
        if not lines:
            raise ValueError("a hit's camera comes from a line view, so there must be one")
        self.heads.check(self.backbone)
        if self.takes_photos and shaded:
            raise ValueError(f"the {self.backbone.kind} backbone sees lines, so its views must all be line views")
        if self.look:
            self.look.heads.check(self.look.backbone)
            if not shaded:
                raise ValueError("beside a look backbone the first sees only shaded views, so there must be one")
            if self.viewer or self.whitening:
                raise ValueError("a model with a look backbone can have neither a viewer nor a last whitening")
        if self.viewer and self.heads.kind == "whitening":
            raise ValueError("a viewer needs trained heads")
        if self.viewer and self.viewer.anchored and self.viewer.cameras > lines:
            raise ValueError(f"an anchored viewer has at most one camera for each of the {lines} line views")
        view_heads = self.look.heads if self.look else self.heads
        if self.heads.semantic_size + lines * view_heads.view_size + self.surface_size > MAX_FEATURES:
            raise ValueError(f"a shape's features would be more than {MAX_FEATURES:,} numbers")
        return self

    @property
    def backbones(self) -> list[Backbone]:
        return [self.backbone, self.look.backbone] if self.look else [self.backbone]

    @property
    def look_model(self) -> "ModelConfig | None":
        """The second backbone and its heads, as a model of their own."""
        if not self.look:
            return None
        lines = tuple(view for view in self.views if view.style == "lines")
        return self.model_copy(update=dict(self.look) | {"views": lines, "look": None})

    @property
    def reads_words(self) -> bool:
        """Whether its semantic vectors lie where the backbone puts text."""
        return self.backbone.reads_words and self.heads.kind in ("whitening", "aligned")

    @property
    def has_vocabulary(self) -> bool:
        return self.heads.kind == "aligned"

    @property
    def takes_photos(self) -> bool:
        """Whether `add` makes entries of pictures. To other models, those beside meshes are only their textures."""
        return isinstance(self.backbone, EdgeBackbone)

    @property
    def semantic_size(self) -> int:
        return min(self.heads.semantic_size, self.whitening.length if self.whitening else MAX_FEATURES)

    @property
    def view_size(self) -> int:
        if self.look:
            return self.look.heads.view_size
        return min(self.heads.view_size, self.whitening.length if self.whitening else MAX_FEATURES)

    @property
    def surface_size(self) -> int:
        return self.viewer.surface_size if self.viewer else 0

    def side(self, style: Style) -> int:
        """In pixels, of a shape's views."""
        sees_it = self.look.backbone if self.look and style == "lines" else self.backbone
        return sees_it.side(style)

    def as_input(self, sketch: Picture) -> Picture:
        """A sketch in normal form, as the first backbone is given it."""
        return shrink(with_stroke_width(sketch, self.rendering.stroke_width), self.backbone.size)

    def angles(self, style: Style) -> NDArray[np.float32]:
        """Azimuth and elevation (views, 2) of the fixed views in a style."""
        angles = [(view.azimuth, view.elevation) for view in self.views if view.style == style]
        return np.array(angles, np.float32).reshape(-1, 2)
