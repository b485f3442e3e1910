"""The embedder, run in this process."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sketchshape.api.options import COLOUR, KIND, LOOK, Style
from sketchshape.models.loading import Networks
from sketchshape.models.runtime.runners import Views
from sketchshape.sketches.normal import CANVAS, shrink
from sketchshape.stages.interfaces import Floats, Pictures, ShapeEmbeddings

# The mean difference, in levels, within which two views are one. Facets shade a round thing a little differently
# from each side, but a line that only one view has is what tells two parts apart.
SAME_VIEW = {"shaded": 1, "lines": 0}


class LocalEmbedder:
    def __init__(self, networks: Mapping[str, Networks]) -> None:
        self.networks, self.config = networks, networks[KIND].config

    def warm_up(self) -> None:
        def blank(side: int) -> Pictures:
            return np.array([0, 255], np.uint8).repeat(side * side).reshape(1, 2, side, side)

        config = self.config
        for channel in {config.network_of(KIND), config.network_of(LOOK)}:
            views = {style: blank(config.side(style)) for style in config.styles(channel)}
            self.embed(channel, views.get("lines"), views.get("shaded"))
            if "shaded" in views or config.of_channel(channel).takes_photos:
                self.embed_photos(channel, blank(CANVAS)[0, :1])
        if config.has_patches:
            self.patches(blank(config.side("lines"))[0])
        if config.has_vocabulary:
            self.recognise(blank(config.backbone.size)[0])
        if COLOUR in config.channels:
            self.embed_colours(blank(config.side("shaded"))[0, :1, ..., None].repeat(3, axis=3))

    def embed(self, channel: str, lines: Views | None, shaded: Views | None) -> ShapeEmbeddings:
        both = self._embed(channel, {"lines": lines, "shaded": shaded})
        return replace(both, view_specific=both.view_specific[:, : 0 if lines is None else lines.shape[1]])

    def embed_photos(self, channel: str, photos: Pictures) -> ShapeEmbeddings:
        """To the networks, a photo is one shaded view."""
        side = self.networks[channel].config.backbone.side("shaded")
        return self._embed(channel, {"shaded": np.stack([shrink(photo, side) for photo in photos])[:, None]})

    def embed_colours(self, pictures: Pictures) -> Floats:
        vectors = self.networks[KIND].describe_colours(pictures)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def patches(self, lines: Views) -> Floats:
        return self.networks[LOOK].patches(lines)

    def recognise(self, pictures: Views) -> Floats:
        return self.networks[KIND].run("recognise", _describe_once(self.networks[KIND], pictures[None], "shaded")[0])[0]

    def _embed(self, channel: str, views: Mapping[Style, Views | None]) -> ShapeEmbeddings:
        """The semantic vector pools all the views, and each has a view-specific one."""
        networks, given = self.networks[channel], {style: its for style, its in views.items() if its is not None}
        descriptors = np.concatenate([_describe_once(networks, its, style) for style, its in given.items()], axis=1)
        is_shaded = np.repeat([style == "shaded" for style in given], [its.shape[1] for its in given.values()])
        return ShapeEmbeddings(*networks.run("shape", descriptors, is_shaded.astype(np.float32)))


def _describe_once(networks: Networks, views: Views, style: Style) -> Floats:
    """Of (shapes, views, size, size). A symmetric shape has equal ones, but fetching them from a GPU would not pay."""
    pictures = views.reshape(-1, *views.shape[2:])
    if isinstance(views, np.ndarray):
        firsts = [len(own) * number + _first_alike(own, SAME_VIEW[style]) for number, own in enumerate(views)]
        distinct, places = np.unique(np.concatenate(firsts), return_inverse=True)
        descriptors = networks.describe(pictures[distinct], style)[places]
    else:
        descriptors = networks.describe(pictures, style)
    return descriptors.reshape(*views.shape[:2], *descriptors.shape[1:])


def _first_alike(pictures: Pictures, tolerance: float) -> np.ndarray:
    """For each, the place of the first that is within a mean difference of it."""
    means, firsts = pictures.mean(axis=(1, 2)), np.arange(len(pictures))
    for place, picture in enumerate(pictures):
        near = (firsts[:place] == np.arange(place)) & (np.abs(means[:place] - means[place]) <= tolerance)
        gaps = ((n, np.abs(pictures[n] - picture.astype(np.int16)).mean()) for n in np.flatnonzero(near))
        firsts[place] = next((other for other, gap in gaps if gap <= tolerance), place)
    return firsts
