"""The train command. It imports Ray and the training package only when it runs."""

import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sketchshape import InputError
from sketchshape.api.options import LabelKind
from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape_training.worker import Event


Preset = Literal["default", "paper", "paper-full", "untrained", "edgemac", "bow", "outline", "reader"]


def _option(panel: str, metavar: str | None, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def train(
    out: Annotated[Path | None, typer.Argument(help="The model folder to write.")] = None,
    sketches: Annotated[list[Path] | None, _option("Data", "DIR", "Labelled sketches; repeatable.")] = None,
    shapes: Annotated[Path | None, _option("Data", "DIR", "Meshes with the sketches' labels.")] = None,
    shape_classes: Annotated[Path | None, _option("Data", "CLA", "The meshes' .cla file.")] = None,
    unlabelled: Annotated[list[Path] | None, _option("Data", "DIR", "Meshes to learn from as they are.")] = None,
    match: Annotated[LabelKind, _option("Data", None, "Whether a label names a kind, or one mesh.")] = "category",
    up: options.UpOption = "auto",
    class_map: Annotated[Path | None, _option("Data", "CSV", "Shape classes beside sketch classes.")] = None,
    hold_out: Annotated[Path | None, _option("Data", "CSV", "Use no sketch of a map's unseen classes.")] = None,
    hold_out_words: Annotated[bool, _option("Data", None, "Nor their names.", "--hold-out-words")] = False,
    words: Annotated[Path | None, _option("Data", "PATH", "More object names: a list, or WordNet.")] = None,
    preset: Annotated[Preset, _option("Model", None, "The recipe.")] = "default",
    settings: Annotated[list[str] | None, _option("Model", "KEY=VALUE", "Change the recipe.", "--set")] = None,
    seed: Annotated[int | None, _option("Model", "N", "Short for --set seed=N.")] = None,
    init: Annotated[str | None, _option("Model", "MODEL", "Start from a model or safetensors file.")] = None,
    show: Annotated[bool, _option("Model", None, "Print the recipe, and stop.", "--show")] = False,
    workers: Annotated[int, typer.Option(min=1, help="Each takes a GPU if there are any.", rich_help_panel="Run")] = 1,
    address: Annotated[str | None, _option("Run", "HOST:PORT", "A Ray cluster to join, or auto.")] = None,
    checkpoints: Annotated[str | None, _option("Run", "DIR|s3://…", "By default OUT/checkpoints.")] = None,
    resume: Annotated[bool, _option("Run", None, "Continue the run that they hold.", "--resume")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Train a model on Ray Train. Without a .cla file, a subfolder's or a file's name is its label."""
    if not all(map(find_spec, ["ray", "tensorboard"])):
        raise InputError('training needs more packages; install them with: pip install ".[train]"')
    from sketchshape_training.recipes import make_recipe

    with options.usage():
        recipe = make_recipe(preset, [*(settings or []), *([] if seed is None else [f"seed={seed}"])])
    if show:
        return print(recipe.model_dump_json(indent=2))
    if out is None or not (shapes or unlabelled):
        raise typer.BadParameter("give a folder to write, and --shapes or --unlabelled")

    from sketchshape_training import runs

    data = runs.TrainingData(
        sketches=sketches or [],
        shapes=shapes,
        shape_classes=shape_classes,
        unlabelled=unlabelled or [],
        match=match,
        up=None if up == "auto" else up,
        class_map=class_map,
        hold_out=hold_out,
        hold_out_words=hold_out_words,
        words=words,
    )
    cluster, runtime = runs.Cluster(workers, address, checkpoints, resume), options.read_settings(Settings).runtime
    # Ray prints its notices, such as that of a lost worker.
    with redirect_stdout(sys.stderr), output.progress_bar("Preparing data, then training") as bar:

        def on_event(event: "Event") -> None:
            bar(event.steps_done, recipe.steps)
            if as_json:
                output.print_json({"step": event.steps_done, "losses": event.losses, "process": event.process})
            elif event.steps_done % 100 == 0:
                output.say(f"step {event.steps_done:,}: loss {event.losses['total']:.3f}")

        digests = runs.train(
            out, recipe, data, init=init, cluster=cluster, runtime=runtime, preparing=bar, on_event=on_event
        )
    if as_json:
        output.print_json({"model": str(out), "steps": recipe.steps, "weight_digests": digests})
    return output.say(f"Wrote {out}; use it with --model {out}")
