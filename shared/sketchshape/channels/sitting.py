"""Shapes before the stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sketchshape.api.options import ViewStyle
from sketchshape.models.runtime.runners import Views
from sketchshape.sketches.photos import decode_photo
from sketchshape.stages.interfaces import Flags, Floats, MeshSource, Pipeline, ShapeEmbeddings


@dataclass(frozen=True)
class Sitter:
    """One shape, standing."""

    form: bytes  # its render mesh, or a photo's normal form
    painted: bytes | None = None
    source: Callable[[bytes], MeshSource] = bytes  # how the stages get at either


class Sitting:
    """Some meshes, or some photos, whose features are made together. What two channels both need is made once."""

    def __init__(self, pipeline: Pipeline, sitters: Sequence[Sitter]) -> None:
        self.pipeline, self.sitters, self._embedded = pipeline, sitters, cache(self._embed)
        self.photos = [photo.picture for sitter in sitters if (photo := decode_photo(sitter.form))]

    @cached_property
    def meshes(self) -> list[MeshSource]:
        return [sitter.source(sitter.form) for sitter in self.sitters]

    def views(self, style: ViewStyle, angles: Floats, size: int, cuts: Flags | None = None) -> Views:
        """(shapes, views, size, size) from the same cameras (views, 2 or 3) for each. A photo is its every view."""
        meshes = (
            [each.source(each.painted or each.form) for each in self.sitters] if style == "painted" else self.meshes
        )
        cuts = None if cuts is None else np.stack([cuts] * len(meshes))
        return self.pipeline.renderer.render(meshes, np.stack([angles] * len(meshes)), style, size, cuts)

    def embeddings(self, channel: str) -> ShapeEmbeddings:
        """Of the model's fixed views, by the networks that kind or look runs."""
        return self._embedded(self.pipeline.model.config.network_of(channel))

    def _embed(self, channel: str) -> ShapeEmbeddings:
        if self.photos:
            return self.pipeline.embedder.embed_photos(channel, np.stack(self.photos))
        config = self.pipeline.model.config
        views = {s: self.views(s, config.angles(s), config.side(s), config.cuts(s)) for s in config.styles(channel)}
        return self.pipeline.embedder.embed(channel, views.get("lines"), views.get("shaded"))
