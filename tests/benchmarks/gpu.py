"""Parity with the CPU, and the speed of each stage beside fp32 with Numba's renderer: `make bench-gpu`.

It needs no server, download or data. On a CPU it runs small, through the code that a GPU would run.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from scipy.special import expit

import sketchshape
from sketchshape.api.options import REHEARSAL, Runtime
from sketchshape.api.queries import Drawing
from sketchshape.channels.registry import Channels
from sketchshape.channels.sitting import Sitter
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import encode_mesh, normalise, sample_surface
from sketchshape.models.backbones.frozen import CHECKPOINT
from sketchshape.models.backbones.siglip import SiglipConfig
from sketchshape.models.backbones.siglip.towers import Siglip
from sketchshape.models.folder import find_model
from sketchshape.models.network import Network
from sketchshape.models.runtime.devices import half_precision, resolve_device
from sketchshape.rendering.renderer import MeshRenderer
from sketchshape.sketches.normal import shrink
from sketchshape.sketches.pages import Square
from sketchshape.stages.local import local_pipeline
from sketchshape.system.vectors import unit
from sketchshape_training.data.corpus import NONE, Corpus, Shapes, Sketches
from sketchshape_training.data.pages.composing import compose_drawing
from sketchshape_training.data.parts import generate_part
from sketchshape_training.heads import HeadsObjective
from sketchshape_training.optimisation import Optimisation
from sketchshape_training.recipes import make_recipe
from tests.benchmarks.limits import terrain
from tests.painted import in_stripes

LONGEST = 8  # seconds for which one thing is timed

STYLES = "lines", "shaded"


def use_random_weights():
    """The same each time. SigLIP's cost does not depend on them."""

    def load(config, size, runtime):
        torch.manual_seed(0)
        for weights in (tower := Siglip(size, config.grid_layer)).parameters():
            if weights.ndim > 1:
                torch.nn.init.normal_(weights, std=0.02)
        return tower.eval().requires_grad_(False)

    SiglipConfig.load = load


def seconds(work, most):
    """The median of up to `most` calls, after one that warms it up."""
    times, end = [], time.perf_counter() + LONGEST
    while len(times) <= most and (len(times) < 2 or time.perf_counter() < end):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def cosines(ours, theirs):
    return float(min((a * b).sum(axis=-1).min() for a, b in zip(ours, theirs, strict=True)))


def back_end_rate(backend, faces, config, device, repeats):
    """One alone, under the same styles. The two show the size at which `auto` should change over."""
    renderer = MeshRenderer(
        import_module(f"sketchshape.rendering.{backend}_backend").rasterize, config.rendering, device
    )
    draw = partial(
        renderer.levels, [normalise(terrain(faces))], config.angles("lines")[None, :2], "lines", config.side("lines")
    )
    return 2 / seconds(draw, repeats)


def training(meshes, sketches, runtime, is_small):
    """One worker's steps of the paper's model, on four classes."""
    small = ["model.backbone.thinning=8", "rendered_classes=2", "pairs=2"]
    recipe = make_recipe("paper", small) if is_small else make_recipe("paper-full")
    model, labels = recipe.model, np.arange(len(meshes)) % 4
    inputs, targets = (
        np.stack(list(map(model.as_input, sketches))),
        np.stack([shrink(s, recipe.decoded_size) for s in sketches]),
    )
    drawn = Sketches(inputs, targets, labels, np.full(len(labels), NONE), np.full((len(labels), 2), np.nan, np.float32))
    points = np.stack([sample_surface(mesh, model.viewer.points) for mesh in meshes])
    corpus = Corpus(list("abcd"), drawn, Shapes(meshes, labels, points, np.zeros((len(meshes), 0)), np.zeros(0)))
    return Optimisation(HeadsObjective(Network(model), recipe, corpus, runtime).to(runtime.device))


