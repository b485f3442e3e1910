"""The presets, and every setting of a training run."""

import json
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from sketchshape.errors import InputError
from sketchshape.models.config import (
    AlignedConfig,
    InceptionConfig,
    ModelConfig,
    PerceptronConfig,
    RefinementConfig,
    SearchConfig,
    Section,
    ViewerConfig,
    WhiteningConfig,
    ring,
)

UNSTATED = "not stated"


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
    instance: NonNegativeFloat = 0  # a drawing towards the best view of its own shape
    camera: NonNegativeFloat = 0  # predicted cameras towards those that drawings were made from
    semantic_margin: NonNegativeFloat = 0.5  # the paper gives no margins
    fused_margin: NonNegativeFloat = 0.3


class Recipe(Section):
    model: ModelConfig
    losses: Losses = Losses()
    seed: NonNegativeInt = 0
    cached_steps: NonNegativeInt = 0  # on the frozen backbone's descriptors of the fixed views
    rendered_steps: NonNegativeInt = 0  # then through the renderer and the backbone
    learning_rate: PositiveFloat = 1e-4
    annealed: bool = False
    weight_decay: NonNegativeFloat = 0
    classes: int = Field(default=4, ge=2)  # N_c, in each worker's batch
    rendered_classes: int = Field(default=4, ge=2)
    alike: PositiveInt = 1  # classes are drawn in sets of this many that look alike; needs a frozen backbone
    pairs: PositiveInt = 2  # N_m
    support: NonNegativeInt = 1  # p; with 0, the viewer sees the query itself
    word_batch: PositiveInt = 512
    drawings: NonNegativeInt = 8  # imitation sketches of each unlabelled shape
    sketch_fraction: float = Field(default=1, gt=0, le=1)  # of each class's sketches
    vocabulary: PositiveInt = 768  # labels are topped up to this many words from a list
    whitening_power: NonNegativeFloat = 0.25
    decoded_size: Literal[16, 32, 64, 128, 224] = 224
    decoder_width: int = Field(default=512, ge=32)
    checkpoint_every: PositiveInt = 500
    failures: NonNegativeInt = 3  # lost workers that a run outlives

    @property
    def steps(self) -> int:
        return self.cached_steps + self.rendered_steps


PRESETS = {
    "untrained": Recipe(
        model=ModelConfig(name="untrained", licence=UNSTATED, heads=WhiteningConfig()),
        drawings=0,
        decoded_size=16,
    ),
    "default": Recipe(
        model=ModelConfig(
            name="default",
            licence=UNSTATED,
            heads=AlignedConfig(),
            viewer=ViewerConfig(
                cameras=2,
                layers=(128, 128, 128),
                head_sizes=(128,),
                rank=8,
                anchored=True,
                points=192,
                neighbours=8,
                edge_sizes=(32, 32),
                surface_size=64,
            ),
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
        decoded_size=16,
        decoder_width=64,
        checkpoint_every=200,
    ),
    "paper": Recipe(
        model=ModelConfig(
            name="paper",
            licence=UNSTATED,
            backbone=InceptionConfig(),
            views=ring(12),
            heads=PerceptronConfig(),
            viewer=ViewerConfig(),
            search=SearchConfig(
                diffusion=None,
                instance_pooling="max",
                refinement=RefinementConfig(count=200, view_weight=0, semantic_weight=1),
            ),
        ),
        rendered_steps=100_000,
    ),
}


def make_recipe(preset: str, settings: Iterable[str] = ()) -> Recipe:
    """A preset, changed by settings such as `losses.view=0` or `model.viewer.layers=[64]`."""
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset}; choose one of {', '.join(PRESETS)}")
    values = PRESETS[preset].model_dump(mode="json")
    for setting in settings:
        path, equals, text = setting.partition("=")
        *parents, name = path.split(".")
        section: Any = values
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        if not equals or not isinstance(section, dict) or name not in section:
            raise InputError(f"{setting} is not KEY=VALUE with a key of the {preset} preset; see --show")
        try:
            section[name] = text if isinstance(section[name], str) else json.loads(text)
        except ValueError:
            raise InputError(f"the value of {path} must be JSON, such as 3, true, null or [64, 64]") from None
    try:
        recipe = Recipe.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if recipe.support >= recipe.pairs:
        raise InputError("support must be less than pairs, so that each class has a query")
    if recipe.cached_steps and recipe.model.backbone.kind != "siglip":
        raise InputError("cached_steps needs a frozen backbone; use rendered_steps")
    if recipe.steps and recipe.model.heads.kind == "whitening":
        raise InputError("whitening heads are fitted, not trained, so they take no steps")
    return recipe
