"""The flags that several commands share, and the library that they name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import platformdirs
import typer
from pydantic import ValidationError

import sketchshape
from sketchshape.api import limits
from sketchshape.api.options import Match
from sketchshape.api.shapes import MILLIMETRES, Units
from sketchshape_services.filtering import taking_filters
from sketchshape_services.settings import Settings

S = TypeVar("S", bound=Settings)


@contextmanager
def usage() -> Iterator[None]:
    """What is refused in here is a mistake in the command, not in a file."""
    try:
        yield
    except sketchshape.InputError as error:
        raise typer.BadParameter(str(error)) from None


def _check_tags(tags: list[str] | None) -> list[str] | None:
    with usage():
        limits.check_tags(tags or [])
    return tags


LibraryOption = Annotated[
    Path | None,
    typer.Option("--library", metavar="DIR", help="The library's folder.", show_default="in your data folder"),
]
ServerOption = Annotated[
    str | None,
    typer.Option("--server", metavar="HOST:PORT[/NAME]", help="A served library; its key is SKETCHSHAPE_API_KEY."),
]
NeededServer = Annotated[str, typer.Option("--server", envvar="SKETCHSHAPE_SERVER", metavar="HOST:PORT")]
HostOption = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
HttpPortOption = Annotated[int | None, typer.Option(min=1, max=65535, help="The web page's.", show_default="8080")]
UpOption = Annotated[
    Literal["auto", "x", "y", "z", "-x", "-y", "-z"], typer.Option(envvar="SKETCHSHAPE_UP", help="The meshes' up axis.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else on stdout.")]
PageOption = Annotated[int | None, typer.Option(min=1, help="Only this page of a PDF.")]
AsDrawnOption = Annotated[bool, typer.Option("--as-drawn", help="Do not look for views among dimensions and notes.")]
MatchOption = Annotated[
    Match,
    typer.Option(envvar="SKETCHSHAPE_MATCH", help="By kind and look together (best), by kind alone, or by look alone."),
]
ModelOption = Annotated[
    str | None, typer.Option(envvar="SKETCHSHAPE_MODEL", help="A shipped model's name, or a model folder.")
]
GalleryClassesOption = Annotated[Path | None, typer.Option(metavar="CLA", help="The meshes' .cla file.")]
QueryClassesOption = Annotated[Path | None, typer.Option(metavar="CLA", help="The sketches' .cla file.")]
ClassMapOption = Annotated[Path | None, typer.Option(metavar="CSV", help="Shape classes beside sketch classes.")]
NewTags = Annotated[list[str] | None, typer.Option("--tag", callback=_check_tags, help="Add a tag; repeatable.")]
NewMetadata = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a metadata value; repeatable.")
]


def _size(
    size: Annotated[
        str | None,
        typer.Option(
            metavar="MIN..MAX[UNIT]",
            rich_help_panel="Filters",
            help="Only entries whose longest side is in this range. 20..50mm leaves out those with no units.",
        ),
    ] = None,
) -> dict[str, Any]:
    if size is None:
        return {}
    unit = next((unit for unit in get_args(Units) if size.endswith(unit)), None)
    try:
        ends = (end.strip().removesuffix(unit or "") for end in size.split(".."))
        least, most = (float(end) * MILLIMETRES[unit] if end else None for end in ends)
    except ValueError:
        raise typer.BadParameter("--size takes MIN..MAX, such as 20..50, 20..50mm, 1..in or ..50") from None
    return {"size": (least, most)} | ({"units": "mm"} if unit else {})


filtered = taking_filters(lambda text: typer.Option(help=text, rich_help_panel="Filters"), _size, usage)


def parse_metadata(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or []):
        raise typer.BadParameter("--set takes KEY=VALUE")
    with usage():
        return limits.check_metadata(dict(pair.split("=", 1) for pair in pairs or []))


def read_settings(kind: type[S]) -> S:
    try:
        return kind()
    except ValidationError as error:
        first = error.errors()[0]
        raise typer.BadParameter(f"SKETCHSHAPE_{str(first['loc'][0]).upper()}: {first['msg']}") from None


def open_library(
    folder: Path | None, server: str | None, model: str | None = None, creating: bool = False
) -> sketchshape.Library:
    """A flag wins over a variable. A folder must exist unless the command makes libraries: it may be a slip."""
    settings = read_settings(Settings)
    if not (folder or server):
        folder, server = settings.library, settings.server
    if folder and server:
        raise typer.BadParameter("give a library or a server, not both")
    if server:
        if model:
            raise typer.BadParameter("a server has its own model; change it with reindex --model")
        with usage():
            return sketchshape.connect(server, api_key=settings.key, timeout=settings.wait or 30)
    if folder and not creating and not folder.expanduser().exists():
        raise sketchshape.LibraryError(f"there is no library at {folder}; check the path, or add meshes first")
    return sketchshape.open(library_folder(folder), model=model, runtime=settings.runtime, wait=settings.wait)


def library_folder(given: Path | None) -> Path:
    return (
        given or read_settings(Settings).library or platformdirs.user_data_path("sketchshape") / "library"
    ).expanduser()
