"""The presets, and every setting of a training run."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sketchshape.api.errors import InputError
from sketchshape.models.backbones.bow import BowConfig
from sketchshape.models.backbones.edgemac import EdgeMacConfig
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.backbones.inception import InceptionConfig
from sketchshape.models.backbones.interface import Backbone, EdgeBackbone
from sketchshape.models.backbones.resnet import ResnetConfig
from sketchshape.models.config import ModelConfig, ReaderConfig, ViewerConfig
from sketchshape.models.heads.config import AlignedConfig, PerceptronConfig, WhiteningConfig, WhiteningMethod
from sketchshape.models.search_config import RefinementConfig, SearchConfig
from sketchshape.models.views import SECTIONS, every_side, ring
from sketchshape.system.sections import Section
from sketchshape_training.overrides import override


class Losses(Section):
    """Weights. The defaults are those of the paper's equation 11, where a term has one."""

    reconstruction: NonNegativeFloat = 1
    kl: NonNegativeFloat = 0.001
    triplet: NonNegativeFloat = 1
    view: NonNegativeFloat = 0.01
    pixel: NonNegativeFloat = 0  # the paper's ablation of the view loss
    spread: NonNegativeFloat = 0.1  # keeps cameras apart
    word: NonNegativeFloat = 0  # labelled sketches and shapes towards their words
    adapter: NonNegativeFloat = 0  # keeps the sketch adapter near the identity
    anchor: NonNegativeFloat = 0.1  # in its place, keeps trained adapters and their expert near where they start
    instance: NonNegativeFloat = 0  # a drawing towards the best view of its own shape
    camera: NonNegativeFloat = 0  # predicted cameras towards those that drawings were made from
    choice: NonNegativeFloat = 1  # chosen cameras towards those that a search found
    semantic_margin: NonNegativeFloat = 0.5  # the paper gives no margins
    fused_margin: NonNegativeFloat = 0.3


class Siamese(Section):
    """Training an edge backbone on tuples, in place of the paper's losses."""

    tuples: PositiveInt = 12  # in each worker's batch
    negatives: PositiveInt = 2  # in each tuple
    margin: PositiveFloat = 0.9
    shared_surface: float = Field(default=0.92, ge=0, le=1)  # the least that a positive shares with its query
    photo_share: float = Field(default=0.7, ge=0, le=1)  # of tuples whose views are imitation photos
    pool: int = Field(default=1000, ge=2)  # views among which negatives are found
    epoch_steps: PositiveInt = 100  # after which the pool is drawn and described again


class Outline(Section):
    """Training an edge backbone on freehand imitations against line views, in place of the paper's losses."""

    sets: PositiveInt = 4  # of shapes that look alike, in each worker's batch
    set_size: int = Field(default=16, ge=2)
    parts: NonNegativeInt = 12_000  # generated, beside the meshes that are given
    part_share: float = Field(default=0.6, ge=0, le=1)  # of the sets that start from one
    roughness: tuple[NonNegativeFloat, NonNegativeFloat] = (0.3, 1.3)  # of the drawings, least and most
    unfinished: float = Field(default=0.22, ge=0, le=1)  # the share of drawings of which only a part is drawn
    # The share of the first weights in the last. Long training fits the imitations' own hand, and this undoes that.
    kept: float = Field(default=0, ge=0, lt=1)
    held_out: float = Field(default=0.2, ge=0, lt=1)  # of the entries that have pairs, when a model is tuned
    temperature: PositiveFloat = 0.06
    patch_temperature: PositiveFloat = 0.03
    # How the names of untrained weights begin. Leaving out the first stage saves a quarter of a step.
    frozen: tuple[str, ...] = ("backbone.filter", "backbone.stem", "backbone.blocks.0", "backbone.blocks.1")


class Pages(Section):
    """Training the page reader on composed pages, in place of the paper's losses."""

    squares: int = Field(default=12, ge=2)  # of whole pages and of single views, in each worker's batch
    parts: PositiveInt = 100_000  # generated, beside the meshes that are given
    part_share: float = Field(default=0.8, ge=0, le=1)  # of the pages that show one
    sketch_share: float = Field(default=0.17, ge=0, le=0.9)  # of the pages that are a plain sketch or a doodle


