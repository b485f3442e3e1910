"""What a model folder's `config.json` holds."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from sketchshape.api.options import COLOUR, KIND, LOOK, Style
from sketchshape.models.backbones.interface import Backbone, EdgeBackbone
from sketchshape.models.backbones.registry import AnyBackbone
from sketchshape.models.heads.config import AlignedConfig, PerceptronConfig, RewhiteningConfig, WhiteningConfig
from sketchshape.models.search_config import GoodMatchConfig, SearchConfig
from sketchshape.models.views import ALL_ROUND, SHADED_VIEWS, Poses, View, poses_of, ring
from sketchshape.rendering.appearance import Appearance
from sketchshape.sketches.normal import Picture, shrink, with_stroke_width
from sketchshape.system.sections import Section

MODEL_FORMAT = 3
MAX_FEATURES = 24_000  # in half precision and base64, they fill one Milvus field
# For a model with a vocabulary that was not calibrated itself, such as the first release's default.
GOOD_BY_WORDS = GoodMatchConfig(kind=0.65, words=0.4, shape=0.6)
ChannelName = Annotated[str, Field(pattern="^[a-z]{1,16}$")]


class ViewerConfig(Section):
    """The Dynamic Viewer. The defaults are the paper's sizes."""

    cameras: int = Field(default=12, gt=0, le=64)  # N_v
    layers: tuple[PositiveInt, ...] = Field(default=(1024, 512, 512), min_length=1)  # of m_φ; N_h is their number
    head_sizes: tuple[PositiveInt, ...] = (512, 256)  # of each MLP that writes a layer
    rank: PositiveInt | None = None  # of what a sketch adds to each weight matrix; None writes all of it
    anchored: bool = False  # predict offsets from the fixed views that match best
    chooses: bool = False  # among 24 cameras all round, in place of regressing angles
    predictor_size: PositiveInt = 256
    points: PositiveInt = 1024
    neighbours: PositiveInt = 20
    edge_sizes: tuple[PositiveInt, ...] = (64, 64, 128, 256)
    surface_size: int = Field(default=512, gt=0, multiple_of=2)


class LookViewerConfig(Section):
    """The Dynamic Viewer of a look backbone. It predicts how far each camera is from a fixed view that matches."""

    cameras: int = Field(default=2, gt=0, le=8)
    layers: tuple[PositiveInt, ...] = Field(default=(64, 64), min_length=1)
    head_size: PositiveInt = 64
    rank: PositiveInt = 8


class LookConfig(Section):
    """A second backbone, with heads of its own. It sees the line views, and gives the view-specific vectors.

    The first backbone then sees only the shaded views, and gives the semantic vector. Both see a sketch or a photo.
    """

    backbone: AnyBackbone
    heads: WhiteningConfig = WhiteningConfig()
    whitening: RewhiteningConfig | None = None
    viewer: LookViewerConfig | None = None


class StudentConfig(Section):
    """A quicker stand-in for the first backbone, for sketches alone. It has learned what that makes of them."""

    size: int = Field(default=96, gt=0, le=1024, multiple_of=16)
    rank: int = Field(default=16, gt=0, le=256)
    drawings: NonNegativeInt = 0  # that it has learned from


class ReaderConfig(Section):
    """The reader of pages, which finds a part's views among dimensions, notes and frames."""

    size: int = Field(default=256, gt=0, le=1024, multiple_of=32)  # of the whole page, and then of each view
    widths: tuple[PositiveInt, ...] = Field(default=(16, 32, 64, 96, 128), min_length=2, max_length=5)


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
    student: StudentConfig | None = None
    reader: ReaderConfig | None = None
    more_channels: dict[ChannelName, dict[str, Any]] = Field(default={})  # beside kind and look, with settings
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
            if self.viewer:
                raise ValueError("beside a look backbone, the viewer belongs under look")
            if self.look.viewer and self.look.viewer.cameras > lines:
                raise ValueError(f"the viewer has at most one camera for each of the {lines} line views")
        if self.more_channels.keys() & {KIND, LOOK}:
            raise ValueError("every model has the channels kind and look, so more_channels must not name them")
        if COLOUR in self.more_channels and not self.backbone.reads_words:
            raise ValueError(f"the colour channel needs a backbone that reads words, unlike {self.backbone.kind}")
        if self.student and not (self.look and self.has_vocabulary):
            raise ValueError("a student gives only a sketch's kind, so it needs a vocabulary and a look backbone")
        if self.viewer and self.heads.kind == "whitening":
            raise ValueError("a viewer needs trained heads")
        if self.viewer and self.viewer.anchored and self.viewer.cameras > lines:
            raise ValueError(f"an anchored viewer has at most one camera for each of the {lines} line views")
        if self.viewer and self.viewer.chooses and (self.viewer.anchored or self.viewer.cameras > len(ALL_ROUND)):
            raise ValueError(f"a viewer that chooses is not anchored, and has at most {len(ALL_ROUND)} cameras")
        view_heads = self.look.heads if self.look else self.heads
        if self.heads.semantic_size + lines * view_heads.view_size + self.surface_size > MAX_FEATURES:
            raise ValueError(f"a shape's features would be more than {MAX_FEATURES:,} numbers")
        return self

    @property
    def backbones(self) -> list[Backbone]:
        return [self.backbone, self.look.backbone] if self.look else [self.backbone]

    @property
    def channels(self) -> tuple[str, ...]:
        return KIND, LOOK, *self.more_channels

    def network_of(self, channel: str) -> str:
        """The channel whose backbone and heads it runs. Without a look section, kind's give the look too."""
        return LOOK if channel == LOOK and self.look else KIND

    def styles(self, channel: str) -> list[Style]:
        """Of the fixed views that those see."""
        seen: list[Style] = ["lines" if channel == LOOK else "shaded"] if self.look else ["lines", "shaded"]
        return [style for style in seen if len(self.angles(style))]

    def of_channel(self, channel: str) -> "ModelConfig":
        """That backbone and its heads, as a model of their own."""
        if not (self.look and channel == LOOK):
            return self
        lines = tuple(view for view in self.views if view.style == "lines")
        without = dict.fromkeys(["look", "viewer", "student", "reader"])
        return self.model_copy(update=dict(self.look) | {"views": lines, "more_channels": {}} | without)

    @property
    def poses(self) -> Poses:
        return poses_of(self.views)

    @property
    def has_viewer(self) -> bool:
        return bool(self.look.viewer if self.look else self.viewer)

    @property
    def has_patches(self) -> bool:
        return (self.look or self).backbone.has_patches

    @property
    def good_match(self) -> GoodMatchConfig | None:
        """None if nothing says what this model's scores are worth."""
        return (self.search.good or GOOD_BY_WORDS) if self.has_vocabulary and not self.whitening else None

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
        own = self.look or self
        return min(own.heads.view_size, own.whitening.length if own.whitening else MAX_FEATURES)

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

    def cuts(self, style: Style) -> NDArray[np.bool_]:
        """Which of the fixed views in a style are sections."""
        return np.array([view.cut for view in self.views if view.style == style], bool)

    def angles(self, style: Style) -> NDArray[np.float32]:
        """Azimuth, elevation and roll (views, 3) of the fixed views in a style."""
        angles = [(view.azimuth, view.elevation, view.roll) for view in self.views if view.style == style]
        return np.array(angles, np.float32).reshape(-1, 3)
