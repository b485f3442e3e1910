"""A model folder: `config.json`, `weights.safetensors` and a card."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cached_property
from importlib import resources
from pathlib import Path

from pydantic import ValidationError

from sketchshape.api.errors import InputError
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.config import MODEL_FORMAT, ModelConfig
from sketchshape.models.fingerprints import channel_fingerprints
from sketchshape.system.atomic import write_atomically

CONFIG, WEIGHTS, CARD = "config.json", "weights.safetensors", "README.md"
SHIPPED = Path(str(resources.files("sketchshape.models") / "shipped"))
# The sections that vectors depend on: those of format 1, and later ones, which count only if a file has them.
FINGERPRINTED, FINGERPRINTED_IF_GIVEN = (
    ("backbone", "views", "heads", "viewer"),
    ("rendering", "look", "student", "reader", "more_channels"),
)


class NewerModelError(InputError):
    """Its format is that of a later release."""


class Model:
    """A model's files, wherever they are kept. Its weights are read only when needed: with a warm cache, never."""

    def __init__(
        self,
        read: Callable[[str], bytes | None],
        place: object,
        fingerprint: str = "",
        channels: dict[str, str] | None = None,
    ) -> None:
        """A library knows the fingerprints of its own copy."""
        self._read, self._place, self._fingerprint, self._channels = read, place, fingerprint, channels
        try:
            self._sections = json.loads(self._require(CONFIG))
            if self._sections["format"] > MODEL_FORMAT:
                raise NewerModelError(
                    f"{place} holds a model in format {self._sections['format']}, and this sketchshape "
                    f"reads up to format {MODEL_FORMAT}; upgrade sketchshape"
                )
            self.config = ModelConfig.model_validate(self._sections)
        except InputError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{CONFIG} in {place}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{CONFIG} in {place} is not a sketchshape model's") from None

    @property
    def weights(self) -> bytes:
        return self._require(WEIGHTS)

    @cached_property
    def fingerprint(self) -> str:
        return self._fingerprint or self.fingerprint_with(self.weights)

    @cached_property
    def channels(self) -> dict[str, str]:
        """Each one's fingerprint, by name."""
        return self._channels or channel_fingerprints(self.config, self.weights)

    def fingerprint_with(self, weights: bytes) -> str:
        """Made from the file as written, so that new settings with defaults leave it as it is."""
        # A whitening needs no place here, as the sizes and values of its weights say all of it.
        sections = [self._sections.get(name) for name in FINGERPRINTED]
        sections += [{name: self._sections[name]} for name in FINGERPRINTED_IF_GIVEN if self._sections.get(name)]
        return hashlib.sha256(json.dumps(sections, sort_keys=True).encode() + weights).hexdigest()[:24]

    def files(self) -> dict[str, bytes]:
        card = self._read(CARD)
        return {WEIGHTS: self.weights, CONFIG: self._require(CONFIG)} | ({CARD: card} if card else {})

    def _require(self, name: str) -> bytes:
        if (data := self._read(name)) is None:
            raise InputError(f"{self._place} has no model's {name}")
        return data


def find_model(name: str | os.PathLike[str]) -> Model:
    """A shipped model by its name, or a model folder by its path."""
    shipped = sorted(folder.name for folder in SHIPPED.iterdir())
    folder = SHIPPED / name if name in shipped else Path(name).expanduser()
    if not folder.is_dir():
        raise InputError(f"there is no model {name}; give a model folder, or one of {', '.join(shipped)}")
    return Model(lambda file: (folder / file).read_bytes() if (folder / file).is_file() else None, folder)


def is_shipped_as(model: Model, name: object) -> bool:
    return name == model.config.name and any(name == folder.name for folder in SHIPPED.iterdir())


def from_a_caller(model: Model) -> Model:
    """Refuses one that would have a server download what its operator has not chosen."""
    for backbone in model.config.backbones:
        if isinstance(backbone, FrozenBackbone):
            backbone.check_download_is_usual()
    return model


def check_is_free(folder: Path) -> None:
    """For a new model, before the work of making it."""
    if (folder / CONFIG).exists():
        raise InputError(f"{folder} already holds a model; choose another folder")
    if taken := next((name for name in (WEIGHTS, CARD) if (folder / name).exists()), None):
        raise InputError(f"{folder} has a {taken} of its own, which a model would overwrite; choose another folder")


def save_model(folder: Path, config: ModelConfig, weights: bytes, card: str) -> None:
    """The config comes last, as it is what makes a folder a model."""
    write_atomically(folder / WEIGHTS, weights)
    write_atomically(folder / CARD, card.encode())
    current = config.model_copy(update={"format": MODEL_FORMAT})
    write_atomically(folder / CONFIG, current.model_dump_json(indent=2).encode() + b"\n")
