"""The stages, run in this process. Each loads what it needs when it is first used."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.errors import LibraryError
from sketchshape.geometry.mesh import Mesh, decode_mesh, sample_surface
from sketchshape.models.backbones.frozen import FrozenLoader, load_frozen_backbone
from sketchshape.models.folder import Model
from sketchshape.models.loading import Networks
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.options import Runtime, Style
from sketchshape.rendering.appearance import Appearance
from sketchshape.sketches.normal import CANVAS, shrink
from sketchshape.sketches.photos import NormalPhoto, decode_photo
from sketchshape.stages.interfaces import Floats, MeshSource, Pictures, Pipeline, ShapeEmbeddings, SketchEmbeddings
from sketchshape.storage.store import Store

if TYPE_CHECKING:
    from sketchshape.rendering.renderer import MeshRenderer

CACHED_MESHES = 32


class LocalSketchEncoder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def warm_up(self) -> None:
        self.encode(np.zeros((1, CANVAS, CANVAS), np.uint8))
        if self.networks.model.config.reads_words:
            self.read("chair")

    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        embeddings = _encode(self.networks, sketches)
        if look := self.networks.look:
            return replace(embeddings, view_specific=_encode(look, sketches).view_specific)
        return embeddings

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
    def __init__(self, meshes: StoredMeshes, appearance: Appearance, runtime: Runtime) -> None:
        self.meshes, self.appearance, self.runtime = meshes, appearance, runtime

    @cached_property
    def renderer(self) -> "MeshRenderer":
        from sketchshape.rendering.renderer import MeshRenderer

        return MeshRenderer.create(self.appearance, self.runtime.renderer, resolve_device(self.runtime.device))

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

        def blank(side: int) -> Pictures:
            return np.zeros((1, 1, side, side), np.uint8)

        has_shaded = len(config.angles("shaded")) > 0
        self.embed(blank(config.side("lines")), blank(config.side("shaded")) if has_shaded else None)
        if has_shaded or config.takes_photos:
            self.embed_photos(blank(CANVAS)[0])
        if config.has_vocabulary:
            self.recognise(blank(config.backbone.size)[0])

    def embed(self, lines: Pictures, shaded: Pictures | None) -> ShapeEmbeddings:
        if look := self.networks.look:
            assert shaded is not None
            kind = _embed(self.networks, {"shaded": shaded})
            return replace(kind, view_specific=_embed(look, {"lines": lines}).view_specific)
        both = _embed(self.networks, {"lines": lines} if shaded is None else {"lines": lines, "shaded": shaded})
        return replace(both, view_specific=both.view_specific[:, : lines.shape[1]])

    def embed_photos(self, photos: Pictures) -> ShapeEmbeddings:
        embeddings = _embed_photos(self.networks, photos)
        if look := self.networks.look:
            return replace(embeddings, view_specific=_embed_photos(look, photos).view_specific)
        return embeddings

    def recognise(self, pictures: Pictures) -> Floats:
        return self.networks.run("recognise", self.networks.describe(pictures, "shaded"))[0]


def _encode(networks: Networks, sketches: Pictures) -> SketchEmbeddings:
    inputs = np.stack([networks.config.as_input(sketch) for sketch in sketches])
    return SketchEmbeddings(*networks.run("sketch", networks.describe(inputs, "lines")))


def _embed(networks: Networks, views: dict[Style, Pictures]) -> ShapeEmbeddings:
    """The semantic vector pools all the views, and each has a view-specific one."""
    descriptors, is_shaded = [], []
    for style, pictures in views.items():
        shapes, count, *sides = pictures.shape
        described = networks.describe(pictures.reshape(-1, *sides), style)
        descriptors.append(described.reshape(shapes, count, *described.shape[1:]))
        is_shaded += [style == "shaded"] * count
    return ShapeEmbeddings(*networks.run("shape", np.concatenate(descriptors, axis=1), np.array(is_shaded, np.float32)))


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
    return Pipeline(model, LocalSketchEncoder(networks), predictor, renderer, LocalEmbedder(networks))
