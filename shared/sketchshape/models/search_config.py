"""The `search` section of a model's config: how a shortlist is ranked. Changing it needs no new features."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sketchshape.system.sections import Section


class RefinementConfig(Section):
    """What `refined` mode does with views from predicted cameras."""

    count: PositiveInt = 8  # the hits that are rendered again
    view_weight: NonNegativeFloat = 0.05  # of their likeness in view, when matching by category
    semantic_weight: float = Field(default=0, ge=0, le=1)  # how far their pooled semantics replace the indexed ones
    patch_share: float = Field(default=0.5, ge=0, le=1)  # of a score by look, if the model has patches


class DiffusionConfig(Section):
    neighbours: PositiveInt = 12
    seeds: PositiveInt = 8
    alpha: float = Field(default=0.8, ge=0, lt=1)
    power: PositiveFloat = 3
    damping: NonNegativeFloat = 0.05
    share: float = Field(default=0.95, ge=0, le=1)  # of the score; the rest is the plain similarity


class BlendConfig(Section):
    """How `best` weighs look against kind. Look's share is a logistic function: see `scoring.look_share`."""

    shortlist: int = Field(default=200, gt=0, le=2000)  # of those found by kind, how many are also judged by look
    bias: float = 0
    look_gain: float = 0
    kind_gain: float = 0
    agreement_gain: float = 0
    query_gains: tuple[float, ...] = ()  # of the first numbers of the query's semantic vector
    shape_share: float = Field(default=0.3, ge=0, le=1)  # look's share when the query is a shape
    page_share: float = Field(default=0.9, ge=0, le=1)  # and when it is the views of a page


class GoodMatchConfig(Section):
    """A hit is a good match if it reaches any of these, in cosines."""

    kind: float  # to a sketch or a photo, over the vocabulary
    look_share: float = Field(default=0, ge=0, le=1)  # of what must reach `kind`
    look: float | None = None  # alone
    lead: float | None = None  # by look, over the runners-up
    least_look: float = 0  # for a lead to count
    words: float  # to words alone
    shape: float  # to a shape, in kind and look together


class ColourConfig(Section):
    """What each cosine of the colour channel adds to a score."""

    words: NonNegativeFloat = 24  # between words and the painted view, whose cosines differ by only hundredths
    named: NonNegativeFloat = 1  # between the colours that words name and the palette
    words_beside: NonNegativeFloat = 2  # those two where words go with a drawing, a photo or a shape
    named_beside: NonNegativeFloat = 0.2
    picture: NonNegativeFloat = 0.3  # between an example's painted view, or a photo, and the painted view
    palette: NonNegativeFloat = 0.15  # and between their palettes
    good: float = 0.09  # the first of these cosines, from which a hit is a good match for words alone


class SearchConfig(Section):
    shortlist: int = Field(default=200, gt=0, le=2000)
    shortlist_by_view: int = Field(default=0, ge=0, le=200)  # more, found by their best line view alone
    expansion_neighbours: NonNegativeInt = 0
    expansion_alpha: NonNegativeFloat = 3
    diffusion: DiffusionConfig | None = DiffusionConfig()
    instance_pooling: Literal["best", "max"] = "best"  # the best view, or the paper's element-wise maximum
    standing_bonus: NonNegativeFloat = 0  # for views that show a shape the right way up, as things are mostly drawn
    section_bonus: NonNegativeFloat = 0  # for sections if the drawing is one, and for other views if it is not
    blend: BlendConfig = BlendConfig()
    colour: ColourConfig = ColourConfig()
    good: GoodMatchConfig | None = None
    refinement: RefinementConfig = RefinementConfig()
