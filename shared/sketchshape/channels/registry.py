"""The channels by name, and a model's together."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TypeVar

from sketchshape.api.errors import SetupError
from sketchshape.catalog.features import Features
from sketchshape.channels.colour import Colour
from sketchshape.channels.interface import Channel
from sketchshape.channels.kind import Kind
from sketchshape.channels.look import Look
from sketchshape.channels.sitting import Sitter, Sitting
from sketchshape.sketches.photos import decode_photo
from sketchshape.stages.interfaces import Pipeline
from sketchshape.vectors.rows import IndexLayout

C = TypeVar("C", bound=Channel)

_registered: dict[str, type[Channel]] = {each.name: each for each in (Kind, Look, Colour)}


def register_channel(channel: type[C]) -> type[C]:
    """A class decorator. A model then has the channel if its `more_channels` names it."""
    if _registered.setdefault(channel.name, channel) is not channel:
        raise ValueError(f"there is a channel called {channel.name} already")
    return channel


class Channels(dict[str, Channel]):
    """Those of a pipeline's model, by name."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, config = pipeline, pipeline.model.config
        if unknown := sorted(set(config.channels) - _registered.keys()):
            raise SetupError(f"the model {config.name} has the channel {unknown[0]}; import the code that registers it")
        super().__init__({name: _registered[name](pipeline) for name in config.channels})

    @property
    def layout(self) -> IndexLayout:
        return {name: channel.layout for name, channel in self.items()}

    def due(self, waiting: Collection[str]) -> tuple[str, ...]:
        """Those of an entry's next pass, and of the passes before it."""
        turn = min((channel.turn for name, channel in self.items() if name in waiting), default=0)
        return tuple(name for name, channel in self.items() if channel.turn <= turn)

    def make(self, wanted: Sequence[tuple[Sitter, Collection[str]]]) -> list[dict[str, Features]]:
        """Each sitter's features, in the channels that are named beside it."""
        together = defaultdict(list)
        for place, (sitter, names) in enumerate(wanted):
            for name in names:
                together[name, decode_photo(sitter.form) is None].append(place)
        sittings = {tuple(its): Sitting(self.pipeline, [wanted[n][0] for n in its]) for its in together.values()}
        made: list[dict[str, Features]] = [{} for _ in wanted]
        for (name, _), places in together.items():
            for place, features in zip(places, self[name].make(sittings[tuple(places)]), strict=True):
                made[place][name] = features
        return made
