"""The commands that show and edit entries."""

from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchshape import Entry
from sketchshape.api.filters import Order
from sketchshape.api.limits import MAX_PAGE
from sketchshape.api.options import PrintFormat
from sketchshape.api.shapes import Axis
from sketchshape_services.cli import options, output

LISTS = "tags", "words", "colours", "waiting", "left_out"
SELDOM = "plate", "trashed", "colours", "family", "waiting", "left_out", "straightened", "credit"
Id = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="An entry's id, as list shows it, or a name that only it has; or a key in the trash."
    ),
]


@options.filtered
def list_(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    order: Annotated[Order | None, typer.Option(help="List one page, in this order.")] = None,
    offset: Annotated[int, typer.Option(min=0, help="How many to pass over.")] = 0,
    count: Annotated[int | None, typer.Option(min=1, max=MAX_PAGE, help="In a page.", show_default="100")] = None,
    as_json: options.JsonOption = False,
    *,
    filters: dict[str, Any],
) -> None:
    """List the entries."""
    with options.open_library(library, server) as shapes:
        if order or offset or count:
            entries = shapes.browse(order=order or "name", offset=offset, count=count or 100, **filters).entries
        else:
            entries = shapes.list(**filters)
    if as_json:
        for entry in entries:
            output.print_json(asdict(entry))
    elif entries:
        rows = ((e.id, e.name, e.triangles, output.sides(e.size, e.units), ", ".join(e.tags)) for e in entries)
        output.print_table(["id", "name", "triangles", "size", "tags"], rows)
    else:
        output.say("No entries")


def labels(
    library: options.LibraryOption = None, server: options.ServerOption = None, as_json: options.JsonOption = False
) -> None:
    """List the folders, tags, suggested words and colours to filter by."""
    with options.open_library(library, server) as shapes:
        found = asdict(shapes.labels())
    if as_json:
        return output.print_json(found)
    rows = ((kind[:-1], value, count) for kind, counts in found.items() for value, count in counts.items())
    return output.print_table(["", "label", "entries"], rows)


@options.filtered
def duplicates(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    of: Annotated[str | None, typer.Option(metavar="ID", help="Only this entry's groups.")] = None,
    as_json: options.JsonOption = False,
    *,
    filters: dict[str, Any],
) -> None:
    """Find copies of one part, however turned or saved; and variants, which differ in hand, size, paint or detail."""
    with options.open_library(library, server) as shapes, output.progress_bar("Comparing") as bar:
        groups = shapes.duplicates(**filters, of=of, progress=bar)
    for group in groups:
        if as_json:
            output.print_json(asdict(group))
        else:
            title = (
                "Variants, which are different parts" if group.kind == "variant" else f"Copies: the same {group.kind}"
            )
            output.print_table([""] * 3, zip_longest(group.ids, group.names, group.differences), title)
    spare = [len(group.ids) - 1 for group in groups if group.kind != "variant"]
    output.say(
        f"Groups of copies: {len(spare):,}, with {sum(spare):,} spare. Of variants: {len(groups) - len(spare):,}"
    )


def get(
    entry_id: Id,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    download: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save its files there.")] = None,
    format: Annotated[PrintFormat | None, typer.Option(help="Save it in this format, ready for a slicer.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show one entry."""
    if format and not download:
        raise typer.BadParameter("--format goes with --download")
    with options.open_library(library, server) as shapes:
        _show(entry := shapes.get(entry_id), as_json)
        if download:
            output.say(f"Saved {shapes.download(entry.trashed.key if entry.trashed else entry.id, download, format)}")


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
    revision: Annotated[int | None, typer.Option(help="Refuse if it is no longer at this revision.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Change an entry's name, tags, metadata or up axis."""
    if name is None and not (tag or untag or metadata or unset or up):
        raise typer.BadParameter("say what to change: --name, --tag, --untag, --set, --unset or --up")
    tags = {"add_tags": tag or (), "remove_tags": untag or ()}
    values = {"set_metadata": options.parse_metadata(metadata), "unset_metadata": unset or ()}
    with options.open_library(library, server) as shapes, options.usage():
        _show(shapes.update(shapes.get(entry_id).id, name=name, up=up, revision=revision, **tags, **values), as_json)


def _show(entry: Entry, as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(entry))
        return
    shown = {key: ", ".join(its) if key in LISTS else its for key, its in asdict(entry).items() if key != "title"}
    for name in ("metadata", "credit"):
        shown[name] = ", ".join(f"{key}={value}" for key, value in getattr(entry, name).items())
    shown["straightened"] = output.sides(entry.straightened, entry.units)
    shown["trashed"] = entry.trashed and entry.trashed.reason
    shown["size"] = output.sides(entry.size, shown.pop("units"))
    output.print_table(["", ""], ((key, value) for key, value in shown.items() if key not in SELDOM or value))
