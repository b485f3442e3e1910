"""From folders of files to a corpus. The backbone's work is cached, so this resumes where it stopped."""

import hashlib
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

import sketchshape
from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.options import Runtime, Style
from sketchshape.api.results import Progress
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.mesh import UPRIGHT, decode_mesh, encode_mesh, sample_surface, turn
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.provenance import code_digest
from sketchshape.rendering.choice import picture_renderer
from sketchshape.sketches.normal import Picture, shrink
from sketchshape.system.atomic import write_atomically
from sketchshape.upright.choosing import choose_up
from sketchshape_training.data.corpus import NONE, Corpus, Shapes, Sketches
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import read_drawings
from sketchshape_training.data.jitter import draw_mesh, seed_of
from sketchshape_training.data.selection import TrainingFiles
from sketchshape_training.recipes import Recipe

# What cached pictures were made by.
CORE = Path(sketchshape.__file__).parent
DRAWING_SOURCES = *(CORE / name for name in ("geometry", "rendering", "sketches", "upright")), Path(__file__).parent

Arrays = dict[str, NDArray[Any]]

log = logging.getLogger("sketchshape")


def prepare(files: TrainingFiles, recipe: Recipe, runtime: Runtime, progress: Progress | None = None) -> Corpus:
    """A mesh that cannot be read is named and left out."""
    describer = _Describer(recipe, runtime, files.up)
    labels = sorted({item.label for item in (*files.sketches, *files.shapes)})
    number = {label: position for position, label in enumerate(labels)}
    by_label = groupby(sorted(files.sketches, key=lambda item: item.label), lambda item: item.label)
    classes = [(label, [item.path for item in items]) for label, items in by_label]
    meshes = [(item.path, number[item.label]) for item in files.shapes] + [(p, NONE) for p in files.unlabelled]
    report = progress or (lambda done, total: None)

    sketches: list[Sketches] = []
    shapes: list[Shapes] = []
    only_shape: dict[int, int] = {}
    for done, (path, label) in enumerate(meshes):
        report(done, len(meshes) + len(classes))
        try:
            shape, drawings, cameras = describer.shape(read_mesh_file(path), label)
        except InputError as error:
            log.warning("left out %s", error)
            continue
        if len(drawings):
            sketches.append(describer.sketches(drawings, NONE, len(shapes), cameras))
        if files.paired:
            only_shape[label] = len(shapes)
        shapes.append(shape)
    for done, (name, paths) in enumerate(classes, start=len(meshes)):
        report(done, len(meshes) + len(classes))
        pictures = [picture for path in paths for picture in read_drawings(path, "train")]
        drawings = describer.at_input_size(pictures[: math.ceil(recipe.sketch_fraction * len(pictures))])
        cameras = np.full((len(drawings), 2), np.nan, np.float32)
        sketches.append(describer.sketches(drawings, number[name], only_shape.get(number[name], NONE), cameras))
    if not shapes or not sketches:
        raise InputError("training needs meshes, and either sketches or unlabelled meshes to draw")
    joined = {f.name: np.concatenate([getattr(part, f.name) for part in shapes]) for f in fields(Shapes)[1:]}
    return Corpus(
        labels,
        Sketches(*(np.concatenate([getattr(part, f.name) for part in sketches]) for f in fields(Sketches))),
        Shapes([part.meshes[0] for part in shapes], **joined),
    )


def load_upright(file: MeshFile, up: Axis | None) -> Mesh:
    """Without `up`, the format says, or else the geometry alone."""
    loaded = load_mesh(file)
    return turn(loaded.mesh, UPRIGHT[up or loaded.up or choose_up(loaded.mesh, None)])


class _Describer:
    def __init__(self, recipe: Recipe, runtime: Runtime, up: Axis | None) -> None:
        self.recipe, self.model, self.runtime, self.up = recipe, recipe.model, runtime, up
        self.renderer = picture_renderer(self.model.rendering, runtime.renderer, resolve_device(runtime.device))
        backbone = self.model.backbone
        self.frozen = None
        if isinstance(backbone, FrozenBackbone):
            self.frozen = cache(lambda size: CachedBackbone(backbone, size, runtime))

    def at_input_size(self, pictures: Sequence[Picture] | Picture) -> Picture:
        size = self.model.backbone.size
        return np.array(list(map(self.model.as_input, pictures)), np.uint8).reshape(-1, size, size)

    def sketches(self, pictures: Picture, label: int, shape: int, cameras: NDArray[np.float32]) -> Sketches:
        inputs = self._describe(pictures) if self.frozen else pictures
        targets = _resized(pictures, self.recipe.decoded_size)
        return Sketches(inputs, targets, np.full(len(pictures), label), np.full(len(pictures), shape), cameras)

    def shape(self, file: MeshFile, label: int) -> tuple[Shapes, Picture, NDArray[np.float32]]:
        """One shape, with its imitation sketches and their cameras if it has no label."""
        viewing = [self.model.views, self.model.backbone] if self.frozen else [self.model.backbone.size]
        stored = self._cached([file.digest, self.up, *viewing], lambda: self._views(file))
        mesh = decode_mesh(stored["mesh"].tobytes())
        views = [self._describe(stored[style]) for style in ("lines", "shaded") if len(stored[style])]
        descriptors = np.concatenate(views) if views else np.zeros(0, np.float16)
        points = sample_surface(mesh, self.model.viewer.points if self.model.viewer else 0)
        targets = _resized(stored["lines"], self.recipe.decoded_size)
        shape = Shapes([mesh], np.array([label]), points[None], descriptors[None], targets[None])

        def draw() -> Arrays:
            pictures, cameras = draw_mesh(mesh, seed_of(file.digest), count, self.renderer)
            return {"pictures": self.at_input_size(pictures), "cameras": cameras}

        count = self.recipe.drawings if label == NONE else 0
        drawn = self._cached([file.digest, self.up, count, self.model.backbone.size], draw) if count else draw()
        return shape, drawn["pictures"], drawn["cameras"]

    def _describe(self, pictures: Picture) -> NDArray[np.float16]:
        assert self.frozen
        return self.frozen(pictures.shape[-1])(pictures).astype(np.float16)

    def _cached(self, inputs: list[object], make: Callable[[], Arrays]) -> Arrays:
        key = hashlib.sha256(repr([inputs, self.model.rendering, code_digest(*DRAWING_SOURCES)]).encode()).hexdigest()
        path = self.runtime.cache / "renders" / key
        if not path.exists():
            write_atomically(path, safetensors.numpy.save(make()))
        return safetensors.numpy.load(path.read_bytes())

    def _views(self, file: MeshFile) -> Arrays:
        """The render mesh and, for a frozen backbone, the fixed views of each style."""
        mesh = load_upright(file, self.up)
        arrays: Arrays = {"mesh": np.frombuffer(encode_mesh(mesh), np.uint8)}
        for style in get_args(Style):
            angles, size = self.model.angles(style), self.model.backbone.side(style)
            wanted = self.frozen and len(angles)
            arrays[style] = self.renderer.pictures(mesh, angles, style, size) if wanted else _resized([], size)
        return arrays


def _resized(pictures: Sequence[Picture] | Picture, size: int) -> Picture:
    return np.array([shrink(picture, size) for picture in pictures], np.uint8).reshape(-1, size, size)
