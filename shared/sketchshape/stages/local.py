"""The stages, run in this process. Each loads what it needs when it is first used."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, cast, get_args

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import DamagedError
from sketchshape.api.options import Runtime, Style
from sketchshape.api.queries import NormalPhoto
from sketchshape.api.shapes import Mesh
from sketchshape.catalog.catalog import REPAIR
from sketchshape.catalog.layout import is_normal_form
from sketchshape.geometry.cutting import cut_in_half
from sketchshape.geometry.mesh import decode_mesh, sample_surface
from sketchshape.models.anchors import find_anchors, turned
from sketchshape.models.backbones.frozen import FrozenLoader, load_frozen_backbone
from sketchshape.models.folder import Model
from sketchshape.models.loading import Networks
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.runners import Views
from sketchshape.models.runtime.threads import in_parts
from sketchshape.rendering.angles import camera_angles, camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import PictureRenderer, picture_renderer
from sketchshape.sketches.normal import CANVAS, shrink
from sketchshape.sketches.photos import decode_photo
from sketchshape.stages.features import recognition_side
from sketchshape.stages.interfaces import (
    Flags,
    Floats,
    MeshSource,
    Pictures,
    Pipeline,
    ShapeEmbeddings,
    SketchEmbeddings,
)
from sketchshape.store.interface import Store
from sketchshape.system.isolation import Workers

if TYPE_CHECKING:
    from sketchshape.rendering.renderer import MeshRenderer
    from sketchshape.stages.batched import BatchedRenderer

CACHED_MESHES, MOST_READERS = 32, 16
REMEMBERED_VIEWS = 96  # six ways up, for each shape of a CPU's largest batch


class LocalSketchEncoder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def warm_up(self) -> None:
        self.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
        if self.networks.model.config.reads_words:
            self.read("chair")
        if reader := self.networks.model.config.reader:
            self.glance(np.zeros((1, CANVAS, CANVAS), np.uint8))
            self.segment(np.zeros((1, reader.size, reader.size, 3), np.uint8))

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        own = self.networks.look or self.networks
        each_way = np.stack([np.rot90(sketches, turn, (1, 2)) for turn in range(own.config.poses.turns)], axis=1)
        semantic, view_specific, descriptor = _encode(own, each_way)
        if self.networks.look:
            semantic = _encode(self.networks, sketches[:, None])[0]
        return SketchEmbeddings(semantic[:, 0], view_specific, descriptor[:, 0])

    def read(self, text: str) -> Floats:
        return self.networks.run("text", self.networks.read(text))[0][0]

    def glance(self, sketches: Pictures) -> Floats:
        return self.networks.run("glance", sketches / np.float32(255))[0]

    def segment(self, inks: Pictures) -> Floats:
        return self.networks.run("segment", inks.astype(np.float32))[0].astype(np.float16)


class StoredMeshes:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stored = lru_cache(CACHED_MESHES)(self._read)  # a key names its content, so it never goes stale

    def get(self, mesh: MeshSource) -> Mesh | NormalPhoto:
        return self._stored(mesh) if isinstance(mesh, str) else decode_mesh(mesh)

    def _read(self, key: str) -> Mesh | NormalPhoto:
        if not is_normal_form(data := self.store.get(key)):
            raise DamagedError(f"{key} in the library is missing or damaged; {REPAIR}")
        return decode_photo(data) or decode_mesh(data)


class LocalViewpointPredictor:
    def __init__(self, networks: Networks, meshes: StoredMeshes) -> None:
        self.networks, self.meshes = networks, meshes

    def warm_up(self) -> None:
        if self.networks.config.viewer:
            self.networks.runner("surface")
        if self.networks.config.has_viewer:
            self.networks.runner("cameras")

    def describe(self, mesh: MeshSource) -> Floats:
        viewer, surface = self.networks.model.config.viewer, self.meshes.get(mesh)
        assert viewer and isinstance(surface, Mesh)
        return self.networks.run("surface", sample_surface(surface, viewer.points)[None])[0][0]

    def predict(self, sketch: Floats, surfaces: Floats, likeness: Floats) -> Floats:
        config = self.networks.config
        if not (config.look and config.look.viewer):
            [cameras] = self.networks.run("cameras", np.tile(sketch, (len(surfaces), 1)), surfaces, likeness)
            return np.pad(cameras, [(0, 0), (0, 0), (0, 1)])
        anchors, profiles = find_anchors(likeness, config.poses, config.look.viewer.cameras)
        profiles = np.concatenate(profiles)
        [turns] = self.networks.run("cameras", np.tile(sketch, (len(profiles), 1)), profiles)
        return camera_angles(turned(anchors, turns.reshape(*anchors.shape[:2], 3)))


class LocalRenderer:
    """A CPU shares out views among its cores. A GPU draws whole batches, and keeps the pictures."""

    def __init__(self, meshes: StoredMeshes, appearance: Appearance, runtime: Runtime) -> None:
        self.meshes, self.appearance, self.runtime = meshes, appearance, runtime

    @cached_property
    def renderer(self) -> PictureRenderer:
        return picture_renderer(self.appearance, self.runtime.renderer, resolve_device(self.runtime.device))

    @cached_property
    def batches(self) -> "BatchedRenderer | None":
        if not hasattr(self.renderer, "levels"):
            return None
        from sketchshape.stages.batched import BatchedRenderer

        return BatchedRenderer(cast("MeshRenderer", self.renderer))

    def warm_up(self) -> None:
        for style in get_args(Style):
            self.renderer.pictures(Mesh(np.eye(3), np.array([[0, 1, 2]])), np.zeros((1, 2)), style, 16)

    def render(
        self, meshes: Sequence[MeshSource], angles: Floats, style: Style, size: int, cuts: Flags | None = None
    ) -> Views:
        shown = list(map(self.meshes.get, meshes))
        cuts = np.zeros(angles.shape[:2], bool) if cuts is None else cuts
        if len(solids := [each for each in shown if isinstance(each, Mesh)]) == len(shown) and self.batches:
            views = self.batches.render(solids, angles, style, size)
            if cuts.any():
                halves = [_half(solids[shape], angles[shape, view]) for shape, view in np.argwhere(cuts)]
                views[np.nonzero(cuts)] = self.batches.render(halves, angles[cuts][:, None], style, size)[:, 0]
            return views

        def draw(views: NDArray[np.integer]) -> Pictures:
            """Numbered through all shapes."""
            runs = groupby(zip(*np.divmod(views, angles.shape[1]), strict=True), lambda at: (at[0], cuts[at]))
            parts = [
                self._views(shown[n], np.array([angles[at] for at in run]), style, size, cut) for (n, cut), run in runs
            ]
            return np.concatenate(parts)

        numbers = np.arange(angles.shape[0] * angles.shape[1])
        return in_parts(draw, numbers, angles.shape[1], self.runtime.threads).reshape(*angles.shape[:2], size, size)

    def _views(self, shown: Mesh | NormalPhoto, angles: Floats, style: Style, size: int, cut: bool) -> Pictures:
        if isinstance(shown, NormalPhoto):
            return np.stack([shrink(shown.picture, size)] * len(angles))
        if cut:
            return np.concatenate([self.renderer.pictures(_half(shown, own), own[None], style, size) for own in angles])
        return self.renderer.pictures(shown, angles, style, size)


def _half(mesh: Mesh, camera: Floats) -> Mesh:
    return cut_in_half(mesh, camera_axes(camera))[0]


class LocalEmbedder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        self._recognised: deque[tuple[bytes, Floats]] = deque(maxlen=REMEMBERED_VIEWS)

    def warm_up(self) -> None:
        config = self.networks.model.config

        def blank(side: int) -> Pictures:
            return np.arange(2, dtype=np.uint8).repeat(side * side).reshape(1, 2, side, side)

        has_shaded = len(config.angles("shaded")) > 0
        self.embed(blank(config.side("lines")), blank(config.side("shaded")) if has_shaded else None)
        if has_shaded or config.takes_photos:
            self.embed_photos(blank(CANVAS)[0, :1])
        if config.has_patches:
            self.patches(blank(config.side("lines"))[0])
        if config.has_vocabulary:
            self.recognise(blank(recognition_side(config))[0])

    def embed(self, lines: Views, shaded: Views | None) -> ShapeEmbeddings:
        if look := self.networks.look:
            views = _embed(look, {"lines": lines}).view_specific
            if shaded is None:
                return ShapeEmbeddings(np.zeros((len(lines), 0), np.float32), views)
            return ShapeEmbeddings(_embed(self.networks, {"shaded": shaded}, self._recognised.copy()).semantic, views)
        both = _embed(self.networks, {"lines": lines} if shaded is None else {"lines": lines, "shaded": shaded})
        return replace(both, view_specific=both.view_specific[:, : lines.shape[1]])

    def embed_photos(self, photos: Pictures) -> ShapeEmbeddings:
        embeddings = _embed_photos(self.networks, photos)
        if look := self.networks.look:
            return replace(embeddings, view_specific=_embed_photos(look, photos).view_specific)
        return embeddings

    def patches(self, lines: Views) -> Floats:
        return (self.networks.look or self.networks).patches(lines)

    def recognise(self, pictures: Views) -> Floats:
        """The picture that wins is one of the shape's shaded views, so its descriptor is kept for `embed`."""
        descriptors = self.networks.describe(pictures, "shaded")
        if isinstance(pictures, np.ndarray):
            self._recognised.extend(list(zip(map(np.ndarray.tobytes, pictures), descriptors, strict=True)))
        return self.networks.run("recognise", descriptors)[0]