class Viewing(Section):
    """Where the cameras of rendered steps stand. The defaults are the paper's: wherever the viewer says."""

    jitter: NonNegativeFloat = 0  # degrees, added to every camera
    random_steps: NonNegativeInt = 0  # the first steps take random views
    from_fixed: bool = False  # a regressing viewer's offsets from the fixed cameras start at zero
    searches: tuple[NonNegativeInt, ...] = ()  # steps at which a choosing viewer's targets are found anew
    led_steps: NonNegativeInt = 0  # until which those targets are rendered, and not the viewer's own choices


class Schedule(Section):
    """How any network's steps are taken."""

    seed: NonNegativeInt = 0
    cached_steps: NonNegativeInt = 0  # on what was made beforehand, such as a frozen backbone's descriptors
    rendered_steps: NonNegativeInt = 0  # then through the renderer or the backbone
    learning_rate: PositiveFloat = 1e-4
    muon: bool = False  # in Adam's place, for matrices and convolutions
    annealed: bool = False
    weight_decay: NonNegativeFloat = 0
    checkpoint_every: PositiveInt = 500
    failures: NonNegativeInt = 3  # lost workers that a run outlives

    @property
    def steps(self) -> int:
        return self.cached_steps + self.rendered_steps


class Recipe(Schedule):
    model: ModelConfig
    losses: Losses = Losses()
    viewing: Viewing = Viewing()
    siamese: Siamese | None = None
    outline: Outline | None = None
    pages: Pages | None = None
    uses: PositiveInt = 1  # of each batch that `outline` or `pages` makes
    loaders: NonNegativeInt = 0  # processes of each worker that make those batches, for a GPU's sake
    first_log_variance: float = 0  # of perceptron heads. At 0, z_vs's noise drowns z_sem for the first steps.
    classes: int = Field(default=4, ge=2)  # N_c, in each worker's batch
    rendered_classes: int = Field(default=4, ge=2)
    alike: PositiveInt = 1  # classes are drawn in sets of this many that look alike; needs a frozen backbone
    pairs: PositiveInt = 2  # N_m
    support: NonNegativeInt = 1  # p; with 0, the viewer sees the query itself
    word_batch: PositiveInt = 512
    drawings: NonNegativeInt = 8  # imitation sketches of each unlabelled shape
    sketch_fraction: float = Field(default=1, gt=0, le=1)  # of each class's sketches
    vocabulary: PositiveInt = 768  # labels are topped up to this many words from a list
    whitening: WhiteningMethod = "pca"  # of an edge backbone's heads
    whitening_power: NonNegativeFloat = 0.25
    decoded_size: Literal[16, 32, 64, 128, 224] = 224
    decoder_width: int = Field(default=512, ge=32)


_model = partial(ModelConfig, licence="not stated")
_small = partial(Recipe, decoded_size=16)  # only paper-full decodes pictures at the paper's size


def _paper_model(backbone: Backbone, viewer: ViewerConfig, rendered_again: int) -> ModelConfig:
    refinement = RefinementConfig(count=rendered_again, view_weight=0, semantic_weight=1)
    search = SearchConfig(diffusion=None, instance_pooling="max", refinement=refinement)
    return _model(
        name="paper", backbone=backbone, views=ring(12), heads=PerceptronConfig(), viewer=viewer, search=search
    )


