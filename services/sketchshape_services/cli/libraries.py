"""The commands that list, create and delete a service's libraries."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import sketchshape
from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape.remote.server import Server

app = typer.Typer(no_args_is_help=True, help="List, create, delete and restore the libraries of a service.")

Name = Annotated[str, typer.Argument(help="Up to 40 small letters, digits, - and _.")]


@app.command("list")
def list_(server: options.NeededServer, as_json: options.JsonOption = False) -> None:
    """List those in which your key has a scope."""
    libraries = _reach(server).libraries()
    if as_json:
        for library in libraries:
            output.print_json(asdict(library))
    else:
        rows = (
            (it.name, f"{it.entries:,}", ", ".join(it.scopes), it.deleted and output.when(it.deleted))
            for it in libraries
        )
        output.print_table(["name", "entries", "your scopes", "deleted"], rows)


@app.command()
def create(
    name: Name,
    server: options.NeededServer,
    model: Annotated[str | None, typer.Option(help="A shipped model.", show_default="the server's")] = None,
) -> None:
    """Make an empty library."""
    _reach(server).create(name, model=model)
    output.say(f"Made {name}. Use it with --server {server}/{name}")


@app.command()
def delete(
    name: Name,
    server: options.NeededServer,
    for_good: Annotated[bool, typer.Option("--for-good", help="Keep nothing of it.")] = False,
) -> None:
    """Delete a library, which restore brings back for 30 days."""
    _reach(server).delete(name, undoable=not for_good)
    output.say(f"Deleted {name}" + (" for good" if for_good else ". It can be restored for 30 days."))


@app.command()
def restore(name: Name, server: options.NeededServer) -> None:
    """Bring back a deleted library."""
    _reach(server).restore(name)
    output.say(f"Restored {name}")


def _reach(address: str) -> "Server":
    settings = options.read_settings(Settings)
    return sketchshape.server(address, api_key=settings.key, timeout=settings.wait or 30)
