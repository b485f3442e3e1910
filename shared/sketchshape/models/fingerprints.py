"""What each channel's features depend on, as a hash. Two models that agree in it share those features."""

import hashlib
import json
from collections.abc import Callable

import safetensors.numpy

from sketchshape.api.errors import InputError
from sketchshape.api.options import KIND, LOOK
from sketchshape.models.config import ModelConfig

NOT_OF_KIND = "look.", "look_viewer.", "reader."  # how the names of such weights begin


def channel_fingerprints(config: ModelConfig, weights: bytes) -> dict[str, str]:
    """A further channel depends on its own settings, and on all that kind does."""
    try:
        arrays = safetensors.numpy.load(weights)
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(f"the weights of {config.name} do not fit its config: {error}") from None

    def of_networks(own: ModelConfig, is_theirs: Callable[[str], bool]) -> str:
        views = [view for view in own.views if view.style == "shaded" or not own.look]
        sections = [own.backbone, own.heads, own.whitening, own.viewer, own.student, own.rendering, *views]
        digest = hashlib.sha256(json.dumps([each and each.model_dump(mode="json") for each in sections]).encode())
        for name in sorted(filter(is_theirs, arrays)):
            digest.update(name.encode() + arrays[name].tobytes())
        return digest.hexdigest()

    kind = of_networks(config, lambda name: not name.startswith(NOT_OF_KIND))
    look = of_networks(config.of_channel(LOOK), lambda name: name.startswith("look.")) if config.look else kind
    causes = {KIND: kind, LOOK: look} | {name: [kind, settings] for name, settings in config.more_channels.items()}
    texts = {name: json.dumps([name, cause], sort_keys=True) for name, cause in causes.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:24] for name, text in texts.items()}
