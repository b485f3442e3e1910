"""The check command."""

from collections import Counter
from dataclasses import asdict
from typing import Annotated

import typer

from sketchshape import Damage
from sketchshape_services.cli import options, output

NAMED = 3  # of the entries that share one object


def check(
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Rebuild what can be, take files back from their sources, set the rest aside."),
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Verify every stored object against its digest, and the index against the store."""
    with options.open_library(library, server) as shapes, output.progress_bar("Checking") as bar:
        found = shapes.check(repair=repair, progress=bar)
    for damage in found:
        if as_json:
            output.print_json(asdict(damage))
        else:
            print(output.printable(_described(damage)))
    outcomes = Counter(damage.outcome for damage in found)
    output.say(", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items())) or "No damage")
    if outcomes["found"] and not repair:
        output.say("To mend it, run this again with --repair")
    elif outcomes["found"]:
        output.say(
            "The library's copy of its model is lost. Give the model again with: sketchshape reindex --model DIR"
        )
    if outcomes["set aside"]:
        output.say("What could not be mended is under damaged/. Add those files again, or import a backup.")
    raise typer.Exit(bool(outcomes["found"] or outcomes["set aside"]))


def _described(damage: Damage) -> str:
    more = len(damage.names) - NAMED
    names = ", ".join(damage.names[:NAMED]) + (f" and {more:,} more" if more > 0 else "")
    outcome = "" if damage.outcome == "found" else f", and {damage.outcome}"
    return f"{damage.problem}{outcome}: {names} ({damage.key})" if names else f"{damage.problem}{outcome}: {damage.key}"
