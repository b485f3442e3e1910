"""The backbones by kind."""

import importlib
import pkgutil
from functools import cache
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, SerializeAsAny

from sketchshape.models import backbones
from sketchshape.models.backbones.interface import Backbone

B = TypeVar("B", bound=Backbone)

_registered: dict[str, type[Backbone]] = {}


def register_backbone(backbone: type[B]) -> type[B]:
    """A class decorator. Configs name the class by the default of its `kind`."""
    kind = backbone.model_fields["kind"].default
    if _registered.setdefault(kind, backbone) is not backbone:
        raise ValueError(f"there is a backbone of the kind {kind} already")
    return backbone


def registered_backbones() -> dict[str, type[Backbone]]:
    _import_own_backbones()
    return dict(sorted(_registered.items()))


@cache
def _import_own_backbones() -> None:
    for module in pkgutil.iter_modules(backbones.__path__, f"{backbones.__name__}."):
        importlib.import_module(module.name)


def _by_kind(section: object) -> Backbone:
    if isinstance(section, Backbone):
        return section
    known = registered_backbones()
    kind = str(section.get("kind")) if isinstance(section, dict) else None
    if kind not in known:
        raise ValueError(f"its kind must be one of {', '.join(known)}")
    return known[kind].model_validate(section)


AnyBackbone = Annotated[SerializeAsAny[Backbone], BeforeValidator(_by_kind)]  # the type of a config's field
