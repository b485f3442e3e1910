"""The commands that show and edit entries."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sketchshape import Entry, NotFoundError
from sketchshape.api.shapes import Axis
from sketchshape_services.cli import options, output

Id = Annotated[str, typer.Argument(metavar="ID", help="An entry's id, as list shows it, or a name that only it has.")]


def list_(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    tag: options.TagFilter = None,
    name: options.NameFilter = None,
    size: options.SizeFilter = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the entries."""
    filters = options.parse_filters(tag, name, size)
    with options.open_library(library, server) as shapes:
        entries = shapes.list(**filters)
    if as_json:
        for entry in entries:
            output.print_json(asdict(entry))
    elif entries:
        rows = ((e.id, e.name, e.triangles, output.sides(e.size, e.units), ", ".join(e.tags)) for e in entries)
        output.print_table(["id", "name", "triangles", "size", "tags"], rows)
    else:
        output.say("No entries")


def duplicates(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    tag: options.TagFilter = None,
    name: options.NameFilter = None,
    size: options.SizeFilter = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find entries that are the same file, or the same shape however turned, mirrored, scaled or saved."""
    filters = options.parse_filters(tag, name, size)
    with options.open_library(library, server) as shapes, output.progress_bar("Comparing") as bar:
        groups = shapes.duplicates(**filters, progress=bar)
    for group in groups:
        if as_json:
            output.print_json(asdict(group))
        else:
            output.print_table(["", ""], zip(group.ids, group.names, strict=True), title=f"The same {group.kind}")
    spare = sum(len(group.ids) - 1 for group in groups)
    output.say(f"Groups: {len(groups):,}. Entries beyond the first of each: {spare:,}" if groups else "No duplicates")


def get(
    entry_id: Id,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    download: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save its files there.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show one entry."""
    with options.open_library(library, server) as shapes:
        _show(entry := shapes.get(entry_id), as_json)
        if download:
            output.say(f"Saved {shapes.download(entry.id, download)}")


def update(
    entry_id: Id,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    tag: options.NewTags = None,
    untag: Annotated[list[str] | None, typer.Option(help="Remove a tag; repeatable.")] = None,
    metadata: options.NewMetadata = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Remove a metadata key.")] = None,
    up: Annotated[Axis | None, typer.Option(help="The file's axis that should point up.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Change an entry's name, tags, metadata or up axis."""
    if name is None and not (tag or untag or metadata or unset or up):
        raise typer.BadParameter("say what to change: --name, --tag, --untag, --set, --unset or --up")
    values = options.parse_metadata(metadata)
    with options.open_library(library, server) as shapes, options.usage():
        entry = shapes.get(entry_id)
        tags = set(entry.tags).difference(untag or []).union(tag or [])
        kept = {key: value for key, value in entry.metadata.items() if key not in (unset or [])}
        _show(shapes.update(entry.id, name=name, tags=tags, metadata=kept | values, up=up), as_json)


def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Remove entries. The files that they came from are left alone."""
    refused = False
    with options.open_library(library, server) as shapes:
        for entry_id in dict.fromkeys(ids):
            error = None
            try:
                shapes.remove(entry_id)
            except NotFoundError as missing:
                error, refused = str(missing), True
            if as_json:
                output.print_json({"id": entry_id, "status": "refused" if error else "removed", "error": error})
            else:
                output.say(error or f"removed {entry_id}", "red" if error else None)
    raise typer.Exit(refused)


def _show(entry: Entry, as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(entry))
        return
    metadata = ", ".join(f"{key}={value}" for key, value in entry.metadata.items())
    shown = asdict(entry) | {"tags": ", ".join(entry.tags), "metadata": metadata, "words": ", ".join(entry.words)}
    shown["size"] = output.sides(entry.size, shown.pop("units"))
    output.print_table(["", ""], ((key, value) for key, value in shown.items() if key != "plate" or value))
