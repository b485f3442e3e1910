"""Train and score each variant of a plan, and print the tables. `make paper` and `make results/paper` run this."""

import argparse
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

import numpy as np

from sketchshape.api.errors import InputError, SketchshapeError
from sketchshape.api.options import Runtime
from sketchshape.api.records import hashed
from sketchshape_training.data.corpus import Sketches
from sketchshape_training.data.folders import find_shapes, find_sketches
from sketchshape_training.data.preparation import prepare
from sketchshape_training.data.selection import TrainingFiles, select_sketches
from sketchshape_training.evaluation.turning import turned
from sketchshape_training.paper.plans import PLANS, PUBLISHED, Variant
from sketchshape_training.paper.runs import Data, Measures, run
from sketchshape_training.paper.tables import tables
from sketchshape_training.recipes import Recipe, make_recipe
from sketchshape_training.trainer import Cluster, Trainer, connected

VALIDATION_EVERY = 5  # of the training sketches, one in so many validates

log = logging.getLogger("sketchshape")


def load(options: argparse.Namespace, recipe: Recipe, runtime: Runtime, is_turned: bool) -> Data:
    """The closed protocol: the gallery is the labelled training shapes, which are those of the sketched classes."""
    sketches = find_sketches(options.sketches, options.sketch_classes, "train")
    shapes = find_shapes(options.models, options.classes)
    if not (labels := {sketch.label for sketch in sketches} & {shape.label for shape in shapes}):
        raise InputError(f"no class of {options.classes} has sketches in {options.sketches}; give --sketch-classes")
    sketches, shapes = ([each for each in side if each.label in labels] for side in (sketches, shapes))
    shapes = turned(shapes, "random", runtime.cache) if is_turned else shapes
    corpus = prepare(TrainingFiles(sketches, shapes, (), False, "y"), recipe, runtime)
    if options.validate:
        held = np.arange(len(corpus.sketches.label)) % VALIDATION_EVERY == 0
        rest = Sketches(*(getattr(corpus.sketches, field.name)[~held] for field in fields(Sketches)))
        queries = corpus.sketches.inputs[held].astype(np.uint8)
        return Data(replace(corpus, sketches=rest), queries, corpus.sketches.label[held])
    tests = select_sketches(options.sketches, options.sketch_classes, None, "test", shapes)
    pictures = np.stack([recipe.model.as_input(drawing.picture) for drawing, _ in tests])
    return Data(corpus, pictures, np.array([corpus.labels.index(label) for _, label in tests]))


def main(options: argparse.Namespace) -> None:
    base, runtime = make_recipe(options.preset, options.set), Runtime(device=options.device)
    assert base.model.viewer
    layers, variants = base.model.viewer.layers, PLANS[options.plan]
    data = {way: load(options, base, Runtime(device="cpu"), way) for way in {variant.turned for variant in variants}}
    # With the recipe and the variant, whatever would change a result, so that no folder is taken for another run's.
    protocol = options.models.resolve(), options.sketches.resolve(), options.validate, options.rounding

    def measured(seed: int, variant: Variant) -> Measures:
        recipe = make_recipe(options.preset, [*options.set, *variant.settings(layers), f"seed={seed}"])
        folder = options.out.resolve() / hashed(repr((recipe, variant, *protocol)))
        # Ray is connected by then, so each run joins it.
        measures = run(
            recipe, data[variant.turned], Trainer(folder, Cluster(1, "auto", threads=1), runtime), options.rounding
        )
        log.info("%s, seed %d: mAP %.1f", variant.title, seed, measures["mAP"])
        return measures

    with connected(options.address), ThreadPoolExecutor(options.at_once) as pool:
        every = list(pool.map(measured, *zip(*product(range(options.seeds), variants), strict=True)))
    results = {variant: every[number :: len(variants)] for number, variant in enumerate(variants)}
    print(f"{base.model.backbone.summary}, at {base.model.backbone.size} px, for {base.steps:,} steps", end="\n\n")
    print(*tables(results, PUBLISHED.get(options.plan, {})), sep="\n")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m sketchshape_training.paper", description=__doc__)
    parser.add_argument("plan", choices=list(PLANS))
    parser.add_argument("--models", type=Path, required=True, help="the folder of meshes")
    parser.add_argument("--classes", type=Path, required=True, help="their .cla file")
    parser.add_argument("--sketches", type=Path, required=True, help="with CLASS/train and CLASS/test below it")
    parser.add_argument("--sketch-classes", type=Path, help="their .cla file, if its names are not the folders'")
    parser.add_argument("--out", type=Path, required=True, help="for checkpoints and results; every node must reach it")
    parser.add_argument("--preset", default="paper-full")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for sketchshape train")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rounding", type=float, default=0, help="degrees, of predicted cameras while scoring")
    parser.add_argument("--validate", action="store_true", help="score held-out training sketches, not the test ones")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--address", help="of a Ray cluster")
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side, each on a GPU or a core")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        main(parse(sys.argv[1:]))
    except SketchshapeError as error:
        sys.exit(f"error: {error}")
