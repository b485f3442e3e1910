"""The stages, run in this process. Each loads what it needs when it is first used."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.errors import LibraryError
from sketchshape.geometry.mesh import Mesh, decode_mesh, sample_surface
from sketchshape.models.backbone import BackboneLoader, load_siglip_backbone
from sketchshape.models.folder import Model
from sketchshape.models.loading import Networks
from sketchshape.models.runners import resolve_device
from sketchshape.options import Runtime, Style
from sketchshape.retrieval.stages import Floats, MeshSource, Pictures, Pipeline, ShapeEmbeddings, SketchEmbeddings
from sketchshape.sketches.normal import CANVAS, shrink
from sketchshape.sketches.photos import NormalPhoto, decode_photo
from sketchshape.storage.store import Store

if TYPE_CHECKING:
    from sketchshape.rendering.renderer import MeshRenderer

CACHED_MESHES = 32
STYLES: tuple[Style, ...] = ("lines", "shaded")


class LocalSketchEncoder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def warm_up(self) -> None:
        self.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
        if self.networks.model.config.reads_words:
            self.read("chair")

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        size = self.networks.model.config.backbone.side("lines")
        descriptors = self.networks.describe(np.stack([shrink(sketch, size) for sketch in sketches]), "lines")
        return SketchEmbeddings(*self.networks.run("sketch", descriptors))

    def read(self, text: str) -> Floats:
        return self.networks.run("text", self.networks.read(text))[0][0]


class StoredMeshes:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._stored = lru_cache(CACHED_MESHES)(self._read)  # a key names its content, so it never goes stale

    def get(self, mesh: MeshSource) -> Mesh | NormalPhoto:
        return self._stored(mesh) if isinstance(mesh, str) else decode_mesh(mesh)

    def _read(self, key: str) -> Mesh | NormalPhoto:
        if (data := self.store.get(key)) is None:
            raise LibraryError(f"{key} is missing from the library; remove its entry and add it again")
        return decode_photo(data) or decode_mesh(data)


class LocalViewpointPredictor:
    def __init__(self, networks: Networks, meshes: StoredMeshes) -> None:
        self.networks, self.meshes = networks, meshes

    def warm_up(self) -> None:
        if self.networks.model.config.viewer:
            self.networks.runner("surface")
            self.networks.runner("cameras")

    def describe(self, mesh: MeshSource) -> Floats:
        viewer, surface = self.networks.model.config.viewer, self.meshes.get(mesh)
        assert viewer and isinstance(surface, Mesh)
        return self.networks.run("surface", sample_surface(surface, viewer.points)[None])[0][0]

    def predict(self, sketch: Floats, surfaces: Floats, likeness: Floats) -> Floats:
        return self.networks.run("cameras", np.tile(sketch, (len(surfaces), 1)), surfaces, likeness)[0]


class LocalRenderer:
    def __init__(self, meshes: StoredMeshes, runtime: Runtime) -> None:
        self.meshes, self.runtime = meshes, runtime

    @cached_property
    def renderer(self) -> "MeshRenderer":
        from sketchshape.rendering.renderer import MeshRenderer

        return MeshRenderer.create(self.runtime.renderer, resolve_device(self.runtime.device))

    def warm_up(self) -> None:
        self.renderer.pictures(Mesh(np.eye(3), np.array([[0, 1, 2]])), np.zeros((1, 2)), "lines", 16)

    def render(self, mesh: MeshSource, angles: Floats, style: Style, size: int) -> Pictures:
        if isinstance(shown := self.meshes.get(mesh), NormalPhoto):
            return np.stack([shrink(shown.picture, size)] * len(angles))
        return self.renderer.pictures(shown, angles, style, size)


class LocalEmbedder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def warm_up(self) -> None:
        config = self.networks.model.config
        lines, shaded = (np.zeros((1, 1, side, side), np.uint8) for side in map(config.backbone.side, STYLES))
        self.embed(lines, shaded if len(config.angles("shaded")) or config.takes_photos else None)
        if config.heads.kind == "aligned":
            self.recognise(lines[0])

    def embed(self, lines: Pictures | None, shaded: Pictures | None) -> ShapeEmbeddings:
        described = [
            self._describe(v, style) for v, style in zip((lines, shaded), STYLES, strict=True) if v is not None
        ]
        descriptors = np.concatenate(described, axis=1)
        line_views = 0 if lines is None else lines.shape[1]
        is_shaded = (np.arange(descriptors.shape[1]) >= line_views).astype(np.float32)
        semantic, view_specific = self.networks.run("shape", descriptors, is_shaded)
        return ShapeEmbeddings(semantic, view_specific[:, : line_views or None])

    def recognise(self, pictures: Pictures) -> Floats:
        return self.networks.run("recognise", self.networks.describe(pictures, "shaded"))[0]

    def _describe(self, views: Pictures, style: Style) -> Floats:
        descriptors = self.networks.describe(views.reshape(-1, *views.shape[2:]), style)
        return descriptors.reshape(*views.shape[:2], *descriptors.shape[1:])


def local_pipeline(
    model: Model, store: Store, runtime: Runtime, load_backbone: BackboneLoader = load_siglip_backbone
) -> Pipeline:
    networks, meshes = Networks(model, runtime, load_backbone), StoredMeshes(store)
    predictor, renderer = LocalViewpointPredictor(networks, meshes), LocalRenderer(meshes, runtime)
    return Pipeline(model, LocalSketchEncoder(networks), predictor, renderer, LocalEmbedder(networks))
