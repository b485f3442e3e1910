"""The train command. It imports Ray and the training package only when it runs."""

import logging
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sketchshape import InputError, Runtime
from sketchshape.models.folder import CONFIG, save_model
from sketchshape.options import Match
from sketchshape_services.cli import options, output
from sketchshape_services.local_ray import isolate_ray
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape.models.network import Network
    from sketchshape_training.data.corpus import Corpus
    from sketchshape_training.recipes import Recipe
    from sketchshape_training.worker import Event


Preset = Literal["default", "paper", "untrained", "edgemac", "bow"]


def _option(panel: str, metavar: str | None, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def train(
    out: Annotated[Path | None, typer.Argument(help="The model folder to write.")] = None,
    sketches: Annotated[list[Path] | None, _option("Data", "DIR", "Labelled sketches; repeatable.")] = None,
    shapes: Annotated[Path | None, _option("Data", "DIR", "Meshes with the sketches' labels.")] = None,
    shape_classes: Annotated[Path | None, _option("Data", "CLA", "The meshes' .cla file.")] = None,
    unlabelled: Annotated[list[Path] | None, _option("Data", "DIR", "Meshes to learn from as they are.")] = None,
    match: Annotated[Match, _option("Data", None, "Whether a label names a kind, or one mesh.")] = "category",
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
    if (out / CONFIG).exists() and not resume:
        raise InputError(f"{out} already holds a model; choose another folder")

    from sketchshape_training.card import model_card
    from sketchshape_training.data.preparation import prepare
    from sketchshape_training.data.selection import select_files
    from sketchshape_training.data.vocabulary import as_word, read_words
    from sketchshape_training.fitting import fit_to_edge_backbone
    from sketchshape_training.initial import initial_network, with_vocabulary

    runtime = options.read_settings(Settings).runtime
    axis = None if up == "auto" else up
    files, held = select_files(
        sketches or [], shapes, shape_classes, unlabelled or [], class_map, hold_out, match, axis
    )
    names = [*sorted(map(as_word, held)), *(read_words(words) if words else [])]
    banned = set(map(as_word, held)) if hold_out_words else set()
    labels = [] if files.paired else sorted({item.label for item in (*files.sketches, *files.shapes)})
    recipe = with_vocabulary(recipe, labels, names, init, banned)

    def start() -> tuple["Corpus", "Network"]:
        with output.progress_bar("Preparing data") as bar:
            corpus = prepare(files, recipe, runtime, bar)
        return corpus, initial_network(recipe, corpus, runtime, init)

    digests: list[str] = []
    if recipe.steps:
        with tempfile.TemporaryDirectory() as home:
            place = (
                checkpoints
                if checkpoints and "://" in checkpoints
                else str(Path(checkpoints or out / "checkpoints").absolute())
            )
            if address is None:
                isolate_ray(Path(home))
            corpus, network, digests = _fit(start, recipe, runtime, address, workers, place, resume, out, as_json)
    else:
        corpus, network = start()
    if recipe.model.takes_photos:
        fit_to_edge_backbone(network, corpus, recipe, runtime)
    save_model(out, recipe.model, network.encode_weights(), model_card(recipe, corpus))
    if as_json:
        output.print_json({"model": str(out), "steps": recipe.steps, "weight_digests": digests})
    return output.say(f"Wrote {out}; use it with --model {out}")


def _fit(
    start: Callable[[], tuple["Corpus", "Network"]],
    recipe: "Recipe",
    runtime: Runtime,
    address: str | None,
    workers: int,
    checkpoints: str,
    resume: bool,
    out: Path,
    as_json: bool,
) -> tuple["Corpus", "Network", list[str]]:
    import ray

    from sketchshape_training.distributed import Placement, claim_checkpoints, fit

    claim_checkpoints(checkpoints, resume, recipe)
    corpus, network = start()
    local = {"address": "local", "include_dashboard": False}
    with (
        redirect_stdout(sys.stderr),  # Ray prints its notices, such as that of a lost worker
        ray.init(**({"address": address} if address else local), log_to_driver=False, logging_level=logging.ERROR),
    ):
        has_gpus = ray.cluster_resources().get("GPU", 0) > 0
        gpu = has_gpus if runtime.device == "auto" else runtime.device != "cpu"
        with output.progress_bar("Training") as bar:

            def on_event(event: "Event") -> None:
                bar(event.steps_done, recipe.steps)
                if as_json:
                    output.print_json({"step": event.steps_done, "losses": event.losses, "process": event.process})
                elif event.steps_done % 100 == 0:
                    output.say(f"step {event.steps_done:,}: loss {event.losses['total']:.3f}")

            digests = fit(
                network, recipe, corpus, runtime, Placement(workers, gpu, checkpoints), out / "logs", on_event
            )
    return corpus, network, digests
