"""What a joined model's small parts are fitted on: shapes, imitation drawings of them, and doodles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt

from sketchshape.api.errors import InputError
from sketchshape.api.options import KIND, LOOK, Runtime
from sketchshape.api.results import Progress
from sketchshape.api.shapes import Mesh
from sketchshape.channels.sitting import Sitter, Sitting
from sketchshape.geometry.mesh import encode_mesh
from sketchshape.models.folder import Model
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.models.loading import Networks
from sketchshape.rendering.angles import Floats, camera_axes
from sketchshape.rendering.choice import picture_renderer
from sketchshape.sketches.normal import Picture
from sketchshape.stages.local import LocalSketchEncoder, local_pipeline
from sketchshape.store.folder import FolderStore
from sketchshape.system.sections import Section
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import Labelled, read_drawings
from sketchshape_training.data.freehand import Subject, draw_freehand
from sketchshape_training.data.jitter import draw_mesh
from sketchshape_training.data.pairs import pick_camera
from sketchshape_training.data.vocabulary import as_word

ROUGHNESS = (0.5, 1.3)
CAMERA_SPREAD = (10, 7, 0)  # degrees, of a freehand drawing's camera round the one that was picked


class Amounts(Section):
    """How many examples are made."""

    shapes: PositiveInt = 700  # of the meshes that are given, at most
    parts: NonNegativeInt = 200  # generated beside them, and none that the outline preset trains on
    drawings: PositiveInt = 6  # of each shape
    doodles: PositiveInt = 6  # of each word that some shape has, at most
    distilled_doodles: NonNegativeInt = 0  # that a student learns from, beyond any that the kind model's has seen
    distilled_imitations: NonNegativeInt = 0
    viewer_passes: PositiveInt = 30  # over the drawings
    checkpoint_every: PositiveInt = 200  # steps


@dataclass(frozen=True)
class Examples:
    """The first drawing of each shape also has a semantic vector. Those are the costly ones."""

    semantic: Floats  # (shapes, D)
    views: Floats  # (shapes, views, E)
    word: NDArray[np.integer]  # (shapes,): the place in the vocabulary that the kind model gives it
    drawn_semantic: Floats  # (shapes, D)
    drawn_views: Floats  # (shapes, drawings, turns, E)
    drawn_axes: Floats  # (shapes, drawings, 3, 3): the true cameras
    doodle_semantic: Floats  # (doodles, D)
    doodle_views: Floats  # (doodles, turns, E)
    doodle_word: NDArray[np.integer]  # (doodles,)


def make_examples(
    model: Model,
    meshes: Sequence[Mesh],
    sketches: Sequence[Labelled],
    amounts: Amounts,
    runtime: Runtime,
    progress: Progress,
) -> Examples:
    """Meshes need no labels. The kind model names each, and the doodles are those of the words that it used."""
    pipeline = local_pipeline(model, FolderStore(runtime.cache), runtime, CachedBackbone)
    look = LocalSketchEncoder(dict.fromkeys([KIND, LOOK], Networks(model, runtime, channel=LOOK)))
    heads = model.config.heads
    assert isinstance(heads, AlignedConfig)
    shapes, doodles, words = [], [], []
    for number, mesh in enumerate(meshes):
        progress(number, len(meshes))
        sitting = Sitting(pipeline, [Sitter(encode_mesh(mesh))])
        [semantic], [views] = sitting.embeddings(KIND).semantic, sitting.embeddings(LOOK).view_specific
        drawings = islice(imitations(mesh, number, model), amounts.drawings)
        pictures, axes = map(np.stack, zip(*drawings, strict=True))
        drawn = pipeline.encoder.encode(pictures[:1]).semantic[0], look.encode(pictures).view_specific, axes
        words.append(int(semantic[heads.semantic_axes :].argmax()))
        shapes.append((semantic, views, words[-1], *drawn))
    for word in sorted(set(words)):
        files = (sketch.path for sketch in sketches if as_word(sketch.label) == heads.words[word])
        # The kind model has seen the training drawings, and is surer of them than of any that a user makes.
        for picture in islice((each for file in files for each in read_drawings(file, "validation")), amounts.doodles):
            doodle = pipeline.encoder.encode(picture[None])
            doodles.append((doodle.semantic[0], doodle.view_specific[0], word))
    if not doodles:
        example = heads.words[words[0]]
        raise InputError(f"no sketch is labelled with a word that the kind model gives a mesh, such as {example!r}")
    return Examples(*(np.stack(column) for rows in (shapes, doodles) for column in zip(*rows, strict=True)))


def imitations(mesh: Mesh, seed: int, model: Model) -> Iterator[tuple[Picture, Floats]]:
    """Without end. They are freehand and careful by turns."""
    random, subject = np.random.default_rng([seed, 0x701]), Subject.of(mesh)
    renderer = picture_renderer(model.config.rendering, "numba")
    while True:
        angles, is_square = pick_camera(random)
        axes = camera_axes(angles + random.normal(0, CAMERA_SPREAD) * (not is_square))
        yield draw_freehand(subject, axes, random.uniform(*ROUGHNESS), random), axes
        [picture], [angles] = draw_mesh(mesh, int(random.integers(1 << 32)), 1, renderer)
        yield picture, camera_axes(angles)
