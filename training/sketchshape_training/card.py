"""The card that goes into a model folder."""

import numpy as np

from sketchshape.api.options import COLOUR
from sketchshape.models.config import ModelConfig
from sketchshape.models.folder import CARD, Model
from sketchshape_training.data.corpus import NONE, Corpus
from sketchshape_training.recipes import Recipe


def model_card(recipe: Recipe, corpus: Corpus) -> str:
    model = recipe.model
    real = np.isnan(corpus.sketches.camera[:, 0])
    rows = {
        "Licence": model.licence,
        "Backbone": model.backbone.summary,
        "Heads": model.heads.kind,
        "Viewpoint predictor": f"{model.viewer.cameras} cameras" if model.viewer else "none, so no refined mode",
        "Sketches": f"{real.sum():,} in {len(np.unique(corpus.sketches.label[real])):,} classes",
        "Imitation sketches": f"{(~real).sum():,} jittered line renders",
        "Meshes": f"{len(corpus.shapes.meshes):,}, of which {(corpus.shapes.label != NONE).sum():,} labelled",
        "Steps": f"{recipe.cached_steps:,} on cached descriptors, {recipe.rendered_steps:,} through the renderer",
    }
    if outline := recipe.outline:
        rows["Imitation sketches"] = (
            f"{recipe.steps // recipe.uses * outline.sets * outline.set_size:,} freehand, for each worker"
        )
        rows["Generated parts"] = f"{outline.parts:,}"
    if pages := recipe.pages:
        rows["Page reader"] = (
            f"{recipe.steps // recipe.uses * pages.squares:,} squares of composed pages, for each worker"
        )
    return card(model, rows, recipe.model_dump_json(exclude={"model"}, indent=2))


def card(model: ModelConfig, rows: dict[str, str], settings: str) -> str:
    """`settings` are JSON."""
    seen = "shape and base colour" if COLOUR in model.channels else "geometry alone, without colour or texture"
    lines = [
        f"# {model.name}",
        "",
        "A sketchshape model, for finding 3D shapes by sketch. Use it with `--model`.",
        "",
        "| | |",
        "|---|---|",
        *(f"| {name} | {value} |" for name, value in rows.items()),
        "",
        "## Learned from",
        "",
        *(f"- {source}" for source in model.sources or ["not stated"]),
        "",
        "## Limits",
        "",
        f"It sees {seen}, and expects one object to a sketch. It does best on the",
        "kinds of thing and the styles of drawing that it learned from. `sketchshape evaluate` measures it on yours.",
        "",
        "## Settings",
        "",
        "```json",
        settings,
        "```",
    ]
    return "\n".join(lines) + "\n"


def kept_look(first: ModelConfig) -> str:
    sources = "".join(f"- {source}\n" for source in first.sources)
    return (
        f"\n## Look\n\nIts outline network, viewpoint predictor, views and ranking are those of `{first.name}`, "
        f"unchanged. That model learned from:\n\n{sources}"
    )


def tuned_card(first: Model, meshes: int, pairs: int) -> str:
    return (
        f"{first.files().get(CARD, b'').decode(errors='replace')}\n## Tuning\n\nIts look and its blend were tuned "
        f"on {meshes:,} meshes and {pairs:,} drawings of one collection, whose terms of use also apply.\n"
    )
