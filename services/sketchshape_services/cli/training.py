"""The train command. It imports Ray and the training package only when it runs."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sketchshape import InputError
from sketchshape.api.options import LabelKind
from sketchshape.api.results import Progress
from sketchshape.models.folder import find_model
from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape_training.evaluation.ranking import Scores
    from sketchshape_training.trainer import Event, Trainer


Preset = Literal["default", "paper", "paper-full", "untrained", "edgemac", "bow", "outline", "reader", "library"]
COMPARED = ("acc@1", "acc@5", "mAP")


def _option(panel: str, metavar: str | None, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


Workers = Annotated[int, typer.Option(min=1, help="Each takes a GPU if there are any.", rich_help_panel="Run")]
Address = Annotated[str | None, _option("Run", "HOST:PORT", "A Ray cluster to join, or auto.")]
Checkpoints = Annotated[str | None, _option("Run", "DIR|s3://…", "By default OUT/checkpoints.")]
Resume = Annotated[bool, _option("Run", None, "Continue the run that they hold.", "--resume")]


@contextmanager
def training(
    out: Path, workers: int, address: str | None, checkpoints: str | None, resume: bool, as_json: bool
) -> Iterator[tuple["Trainer", Progress]]:
    """A trainer whose steps are shown, and the bar that shows them."""
    if not all(map(find_spec, ["ray", "tensorboard"])):
        raise InputError('training needs more packages; install them with: pip install ".[train]"')
    from sketchshape_training.trainer import Cluster, Trainer

    # Ray prints its notices, such as that of a lost worker.
    with redirect_stdout(sys.stderr), output.progress_bar("Preparing data, then training") as bar:

        def on_event(event: "Event") -> None:
            bar(event.steps_done, event.steps)
            if as_json:
                output.print_json({"step": event.steps_done, "losses": event.losses, "process": event.process})
            elif event.steps_done % 100 == 0:
                output.say(f"step {event.steps_done:,}: loss {event.losses['total']:.3f}")

        runtime = options.read_settings(Settings).runtime
        yield Trainer(out, Cluster(workers, address, checkpoints, resume), runtime, on_event), bar


def train(
    out: Annotated[Path | None, typer.Argument(help="The model folder to write.")] = None,
    library: Annotated[Path | None, _option("Data", "DIR", "Tune a model on a library's meshes and pairs.")] = None,
    server: Annotated[str | None, _option("Data", "HOST:PORT[/NAME]", "Or on a served library's.")] = None,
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
    preset: Annotated[Preset | None, _option("Model", None, "The recipe; default, or library to tune.")] = None,
    settings: Annotated[list[str] | None, _option("Model", "KEY=VALUE", "Change the recipe.", "--set")] = None,
    seed: Annotated[int | None, _option("Model", "N", "Short for --set seed=N.")] = None,
    init: Annotated[str | None, _option("Model", "MODEL", "Start from a model or safetensors file.")] = None,
    show: Annotated[bool, _option("Model", None, "Print the recipe, and stop.", "--show")] = False,
    workers: Workers = 1,
    address: Address = None,
    checkpoints: Checkpoints = None,
    resume: Resume = False,
    as_json: options.JsonOption = False,
) -> None:
    """Train a model on Ray Train. Without a .cla file, a subfolder's or a file's name is its label."""
    from sketchshape_training.recipes import make_recipe

    of_a_library = bool(library or server)
    teaches_look = shapes and match == "instance" and init and not Path(init).is_file() and find_model(init).config.look
    if of_a_library and (preset not in (None, "library") or sketches or shapes or unlabelled):
        raise typer.BadParameter("a library brings its own meshes and pairs, so it goes with no other data or preset")
    preset = preset or ("library" if of_a_library or teaches_look else "default")
    with options.usage():
        recipe = make_recipe(preset, [*(settings or []), *([] if seed is None else [f"seed={seed}"])])
    if show:
        return print(recipe.model_dump_json(indent=2))
    if out is None or not (of_a_library or shapes or (unlabelled and preset != "library")):
        raise typer.BadParameter("give a folder to write, and --library, --shapes or --unlabelled")

    from sketchshape_training import runs, tuning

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
    with (
        options.open_library(library, server) if of_a_library else nullcontext(data) as source,
        training(out, workers, address, checkpoints, resume, as_json) as (trainer, bar),
    ):
        scores = {}
        if preset == "library":
            scores = tuning.tune(trainer, recipe, init or "default", source, bar)
        else:
            runs.train_with(trainer, recipe, data, init, bar)
    summary = {"model": str(out), "steps": recipe.steps, "weight_digests": trainer.digests}
    place = ["--server", server] if server else ["--library", str(library)]
    switch = shlex.join(["sketchshape", "reindex", "--model", str(out.absolute()), *place]) if of_a_library else None
    if as_json:
        output.print_json(summary | ({"scores": _compared(scores), "switch": switch} if scores else {}))
    elif scores:
        rows = (
            [name, f"{row['queries']:,}", when, *(f"{100 * row[when][each]:.1f}" for each in COMPARED)]
            for name, row in _compared(scores).items()
            for when in ("before", "after")
        )
        output.print_table(["", "queries", "", *COMPARED], rows, "In percent")
    output.say(f"Wrote {out}; " + ("to switch to it, run" if switch else f"use it with --model {out}"))
    return output.say(switch) if switch else None


def _compared(scores: dict[str, tuple["Scores", "Scores"]]) -> dict[str, dict[str, Any]]:
    return {
        name: {"queries": len(before.per_query["mAP"]), "before": before.means, "after": after.means}
        for name, (before, after) in scores.items()
    }
