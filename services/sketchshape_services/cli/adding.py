"""The commands that move shapes into and out of a library."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchshape import AddResult
from sketchshape.api.results import Status
from sketchshape.api.shapes import Units
from sketchshape_services.cli import options, output


def add(
    paths: Annotated[
        list[Path], typer.Argument(readable=False, help="Mesh files, ZIP archives, or folders to walk in depth.")
    ],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    up: options.UpOption = "auto",
    tag: options.NewTags = None,
    metadata: options.NewMetadata = None,
    entry_id: Annotated[str | None, typer.Option("--id", help="Your own id for a single file.")] = None,
    model: options.ModelOption = None,
    link: Annotated[bool, typer.Option("--link", help="Keep no copy of the files.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Move entries whose files are gone to the trash.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen; change nothing.")] = False,
    units: Annotated[Units | None, typer.Option(help="Of OBJ, OFF, PLY and STL files, which name none.")] = None,
    include_removed: Annotated[
        bool, typer.Option("--include-removed", help="Also add the files whose entries were removed.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on syncing as files change, until Ctrl-C.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Add meshes. Adding a folder again reads only what has changed, and follows files that have moved."""
    if watch and dry_run:
        raise typer.BadParameter("--watch does not go with --dry-run")
    asked: dict[str, Any] = {"id": entry_id, "tags": tag or (), "metadata": options.parse_metadata(metadata)}
    asked |= {"up": up, "units": units, "link": link, "prune": prune, "dry_run": dry_run}
    asked["include_removed"] = include_removed
    with options.open_library(library, server, model, creating=True) as shapes:
        if watch:
            output.say("Watching for changes. Press Ctrl-C to stop.")
            with suppress(KeyboardInterrupt):
                shapes.watch(paths, **asked, on_result=_reporter(as_json, quiet=("unchanged",)))
            return
        with output.passes() as (bar, on_waiting):
            results = shapes.add(paths, **asked, on_result=_reporter(as_json), progress=bar, on_waiting=on_waiting)
    _summarise(results, "Dry run: " if dry_run else "")


def import_(
    file: Annotated[Path, typer.Argument(help="A file that export wrote.")],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Add an export's entries, without embedding them again if the models are the same."""
    with options.open_library(library, server, creating=True) as shapes, output.progress_bar("Importing") as bar:
        results = shapes.import_(file, on_result=_reporter(as_json), progress=bar)
    _summarise(results)


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip file to write.")],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Write the whole library, with its model and features, to one file."""
    with options.open_library(library, server) as shapes, _tidying_up_if_told_to_end():
        count = shapes.export(file)
    if as_json:
        output.print_json({"path": str(file), "entries": count})
    output.say(f"{count:,} entries written to {file}")


def reindex(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    model: Annotated[str | None, typer.Option(help="Move the library to this model.")] = None,
) -> None:
    """Rebuild the index from stored features, or move the library to another model."""
    with options.open_library(library, server) as shapes, output.progress_bar("Embedding") as bar:
        unread = shapes.reindex(model, progress=bar)
    for result in unread:
        _reporter(as_json=False)(result)
    output.say("The index is rebuilt")


@contextmanager
def _tidying_up_if_told_to_end() -> Iterator[None]:
    """These signals would otherwise end the process where it stands."""
    before = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGHUP)}
    for each in (each for each, handler in before.items() if handler != signal.SIG_IGN):
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _reporter(
    as_json: bool, quiet: tuple[Status, ...] = ("added", "updated", "unchanged", "moved")
) -> Callable[[AddResult], None]:
    def report(result: AddResult) -> None:
        if as_json:
            output.print_json(asdict(result))
        elif result.error:  # it starts with the file's base name, which a large tree has many of
            cause = result.error.removeprefix(f"{Path(result.path).name}: ").removeprefix(f"{result.path} ")
            output.say(f"{result.status} {result.path}: {cause}", "red" if result.status == "refused" else "yellow")
        elif result.status not in quiet:
            output.say(f"{result.status} {result.path}")

    return report


def _summarise(results: list[AddResult], prefix: str = "") -> None:
    output.say(prefix + output.summary(results))
    if any(result.status == "refused" for result in results):
        raise typer.Exit(1)
