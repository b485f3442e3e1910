"""The join command. It imports the training package only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from sketchshape_services.cli import options, output, training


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
    workers: training.Workers = 1,
    address: training.Address = None,
    checkpoints: training.Checkpoints = None,
    resume: training.Resume = False,
    as_json: options.JsonOption = False,
) -> None:
    """Make one model of two, and fit its viewpoint predictor and how it blends kind and look."""
    from sketchshape_training.joining import run
    from sketchshape_training.joining.examples import Amounts
    from sketchshape_training.overrides import override

    with options.usage():
        amounts = override(Amounts(), settings or [], ", ".join(Amounts.model_fields))
    with training.training(out, workers, address, checkpoints, resume, as_json) as (trainer, bar):
        run.join(trainer, kind, look, sketches, unlabelled, None if up == "auto" else up, amounts, bar)
    if as_json:
        output.print_json({"model": str(out), "weight_digests": trainer.digests})
    output.say(f"Wrote {out}; use it with --model {out}")
