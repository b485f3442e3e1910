"""The base of every group of settings that is stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """It cannot be changed, and refuses a key that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")
