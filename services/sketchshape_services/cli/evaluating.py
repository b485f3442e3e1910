"""The evaluate command. It imports the training package only when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sketchshape import InputError
from sketchshape.options import Mode
from sketchshape.sketches.reading import Drawing
from sketchshape_services.cli import options, output
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape_training.evaluation.ranking import Scores


def evaluate(
    gallery: Annotated[Path, typer.Option(metavar="DIR", help="The meshes to rank.")],
    queries: Annotated[Path | None, typer.Option(metavar="DIR", help="The sketches to search with.")] = None,
    drawn: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Search with N jittered line renders of each mesh instead.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Search with each class's name instead.")] = False,
    like: Annotated[bool, typer.Option("--like", help="Search with each mesh, among the others, instead.")] = False,
    up: options.UpOption = "auto",
    turn: Annotated[
        Literal["z", "random"] | None, typer.Option(help="First turn a Y-up gallery Z-up, or each mesh any of 24 ways.")
    ] = None,
    gallery_classes: Annotated[Path | None, typer.Option(metavar="CLA", help="The meshes' .cla file.")] = None,
    query_classes: Annotated[Path | None, typer.Option(metavar="CLA", help="The sketches' .cla file.")] = None,
    class_map: Annotated[Path | None, typer.Option(metavar="CSV", help="Shape classes beside sketch classes.")] = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Only the classes that the map marks.")] = False,
    split: Annotated[
        Literal["train", "validation", "test"] | None,
        typer.Option(help="Only that subfolder, or those lines of Quick, Draw! files."),
    ] = None,
    match: options.MatchOption = "category",
    mode: Annotated[Literal["fast", "refined", "both"], typer.Option(help="Both adds a paired interval.")] = "fast",
    model: options.ModelOption = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", callback=options.check_picture_path, help="Plot precision and recall."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Measure retrieval on labelled data. Without a .cla file, a subfolder's or a file's name is its label."""
    if sum(map(bool, (queries, drawn, text, like))) != 1:
        raise typer.BadParameter("give one of --queries, --drawn, --text and --like")
    if unseen and not class_map:
        raise typer.BadParameter("--unseen needs --class-map")
    from sketchshape_training.data.classes import read_class_map
    from sketchshape_training.data.folders import Labelled, find_shapes, find_sketches, read_drawings, through_map
    from sketchshape_training.evaluation.ranking import class_names, open_gallery, own_shapes, score
    from sketchshape_training.evaluation.turning import turned

    shapes, asked = find_shapes(gallery, gallery_classes), []
    if queries:
        files = find_sketches(queries, query_classes, split)
        renamed, marked = read_class_map(class_map) if class_map else ({}, set())
        wanted = [f for f in files if not class_map or f.label in (marked if unseen else renamed)]
        usable = through_map(wanted, renamed, shapes)
        asked = [({"sketch": Drawing(picture)}, f.label) for f in usable for picture in read_drawings(f.path, split)]
        if not asked:
            raise InputError(
                f"no sketch in {queries} has the label of a mesh in {gallery} (such as {files[0].label!r} and "
                f"{shapes[0].label!r}); name their folders alike, or give .cla files or a class map"
            )
        if len(usable) < len(files):
            output.say(f"{len(files) - len(usable):,} sketch files are of other classes, and are left out")
    elif drawn and match == "instance":
        shapes = [Labelled(shape.path, str(shape.path)) for shape in shapes]

    modes: list[Mode] = ["fast", "refined"] if mode == "both" else [mode]
    runtime, viewer = options.read_settings(Settings).runtime, None
    shapes = turned(shapes, turn, runtime.cache) if turn else shapes
    with (
        output.progress_bar("Evaluating") as bar,
        open_gallery(shapes, model or "default", runtime, up, bar) as indexed,
    ):
        if drawn:
            from sketchshape_training.evaluation.viewpoints import imitate, judge_viewer

            imitations = list(imitate(indexed, drawn))
            asked = [({"sketch": Drawing(each.picture)}, indexed.labels[each.entry_id]) for each in imitations]
        elif text or like:
            asked = class_names(indexed) if text else own_shapes(indexed)
        scores = {name: score(indexed, output.track(asked, bar), match, name) for name in modes}
        if drawn and "refined" in modes:
            viewer = judge_viewer(indexed, output.track(imitations, bar))
    _report(scores, viewer, len(asked), len(shapes), as_json)
    if plot:
        from sketchshape_training.evaluation.plot import plot_precision

        plot_precision({name: result.precision for name, result in scores.items()}, plot)


def _report(
    scores: dict[Mode, "Scores"], viewer: dict[str, float] | None, queries: int, shapes: int, as_json: bool
) -> None:
    from sketchshape_training.evaluation.metrics import paired_interval

    first, gains = next(iter(scores.values())).per_query, None
    if len(scores) == 2:
        gains = {name: paired_interval(values, scores["refined"].per_query[name]) for name, values in first.items()}
    if as_json:
        for mode, result in scores.items():
            record = {"mode": mode, "queries": queries, "shapes": shapes, "metrics": result.means}
            extra = {"gain_interval": gains, "viewer": viewer} if mode == "refined" else {}
            output.print_json(record | extra | {"precision": result.precision})
        return
    rows = [[mode, *(f"{100 * value:.1f}" for value in result.means.values())] for mode, result in scores.items()]
    if gains:
        rows += [
            [f"gain, 95% {end}", *(f"{100 * g[n]:+.1f}" for g in gains.values())]
            for n, end in enumerate(["from", "to"])
        ]
    output.print_table(["", *first], rows, f"{queries:,} queries, {shapes:,} shapes, in percent")
    if viewer:
        output.print_table(["", ""], ((name, f"{value:.1f}") for name, value in viewer.items()))
