"""Changing a tree of settings from the command line."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import ValidationError

from sketchshape.api.errors import InputError
from sketchshape.system.sections import Section

S = TypeVar("S", bound=Section)


def override(original: S, settings: Iterable[str], keys: str) -> S:
    """`settings` are such as `losses.view=0`. `keys` tells someone who gave a wrong key where the right ones are."""
    values = original.model_dump(mode="json")
    for setting in settings:
        path, equals, text = setting.partition("=")
        *parents, name = path.split(".")
        section: Any = values
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        if not equals or not isinstance(section, dict) or name not in section:
            raise InputError(f"{setting} is not KEY=VALUE with a key of {keys}")
        try:
            section[name] = text if isinstance(section[name], str) else json.loads(text)
        except ValueError:
            raise InputError(f"the value of {path} must be JSON, such as 3, true, null or [64, 64]") from None
        if isinstance(section[name], dict):
            with suppress(ValidationError):  # fill in its defaults, for later settings to change
                values = original.model_validate(values).model_dump(mode="json")
    try:
        return original.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
