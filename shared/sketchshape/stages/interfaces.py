"""The stages that indexing and searching are written against, in this process or in others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import ViewStyle
from sketchshape.models.folder import Model
from sketchshape.models.runtime.runners import Views
from sketchshape.system.isolation import Workers

Floats = NDArray[np.floating]
Pictures = NDArray[np.uint8]
Flags = NDArray[np.bool_]
MeshSource = str | bytes  # the key of a stored render mesh, or one that is only passing, encoded


@dataclass(frozen=True)
class SketchEmbeddings:
    semantic: Floats  # (sketches, D), of unit length: what is drawn
    view_specific: Floats  # (sketches, turns, E), of unit length: how it looks, in each anticlockwise quarter turn
    descriptor: Floats  # (sketches, d), for the viewpoint predictor


@dataclass(frozen=True)
class ShapeEmbeddings:
    semantic: Floats  # (shapes, D), pooled over all views
    view_specific: Floats  # (shapes, views, E), of a mesh's line views


class SketchEncoder(Protocol):
    def encode(self, sketches: Pictures) -> SketchEmbeddings:
        """From sketches in normal form, (sketches, 256, 256)."""

    def read(self, text: str) -> tuple[Floats, Floats]:
        """The semantic vector (D,) of some words, and the unit vector (width,) of what they add to any text."""

    def glance(self, sketches: Pictures) -> Floats:
        """The log odds (sketches,) that each normal form is of a page, with more on it than one plain view."""

    def segment(self, inks: Pictures) -> Floats:
        """The page reader's maps (N, 3, side, side), in log odds, of squares of a page (N, side, side, 3)."""


class ViewpointPredictor(Protocol):
    def describe(self, mesh: MeshSource) -> Floats:
        """The descriptor of a mesh's surface."""

    def predict(self, sketch: Floats, surfaces: Floats, likeness: Floats) -> Floats:
        """Azimuths, elevations and rolls (shapes, cameras, 3) for one sketch's descriptor.

        `likeness` (shapes, poses) is the sketch's similarity to each shape in each of the model's poses.
        """


class Renderer(Protocol):
    def render(
        self,
        meshes: Sequence[MeshSource],
        angles: Floats,
        style: ViewStyle,
        size: int,
        cuts: Flags | None = None,
        steady: bool = False,
    ) -> Views:
        """(shapes, views, size, size) for azimuths, elevations and any rolls (shapes, views, 2 or 3).

        Painted ones have red, green and blue as a last axis. `cuts` (shapes, views) says which are sections. A `steady`
        view is not cropped. A stored photo is its every view.
        """


class Embedder(Protocol):
    def embed(self, channel: str, lines: Views | None, shaded: Views | None) -> ShapeEmbeddings:
        """By kind's or look's networks, from views in the styles that those see (shapes, views, size, size)."""

    def embed_photos(self, channel: str, photos: Pictures) -> ShapeEmbeddings:
        """From photos in normal form, (photos, 256, 256). Each has one view."""

    def embed_colours(self, pictures: Pictures) -> Floats:
        """The kind backbone's unit vectors (N, width) of painted views or photos (N, size, size, 3)."""

    def patches(self, lines: Views) -> Floats:
        """Unit vectors (N, side, side, E) of drawings or line views (N, size, size)."""

    def recognise(self, pictures: Views) -> Floats:
        """How much each shaded view (N, size, size) looks like any thing that the model has a word for."""


@dataclass(frozen=True)
class Pipeline:
    """One model's four stages."""

    model: Model
    encoder: SketchEncoder
    predictor: ViewpointPredictor
    renderer: Renderer
    embedder: Embedder
    readers: Workers = field(default_factory=Workers)  # of files, for stages that are faster than one core can feed
