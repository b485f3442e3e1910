"""The entry point: the commands, and how errors become messages and exit statuses."""

import logging
import sys
from importlib import metadata
from typing import Annotated

import typer

from sketchshape import SketchshapeError
from sketchshape_services.cli import (
    adding,
    checking,
    concealing,
    entries,
    evaluating,
    history,
    joining,
    keys,
    libraries,
    output,
    page,
    pairs,
    removing,
    searching,
    serving,
    training,
    whitening,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    adding.add,
    searching.search,
    concealing.conceal,
    page.ui,
    entries.list_,
    entries.duplicates,
    entries.get,
    entries.update,
    entries.labels,
    removing.remove,
    removing.restore,
    removing.trash,
    removing.empty_trash,
    history.history,
    adding.reindex,
    checking.check,
    adding.export,
    adding.import_,
    evaluating.evaluate,
    training.train,
    joining.join,
    whitening.whiten,
    serving.serve,
    serving.scale,
    serving.dead_letters,
    serving.warm,
):
    app.command(command.__name__.rstrip("_").replace("_", "-"))(command)
app.add_typer(pairs.app, name="pairs")
app.add_typer(keys.app, name="keys")
app.add_typer(libraries.app, name="libraries")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sketchshape {metadata.version('sketchshape')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Search your own 3D models with a sketch."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.say(record.getMessage(), "dim")


def main() -> None:
    log = logging.getLogger("sketchshape")
    log.setLevel(logging.INFO)
    log.addHandler(_Notices())
    log.propagate = False
    try:
        app(prog_name="sketchshape")
    except (SketchshapeError, OSError) as error:
        output.say(f"error: {error}", "red")
        sys.exit(1)


if __name__ == "__main__":
    main()
