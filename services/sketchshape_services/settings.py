"""The settings of this machine, read from `SKETCHSHAPE_*` variables."""

from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from sketchshape.options import Backend, Precision, Runtime

_DEFAULT = Runtime()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKETCHSHAPE_", env_ignore_empty=True)

    device: str = _DEFAULT.device
    renderer: Backend = _DEFAULT.renderer
    precision: Precision = _DEFAULT.precision
    threads: NonNegativeInt = _DEFAULT.threads
    backbone: Path | None = _DEFAULT.backbone
    cache: Path = _DEFAULT.cache
    wait: NonNegativeFloat = 30

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.device, self.renderer, self.precision, self.threads, self.backbone, self.cache)
