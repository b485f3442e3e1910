"""The fields of a `Filter` as the flags of a command, or the parameters of a route."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

from sketchshape.api.filters import Filter, Texts

Function = Callable[..., Any]


def taking_filters(
    spell: Callable[[str], object], size: Function, checking: Callable[[], Any] = nullcontext
) -> Callable[[Function], Function]:
    """Decorates a function that takes a dict of `filters`, so that it takes each one by its name.

    `spell` makes a face's annotation from a help text. The parameters of `size` are how that face writes a range, and
    it gives the filters that they mean. One that is given for each value, such as a tag, is named in the singular.
    """
    plain = {each.name.removesuffix("s" * (each.type is Texts)): each for each in fields(Filter) if each.name != "size"}
    of_size, keyword = inspect.signature(size).parameters, inspect.Parameter.KEYWORD_ONLY
    added = [parameter.replace(kind=keyword) for parameter in of_size.values()]
    for name, each in plain.items():
        kind: Any = list[str] | None if each.type is Texts else each.type
        annotation = Annotated[kind, spell(f"Only entries {each.metadata['only']}.")]
        added.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))

    def decorate(function: Function) -> Function:
        @wraps(function)
        def wrapper(**given: Any) -> Any:
            filters = {each.name: value for name, each in plain.items() if (value := given.pop(name)) is not None}
            filters |= size(**{name: given.pop(name) for name in of_size})
            with checking():
                Filter(**filters)
            return function(**given, filters=filters)

        own = [each for each in inspect.signature(function).parameters.values() if each.name != "filters"]
        wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return wrapper

    return decorate