def _encode(networks: Networks, sketches: Pictures) -> list[Floats]:
    """From (sketches, turns, 256, 256). Each output has those first two axes."""
    inputs = np.stack([networks.config.as_input(sketch) for turns in sketches for sketch in turns])
    outputs = networks.run("sketch", networks.describe_sketches(inputs))
    return [output.reshape(*sketches.shape[:2], -1) for output in outputs]


def _embed(
    networks: Networks, views: dict[Style, Views], known: Iterable[tuple[bytes, Floats]] = ()
) -> ShapeEmbeddings:
    """The semantic vector pools all the views, and each has a view-specific one."""
    descriptors, is_shaded = [], []
    for style, pictures in views.items():
        shapes, count, *sides = pictures.shape
        described = _describe_once(networks, pictures.reshape(-1, *sides), style, dict(known))
        descriptors.append(described.reshape(shapes, count, *described.shape[1:]))
        is_shaded += [style == "shaded"] * count
    return ShapeEmbeddings(*networks.run("shape", np.concatenate(descriptors, axis=1), np.array(is_shaded, np.float32)))


def _describe_once(networks: Networks, pictures: Views, style: Style, known: dict[bytes, Floats]) -> Floats:
    """Many views of a symmetric shape are the same picture. Fetching them from a GPU to see that would save nothing."""
    if not isinstance(pictures, np.ndarray):
        return networks.describe(pictures, style)
    keys = [picture.tobytes() for picture in pictures]
    if new := {key: number for number, key in enumerate(keys) if key not in known}:
        known = known | dict(zip(new, networks.describe(pictures[list(new.values())], style), strict=True))
    return np.stack([known[key] for key in keys])


def _embed_photos(networks: Networks, photos: Pictures) -> ShapeEmbeddings:
    """To the networks, a photo is one shaded view."""
    side = networks.config.backbone.side("shaded")
    return _embed(networks, {"shaded": np.stack([shrink(photo, side) for photo in photos])[:, None]})


def local_pipeline(
    model: Model, store: Store, runtime: Runtime, load_frozen: FrozenLoader = load_frozen_backbone
) -> Pipeline:
    networks, meshes = Networks(model, runtime, load_frozen), StoredMeshes(store)
    predictor = LocalViewpointPredictor(networks, meshes)
    renderer = LocalRenderer(meshes, model.config.rendering, runtime)

    def readers() -> int:
        by_default = 0 if networks.device == "cpu" else min(MOST_READERS, os.cpu_count() or 1)
        return by_default if runtime.readers is None else runtime.readers

    return Pipeline(model, LocalSketchEncoder(networks), predictor, renderer, LocalEmbedder(networks), Workers(readers))
