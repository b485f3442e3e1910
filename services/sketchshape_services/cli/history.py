"""The history command."""

from dataclasses import asdict
from typing import Annotated

import typer

from sketchshape import Event
from sketchshape.api.limits import MAX_PAGE
from sketchshape_services.cli import options, output


def history(
    entry: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this entry's, by its id or name.")] = None,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    offset: Annotated[int, typer.Option(min=0, help="How many to pass over.")] = 0,
    count: Annotated[int, typer.Option(min=1, max=MAX_PAGE)] = 100,
    as_json: options.JsonOption = False,
) -> None:
    """List who changed what and when, the latest first."""
    with options.open_library(library, server) as shapes:
        events = shapes.history(entry, offset=offset, count=count)
    if as_json:
        for event in events:
            output.print_json(asdict(event))
    else:
        rows = ((output.when(each.time), each.by, each.action, each.name, _differences(each)) for each in events)
        output.print_table(["when", "by", "action", "name", "what differs"], rows)


def _differences(event: Event) -> str:
    if event.action in ("paired", "unpaired"):
        return ", ".join(sorted(event.before | event.after))
    if event.action not in ("changed", "moved"):
        return event.after.get("model", "")
    names = sorted(event.before | event.after)
    return "; ".join(f"{name}: {event.before.get(name, 'none')} → {event.after.get(name, 'none')}" for name in names)