def main(device, scratch, place="default"):
    """Returns the figures, by name."""
    is_small, figures = device == "cpu", {}
    shapes, batch, repeats = (4, 2, 1) if is_small else (512, 32, 30)
    runtime = Runtime(device=REHEARSAL if is_small else resolve_device(device), cache=scratch)
    model = find_model(place)
    backbone = model.config.backbone
    if isinstance(backbone, SiglipConfig) and not isinstance(
        try_to_load_from_cache(backbone.repository, CHECKPOINT, revision=backbone.revision), str
    ):
        print("SigLIP is not in the hub's cache, so it has RANDOM WEIGHTS here.")
        use_random_weights()

    def report(what, now, plain=None):
        figures[what] = now
        beside = "" if plain is None else f"{plain:>14,.2f}{now / plain:>8.1f}×"
        print(f"{what:<52}{now:>10,.{4 if plain is None and now <= 1 else 2}f}{beside}", flush=True)

    meshes = [generate_part(seed) for seed in range(shapes)]
    for number, mesh in enumerate(meshes):
        (scratch / f"{number}.ply").write_bytes(as_ply(mesh).data)
    library = sketchshape.open(scratch / "library", model=place, runtime=runtime)
    library.add([scratch / "0.ply", scratch / "1.ply"])
    now, store = library.engine.live().pipeline, library.engine.catalog.store
    if not now.renderer.batches:
        print("PyTorch3D is not installed, so Numba renders on the CPU in both columns.")
    plainly = replace(runtime, precision="fp32", renderer="numba", readers=0)
    plain = local_pipeline(model, store, plainly)
    on_cpu = local_pipeline(model, store, replace(runtime, device=REHEARSAL, renderer="numba", precision="fp32"))
    name = "a CPU" if is_small else torch.cuda.get_device_name(runtime.device)
    print(f"{model.config.name} on {name} in {half_precision(runtime.device)}, with {shapes} generated parts")
    print(f"{'':<52}{'now':>10}{'fp32, Numba':>14}")

    some, config = list(map(encode_mesh, meshes[:batch])), model.config
    sketches = np.stack(
        [now.renderer.renderer.pictures(mesh, np.array([[35, 20]]), "lines", 256)[0] for mesh in meshes[: batch * 2]]
    )
    sitters = [Sitter(form, encode_mesh(in_stripes(mesh))) for form, mesh in zip(some[:4], meshes, strict=False)]
    ours, theirs = (Channels(each).make([(sitter, config.channels) for sitter in sitters]) for each in (now, on_cpu))
    for name in config.channels:
        report(
            f"Least cosine to the CPU's fp32: shapes, {name}",
            cosines(*([unit(features[name].vectors) for features in side] for side in (ours, theirs))),
        )
    ours, theirs = (each.encoder.encode(sketches[:4]) for each in (now, on_cpu))
    report(
        "Least cosine to the CPU's fp32: sketches",
        cosines(*([side.semantic, side.view_specific] for side in (ours, theirs))),
    )

    if config.has_patches:
        lines = np.stack([shrink(sketch, config.side("lines")) for sketch in sketches[:4]])
        report(
            "Least cosine to the CPU's fp32: patches",
            cosines(*([each.embedder.patches(lines)] for each in (now, on_cpu))),
        )
    if config.reader:
        page = compose_drawing(meshes[0], np.random.default_rng(0))
        ink = Square.around((0, 0, *page.sides), 1).of(
            Image.fromarray(page.ink("part", "notation", "text")), config.reader.size
        )
        ours, theirs = (unit(expit(each.encoder.segment(ink[None]).astype(float)).ravel()) for each in (now, on_cpu))
        report("Least cosine to the CPU's fp32: a page's maps", float(ours @ theirs))

    def views(pipeline, style):
        angles, cuts = (np.stack([each] * batch) for each in (config.angles(style), config.cuts(style)))
        return pipeline.renderer.render(some, angles, style, config.side(style), cuts) if angles.size else None

    def rates(work, items):
        return (items / seconds(work(pipeline), repeats) for pipeline in (now, plain))

    report("Shapes a second: rendering", *rates(lambda p: lambda: (views(p, "lines"), views(p, "shaded")), batch))

    for faces in (200, 2000) if is_small else (2000, 10_000, 200_000):
        for backend in filter(find_spec, ("pytorch3d", "numba")):
            report(
                f"Views a second: {faces:,} faces by {backend}",
                back_end_rate(backend, faces, config, runtime.device, repeats),
            )

    def embedding(pipeline):
        drawn, networks = (
            {style: views(pipeline, style) for style in STYLES},
            set(map(config.network_of, config.channels)),
        )
        given = [
            (name, *(drawn[style] if style in config.styles(name) else None for style in STYLES)) for name in networks
        ]
        return lambda: [pipeline.embedder.embed(*each) for each in given]

    report("Shapes a second: embedding", *rates(embedding, batch))
    report("Queries a second: encoding, one at a time", *rates(lambda p: partial(p.encoder.encode, sketches[:1]), 1))
    report(
        "Queries a second: encoding, in batches", *rates(lambda p: partial(p.encoder.encode, sketches), len(sketches))
    )

    before = sketchshape.open(scratch / "plain", model=place, runtime=plainly)
    before.add([scratch / "0.ply", scratch / "1.ply"])

    def adding(target, last):
        start = time.perf_counter()
        assert {result.status for result in target.add([scratch / f"{n}.ply" for n in range(2, last)])} == {"added"}
        return (last - 2) / (time.perf_counter() - start)

    report("Shapes a second: the whole of add", adding(library, shapes), adding(before, min(shapes, 2 + batch)))
    for mode in ("fast", "refined"):
        times = [seconds(partial(each.search, Drawing(sketches[0]), mode=mode), repeats) for each in (library, before)]
        report(f"Queries a second: a whole {mode} search", *(1 / each for each in times))

    optimisation, numbers = training(meshes[: len(sketches)], sketches, runtime, is_small), count()

    def step():
        assert optimisation.step(optimisation.objective, next(numbers), 0).loss.isfinite()

    report("Training steps a second, in mixed precision", 1 / seconds(step, repeats))
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().device, Path(folder))