_ANCHORED_VIEWER = ViewerConfig(
    cameras=2,
    layers=(128, 128, 128),
    head_sizes=(128,),
    rank=8,
    anchored=True,
    points=192,
    neighbours=8,
    edge_sizes=(32, 32),
    surface_size=64,
)
_SMALL_VIEWER = ViewerConfig(
    cameras=3,
    layers=(32, 32, 32),
    head_sizes=(64,),
    predictor_size=64,
    points=128,
    neighbours=8,
    edge_sizes=(16, 16),
    surface_size=32,
)
_outline = partial(
    _model,
    backbone=EdgeMacConfig(cell_share=0.375, context_layers=3, patch_size=64),
    views=every_side() + SECTIONS,
    heads=WhiteningConfig(cell_size=24),
)
_on_imitations = partial(
    _small,
    model=_outline(name="outline"),
    whitening="learned",
    muon=True,
    annealed=True,
    drawings=1,
    checkpoint_every=200,
)
PRESETS = {
    "untrained": _small(model=_model(name="untrained", heads=WhiteningConfig()), drawings=0),
    "default": _small(
        model=_model(
            name="default", heads=AlignedConfig(), viewer=_ANCHORED_VIEWER, search=SearchConfig(expansion_neighbours=5)
        ),
        losses=Losses(reconstruction=0.01, triplet=0.1, spread=0, word=1, adapter=0.01, instance=1, camera=1),
        cached_steps=800,
        rendered_steps=10,
        learning_rate=2e-3,
        annealed=True,
        weight_decay=0.05,
        classes=64,
        alike=16,
        pairs=2,
        support=0,
        decoder_width=64,
        checkpoint_every=200,
    ),
    "paper": _small(
        model=_paper_model(ResnetConfig(size=64), _SMALL_VIEWER, 24),
        rendered_steps=400,
        rendered_classes=7,
        pairs=4,
        # On the unit sphere the other terms drown the triplet losses at the paper's weight of 1.
        losses=Losses(triplet=100, spread=1, semantic_margin=1, fused_margin=0.6),
        learning_rate=1e-3,
        first_log_variance=-8,
        annealed=True,
        decoder_width=64,
    ),
    "paper-full": Recipe(model=_paper_model(InceptionConfig(), ViewerConfig(), 200), rendered_steps=100_000),
    "edgemac": _small(
        model=_model(
            name="edgemac", backbone=EdgeMacConfig(scales=(1, 1.5)), views=ring(12), heads=WhiteningConfig(cell_size=64)
        ),
        siamese=Siamese(),
        whitening="learned",
        rendered_steps=400,
        learning_rate=5e-5,
        annealed=True,
        drawings=4,
        checkpoint_every=100,
    ),
    "outline": _on_imitations(outline=Outline(), rendered_steps=2500, learning_rate=8e-4),
    "library": _on_imitations(
        outline=Outline(sets=8, set_size=8, parts=2000, part_share=0.25, kept=0.6),
        rendered_steps=400,
        learning_rate=3e-4,
    ),
    "reader": _on_imitations(
        model=_outline(name="reader", reader=ReaderConfig()),
        pages=Pages(),
        rendered_steps=6600,
        uses=3,
        learning_rate=5e-3,
        weight_decay=0.02,
    ),
    "bow": _small(model=_model(name="bow", backbone=BowConfig(), views=ring(12), heads=WhiteningConfig()), drawings=4),
}


def make_recipe(preset: str, settings: Iterable[str] = ()) -> Recipe:
    """A preset, changed by settings such as `losses.view=0` or `model.viewer.layers=[64]`."""
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset}; choose one of {', '.join(PRESETS)}")
    recipe = override(PRESETS[preset], settings, f"the {preset} preset; see --show")
    if recipe.support >= recipe.pairs:
        raise InputError("support must be less than pairs, so that each class has a query")
    backbone = recipe.model.backbone
    if recipe.cached_steps and not isinstance(backbone, FrozenBackbone):
        raise InputError("cached_steps needs a frozen backbone; use rendered_steps")
    method, *others = [name for name in ("siamese", "outline", "pages") if getattr(recipe, name)] or [""]
    if method and not (isinstance(backbone, EdgeBackbone) and backbone.has_gradients):
        raise InputError(f"{method} training is for a backbone that sees edges and has gradients, such as edgemac")
    if others:
        raise InputError(f"{method} and {others[0]} are two ways to train; set one of them to null")
    if bool(recipe.viewing.searches) != bool(recipe.model.viewer and recipe.model.viewer.chooses):
        raise InputError("viewing.searches teach a viewer that chooses, so set them with model.viewer.chooses")
    if recipe.viewing.searches and isinstance(backbone, FrozenBackbone):
        raise InputError("viewing.searches are for a backbone that is trained, as in the paper preset")
    if recipe.pages and not recipe.model.reader:
        raise InputError("pages train a reader, so the model needs one; use the reader preset")
    if recipe.steps and recipe.model.heads.kind == "whitening" and not method:
        raise InputError("whitening heads are fitted, not trained, so they take no steps")
    if recipe.whitening == "learned" and not recipe.model.takes_photos:
        raise InputError("whitening=learned is for backbones that see edges; for others, run whiten afterwards")
    if recipe.model.whitening:
        raise InputError("model.whitening is not trained; run whiten on the trained model")
    if recipe.model.look:
        raise InputError("model.look is not trained with the rest; train the outline preset, and then run join")
    return recipe
