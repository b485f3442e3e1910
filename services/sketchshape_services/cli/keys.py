"""The commands that make, list and revoke API keys. A running server sees each change at its next call."""

import re
import secrets
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock

from sketchshape import NotFoundError
from sketchshape_services.cli import options, output
from sketchshape_services.gateway.keys import GRANT, LIBRARY_KEYS, Key, read_keys, write_keys
from sketchshape_services.settings import ServiceSettings

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke the API keys of ui, or of serve with --file.")

SCOPES = "search, download, write or manage; on a service, LIBRARY:SCOPE for a named library, or *:SCOPE for all"
Name = Annotated[str, typer.Argument(help="Whose it is. The logs show this, and never the key.")]
FileOption = Annotated[Path | None, typer.Option("--file", help="A keys file, such as a stack's DATA/keys.json.")]


@app.command()
def add(
    name: Name,
    scope: Annotated[
        list[str] | None, typer.Option(help=f"What it allows: {SCOPES}. Repeatable.", show_default="search")
    ] = None,
    library: options.LibraryOption = None,
    file: FileOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Make a key, and print it."""
    if not all(re.fullmatch(GRANT, each) for each in scope or ()):
        raise typer.BadParameter(f"a --scope is {SCOPES}")
    path = _path(library, file)
    with FileLock(path.with_suffix(".lock")):
        if name in (keys := _read(path)):
            raise typer.BadParameter(f"{name} has a key already; revoke that first")
        key = Key(key=secrets.token_hex(24), scopes=set(scope or ["search"]))
        write_keys(path, keys | {name: key})
    if as_json:
        output.print_json({"name": name, "key": key.key, "scopes": sorted(key.scopes)})
    else:
        print(key.key)
    output.say(f"Saved in {path}" + ("" if keys else ". Start ui again if it is running, and it asks for keys."))


@app.command("list")
def list_(library: options.LibraryOption = None, file: FileOption = None, as_json: options.JsonOption = False) -> None:
    """List whose keys there are, and their scopes."""
    scopes = {name: sorted(key.scopes) for name, key in _read(_path(library, file)).items()}
    if as_json:
        for name, allowed in scopes.items():
            output.print_json({"name": name, "scopes": allowed})
    else:
        output.print_table(["name", "scopes"], ((name, ", ".join(allowed)) for name, allowed in scopes.items()))


@app.command()
def revoke(name: Name, library: options.LibraryOption = None, file: FileOption = None) -> None:
    """Delete a key."""
    path = _path(library, file)
    with FileLock(path.with_suffix(".lock")):
        if (keys := _read(path)).pop(name, None) is None:
            raise NotFoundError(f"{path} has no key called {name!r}")
        write_keys(path, keys)
    output.say(f"Revoked {name}")


def _path(library: Path | None, file: Path | None) -> Path:
    if library and file:
        raise typer.BadParameter("give a library or a file, not both")
    settings = options.read_settings(ServiceSettings)
    return file or (None if library else settings.keys_file) or options.library_folder(library) / LIBRARY_KEYS


def _read(path: Path) -> dict[str, Key]:
    return read_keys(path) if path.exists() else {}
