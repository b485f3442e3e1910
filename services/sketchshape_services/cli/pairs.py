"""The commands that keep, list and delete drawings with the entries that they meant."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sketchshape import InputError
from sketchshape.api.errors import SetupError
from sketchshape.sketches.keeping import side_by_side
from sketchshape_services.cli import options, output, pictures
from sketchshape_services.cli.removing import act_on_each

app = typer.Typer(no_args_is_help=True, help='"This is it": keep drawings with the entries that they meant.')


@app.command()
def add(
    sketches: Annotated[list[Path], typer.Argument(readable=False, help="As search takes them. Each makes a pair.")],
    entry: Annotated[str, typer.Argument(metavar="ID", help="The entry that they meant, by its id or name.")],
    together: Annotated[
        bool, typer.Option("--together", help="The sketches, up to four, show sides of it and make one pair.")
    ] = False,
    page: options.PageOption = None,
    as_drawn: options.AsDrawnOption = False,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Keep drawings with an entry. The same drawing kept twice is one pair."""
    refused = False
    with options.open_library(library, server) as shapes:
        meant = shapes.get(entry)
        for first, *others in [sketches] if together else zip(sketches):
            try:
                pair = shapes.add_pair(first, meant.id, other_sides=others, page=page, as_drawn=as_drawn)
                told = {**asdict(pair), "error": None}
            except SetupError:
                raise
            except InputError as refusal:
                told, refused = (
                    {"id": None, "entry": meant.id, "time": None, "digest": None, "error": str(refusal)},
                    True,
                )
            if as_json:
                output.print_json({"path": str(first), **told})
            elif told["error"]:
                output.say(told["error"], "red")
            else:
                output.say(f"kept {first} with {meant.name}, as {told['id']}")
    raise typer.Exit(refused)


@app.command("list")
def list_(
    entry: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this entry's, by its id or name.")] = None,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the pairs, the oldest first."""
    with options.open_library(library, server) as shapes:
        pairs = shapes.pairs(entry)
        if as_json:
            for pair in pairs:
                output.print_json(asdict(pair))
        else:
            names = {each: shapes.get(each).name for each in {pair.entry for pair in pairs}}
            rows = ((pair.id, output.when(pair.time), pair.entry, names[pair.entry]) for pair in pairs)
            output.print_table(["id", "kept", "entry", "name"], rows)


@app.command()
def get(
    pair: Annotated[str, typer.Argument(metavar="PAIR", help="Its id.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.png", callback=pictures.check_path)],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
) -> None:
    """Save a picture of a pair's drawing, with its views side by side."""
    with options.open_library(library, server) as shapes:
        pictures.save(side_by_side(shapes.pair_drawing(pair)), out)
    output.say(f"Wrote {out}")


@app.command()
def remove(
    ids: Annotated[list[str], typer.Argument(metavar="PAIR...", help="Their ids.")],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Delete pairs and their drawings for good."""
    with options.open_library(library, server) as shapes:
        act_on_each(ids, shapes.remove_pairs, "removed", as_json)
