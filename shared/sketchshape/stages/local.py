"""The stages, run in this process. Each loads what it needs when it is first used."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, cast, get_args

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import DamagedError
from sketchshape.api.options import KIND, LOOK, Runtime, Style, ViewStyle
from sketchshape.api.queries import NormalPhoto
from sketchshape.api.shapes import Mesh
from sketchshape.catalog.catalog import REPAIR
from sketchshape.catalog.layout import is_normal_form
from sketchshape.geometry.cutting import cut_in_half
from sketchshape.geometry.mesh import decode_mesh, sample_surface
from sketchshape.models.anchors import find_anchors, turned
from sketchshape.models.backbones.frozen import FrozenLoader, load_frozen_backbone
from sketchshape.models.folder import Model
from sketchshape.models.loading import Networks, networks_by_channel
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.runners import Views
from sketchshape.models.runtime.threads import in_parts
from sketchshape.rendering.angles import camera_angles, camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import PictureRenderer, picture_renderer
from sketchshape.rendering.painting import painted
from sketchshape.sketches.normal import CANVAS, shrink
from sketchshape.sketches.photos import decode_photo
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.stages.interfaces import (
    Flags,
    Floats,
    MeshSource,
    Pictures,
    Pipeline,
    SketchEmbeddings,
)
from sketchshape.store.interface import Store
from sketchshape.system.isolation import Workers

if TYPE_CHECKING:
    from sketchshape.rendering.renderer import MeshRenderer
    from sketchshape.stages.batched import BatchedRenderer

CACHED_MESHES, MOST_READERS = 32, 16
VIEWS_AT_ONCE = 19  # that a thread draws, so that a large mesh keeps no core waiting


class LocalSketchEncoder:
    def __init__(self, networks: Mapping[str, Networks]) -> None:
        self.networks, self.look = networks[KIND], networks[LOOK]

    def warm_up(self) -> None:
        self.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
        if self.networks.config.reads_words:
            self.read("chair")
        if reader := self.networks.config.reader:
            self.glance(np.zeros((1, CANVAS, CANVAS), np.uint8))
            self.segment(np.zeros((1, reader.size, reader.size, 3), np.uint8))

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        each_way = np.stack([np.rot90(sketches, turn, (1, 2)) for turn in range(self.look.config.poses.turns)], axis=1)
        semantic, view_specific, descriptor = _encode(self.look, each_way)
        if self.networks is not self.look:
            semantic = _encode(self.networks, sketches[:, None])[0]
        return SketchEmbeddings(semantic[:, 0], view_specific, descriptor[:, 0])

    def read(self, text: str) -> tuple[Floats, Floats]:
        centred = self.networks.read(text)
        return self.networks.run("text", centred)[0][0], centred[0] / (np.linalg.norm(centred) or 1)

    def glance(self, sketches: Pictures) -> Floats:
        return self.networks.run("glance", sketches / np.float32(255))[0]

    def segment(self, inks: Pictures) -> Floats:
        return self.networks.run("segment", inks.astype(np.float32))[0].astype(np.float16)


class StoredMeshes:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stored = lru_cache(CACHED_MESHES)(self._read)  # a key names its content, so it never goes stale

    def get(self, mesh: MeshSource) -> Mesh | NormalPhoto:
        return self._stored(mesh) if isinstance(mesh, str) else decode_photo(mesh) or decode_mesh(mesh)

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
        self,
        meshes: Sequence[MeshSource],
        angles: Floats,
        style: ViewStyle,
        size: int,
        cuts: Flags | None = None,
        steady: bool = False,
    ) -> Views:
        shown = list(map(self.meshes.get, meshes))
        shown = list(map(_held_still, shown, angles)) if steady else shown
        cuts = np.zeros(angles.shape[:2], bool) if cuts is None else cuts
        solids = [each for each in shown if isinstance(each, Mesh)]
        if len(solids) == len(shown) and style != "painted" and self.batches:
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
        pictures = in_parts(draw, numbers, VIEWS_AT_ONCE, self.runtime.threads)
        return pictures.reshape(*angles.shape[:2], *pictures.shape[1:])

    def _views(self, shown: Mesh | NormalPhoto, angles: Floats, style: ViewStyle, size: int, cut: bool) -> Pictures:
        if isinstance(shown, NormalPhoto):
            pictures = np.stack([shrink(shown.picture, size)] * len(angles))
            return pictures[..., None].repeat(3, axis=3) if style == "painted" else pictures
        if style == "painted":
            return painted(self.renderer, shown, angles, size, self.appearance)
        if cut:
            return np.concatenate([self.renderer.pictures(_half(shown, own), own[None], style, size) for own in angles])
        return self.renderer.pictures(shown, angles, style, size)


def _held_still(shown: Mesh | NormalPhoto, cameras: Floats) -> Mesh | NormalPhoto:
    """A view is cropped to its vertices, so four on the unit sphere, of no face, keep its scale."""
    if isinstance(shown, NormalPhoto):
        return shown
    sideways = camera_axes(cameras)[:, :2].reshape(-1, 3)
    return replace(shown, vertices=np.concatenate([shown.vertices, sideways, -sideways], dtype=np.float32))


def _half(mesh: Mesh, camera: Floats) -> Mesh:
    return cut_in_half(mesh, camera_axes(camera))[0]


def _encode(networks: Networks, sketches: Pictures) -> list[Floats]:
    """From (sketches, turns, 256, 256). Each output has those first two axes."""
    inputs = np.stack([networks.config.as_input(sketch) for turns in sketches for sketch in turns])
    outputs = networks.run("sketch", networks.describe_sketches(inputs))
    return [output.reshape(*sketches.shape[:2], -1) for output in outputs]


def local_pipeline(
    model: Model, store: Store, runtime: Runtime, load_frozen: FrozenLoader = load_frozen_backbone
) -> Pipeline:
    networks, meshes = networks_by_channel(model, runtime, load_frozen), StoredMeshes(store)
    predictor = LocalViewpointPredictor(networks[KIND], meshes)
    renderer = LocalRenderer(meshes, model.config.rendering, runtime)

    def readers() -> int:
        by_default = 0 if networks[KIND].device == "cpu" else min(MOST_READERS, os.cpu_count() or 1)
        return by_default if runtime.readers is None else runtime.readers

    return Pipeline(model, LocalSketchEncoder(networks), predictor, renderer, LocalEmbedder(networks), Workers(readers))
