"""A query as the channels are given it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sketchshape.api.queries import Drawing, NormalPhoto
from sketchshape.catalog.features import Features
from sketchshape.stages.interfaces import Floats
from sketchshape.vectors.rows import Row


@dataclass(frozen=True)
class Probe:
    """What was asked with, and what the stages made of it. It is made once, however many hits are wanted."""

    source: Literal["sketch", "photo", "shape", "words"]
    semantic: Floats  # (D,)
    views: Floats | None = None  # (pictures, turns, E): of each sketch, of a photo, or of a shape's line views
    descriptors: Floats | None = None  # (sketches, d), for the viewpoint predictor
    drawings: tuple[Drawing, ...] = ()  # that the views are of
    photo: NormalPhoto | None = None
    features: Mapping[str, Features] = field(default_factory=dict)  # of a shape or a photo, by channel
    text: str = ""
    phrase: Floats | None = None  # (width,): the text as the backbone has it
    words: Floats | None = None  # (D,), where words go with views
    more_like: tuple[Row, ...] = ()
    not_like: tuple[Row, ...] = ()
    wishes: Mapping[str, Floats] = field(default_factory=dict)  # what each further channel that has a say looks for

    @property
    def is_of_a_page(self) -> bool:
        return any(drawing.kind != "sketch" for drawing in self.drawings)
