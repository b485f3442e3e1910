"""The join command. It imports the training package only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings


def join(
    out: Annotated[Path, typer.Argument(help="The model folder to write.")],
    sketches: Annotated[list[Path], typer.Option(metavar="DIR", help="Sketches labelled with words; repeatable.")],
    unlabelled: Annotated[list[Path], typer.Option(metavar="DIR", help="Meshes to fit on; repeatable.")],
    kind: Annotated[str, typer.Option(metavar="MODEL", help="The model that says what a thing is.")] = "default",
    look: Annotated[str, typer.Option(metavar="MODEL", help="The model that says how it looks.")] = "default",
    up: options.UpOption = "auto",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="How many examples are made.")
    ] = None,
) -> None:
    """Make one model of two, and fit its viewpoint predictor and how it blends kind and look."""
    from sketchshape_training.joining import run
    from sketchshape_training.joining.examples import Amounts
    from sketchshape_training.overrides import override

    with options.usage():
        amounts = override(Amounts(), settings or [], ", ".join(Amounts.model_fields))
    runtime, axis = options.read_settings(Settings).runtime, None if up == "auto" else up
    with output.progress_bar("Drawing and embedding") as bar:
        run.join(out, kind, look, sketches, unlabelled, axis, amounts, runtime, bar)
    output.say(f"Wrote {out}; use it with --model {out}")
