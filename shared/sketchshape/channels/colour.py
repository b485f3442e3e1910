"""Colour: which of the painted versions is it?"""

import numpy as np
from PIL import Image

from sketchshape.api.options import COLOUR
from sketchshape.api.queries import NormalPhoto
from sketchshape.catalog.features import Features
from sketchshape.channels.interface import Channel
from sketchshape.channels.probe import Probe
from sketchshape.channels.sitting import Sitting
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.geometry.palettes import COLOURS, colours_named, palette
from sketchshape.models.runtime.runners import on_host
from sketchshape.rendering.painting import ALL_ROUND, visible_palette
from sketchshape.stages.interfaces import Floats
from sketchshape.system.vectors import unit
from sketchshape.vectors.rows import ChannelLayout, Row

AWAY = 0.3  # of the unwanted examples together, beside the wanted ones' 1
GROUND_LEVELS = 24  # within which a photo's pixel is of its ground


class Colour(Channel):
    """The backbone's embedding of one painted view, and then the square roots of the palette's shares.

    It sees only painted shapes. It serves words, photos and examples, and a drawing alone goes by shape.
    """

    name = COLOUR

    @property
    def layout(self) -> ChannelLayout:
        return ChannelLayout(1, self.config.backbone.descriptor_shape[1] + len(COLOURS))

    def make(self, sitting: Sitting) -> list[Features]:
        views = on_host(sitting.views("painted", ALL_ROUND[:1], self.config.side("shaded")))[:, 0]
        shares = [visible_palette(decode_mesh(sitter.painted or b"")) for sitter in sitting.sitters]
        return [
            Features(each[None]) for each in np.hstack([self.pipeline.embedder.embed_colours(views), np.sqrt(shares)])
        ]

    def heeds(self, probe: Probe) -> bool:
        examples = probe.features, *(row.features for row in (*probe.more_like, *probe.not_like))
        is_in_colour = probe.photo is not None and probe.photo.colours is not None
        return bool(probe.text) or is_in_colour or any(COLOUR in features for features in examples)

    def wants(self, probe: Probe) -> Floats:
        """A colour that is named takes the place of an example's, as in "this one, in red"."""
        weights, size = self.config.search.colour, self.layout.size - len(COLOURS)
        liked, unliked = (
            [features[COLOUR].vectors[0] for features in examples if COLOUR in features]
            for examples in (
                [probe.features, *(r.features for r in probe.more_like)],
                [r.features for r in probe.not_like],
            )
        )
        if probe.photo and probe.photo.colours is not None:
            liked.append(self._of_photo(probe.photo))
        wanted = np.zeros(self.layout.size)
        named, says_more = colours_named(probe.text)
        if not named:
            wanted += sum(liked) / max(len(liked), 1) - AWAY * sum(unliked) / max(len(unliked), 1)
            wanted *= np.repeat([weights.picture, weights.palette], [size, len(COLOURS)])
        is_alone = probe.source == "words"
        if probe.phrase is not None and (says_more or is_alone):
            wanted[:size] += (weights.words if is_alone else weights.words_beside) * probe.phrase
        wanted[size:] += (weights.named if is_alone else weights.named_beside) * unit(np.isin(COLOURS, named) * 1.0)
        return wanted.astype(np.float32)

    def handicap(self, probe: Probe) -> float:
        """What has no paint lacks the colours that are wanted."""
        return float(np.linalg.norm(probe.wishes[COLOUR][-len(COLOURS) :].clip(min=0)))

    def vouches(self, probe: Probe, hit: Row) -> bool:
        if probe.source != "words" or probe.phrase is None or COLOUR not in hit.features:
            return False
        return bool(hit.features[COLOUR].vectors[0, : -len(COLOURS)] @ probe.phrase >= self.config.search.colour.good)

    def _of_photo(self, photo: NormalPhoto) -> Floats:
        """Its palette is of its middle, without whatever is as its rim."""
        assert photo.colours is not None
        side, pixels = self.config.side("shaded"), photo.colours[::4, ::4]
        picture = np.asarray(Image.fromarray(photo.colours).resize((side, side), Image.Resampling.BOX))
        ground = np.median(np.concatenate([pixels[[0, -1]], pixels.swapaxes(0, 1)[[0, -1]]]), axis=(0, 1))
        is_near = np.hypot(*np.indices(pixels.shape[:2]) / len(pixels) - 0.5) < 0.4
        is_thing = is_near & (np.abs(pixels - ground).max(axis=2) > GROUND_LEVELS)
        shares = palette(pixels[is_thing if is_thing.any() else is_near] / 255)
        return np.concatenate([self.pipeline.embedder.embed_colours(picture[None])[0], np.sqrt(shares)])
