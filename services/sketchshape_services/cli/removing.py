"""The commands that remove entries, and the trash."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

import typer

from sketchshape.api.commands import REFUSALS
from sketchshape_services.cli import options, output

Some = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, or names that only one entry has.")]
Items = Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, names, or keys in the trash.")]


def remove(
    ids: Some,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    for_good: Annotated[bool, typer.Option("--for-good", help="Keep nothing of them in the trash.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Move entries to the trash, from which restore brings them back for 30 days. Their files are left alone."""
    with options.open_library(library, server) as shapes:
        act_on_each(ids, lambda each: shapes.remove(each, undoable=not for_good), "removed", as_json)


def restore(
    ids: Items,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Bring back removed entries or, by its key, an earlier version. What that displaces goes to the trash."""
    with options.open_library(library, server) as shapes:
        act_on_each(ids, shapes.restore, "restored", as_json)


@options.filtered
def trash(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
    *,
    filters: dict[str, Any],
) -> None:
    """List the entries that were removed, and the versions that were replaced, in the last 30 days."""
    with options.open_library(library, server) as shapes:
        entries = shapes.trash(**filters)
    for entry in entries:
        if as_json:
            output.print_json(asdict(entry))
        elif its := entry.trashed:  # a key is too wide for a table
            when = f"{output.when(its.time)}{its.by and f' by {its.by}'}"
            print(output.printable(f"{entry.name}, {output.sides(entry.size, entry.units)}: {its.reason} {when}"))
            print(f"  {its.key}")
    output.say(f"{len(entries):,} in the trash")


def empty_trash(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="Only these keys, ids or names.")] = None,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
) -> None:
    """Drop what is in the trash for good."""
    with options.open_library(library, server) as shapes:
        output.say(f"{shapes.empty_trash(ids):,} dropped for good")


def act_on_each(ids: list[str], act: Callable[[str], object], status: str, as_json: bool) -> None:
    refused = False
    for each in dict.fromkeys(ids):
        error = None
        try:
            act(each)
        except REFUSALS as refusal:
            error, refused = str(refusal), True
        if as_json:
            output.print_json({"id": each, "status": "refused" if error else status, "error": error})
        else:
            output.say(error or f"{status} {each}", "red" if error else None)
    raise typer.Exit(refused)
