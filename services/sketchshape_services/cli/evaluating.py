"""The evaluate command. It imports the training package only when it runs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sketchshape import Library
from sketchshape.api.options import Match, Mode
from sketchshape.models.folder import find_model
from sketchshape_services.cli import options, output, pictures
from sketchshape_services.settings import Settings

if TYPE_CHECKING:
    from sketchshape_training.evaluation.ranking import Scores


def evaluate(
    gallery: Annotated[Path | None, typer.Option(metavar="DIR", help="The meshes, or photos, to rank.")] = None,
    library: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Or score this library as it stands, on its pairs.")
    ] = None,
    server: options.ServerOption = None,
    queries: Annotated[Path | None, typer.Option(metavar="DIR", help="The sketches to search with.")] = None,
    drawn: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Search with N jittered line renders of each mesh instead.")
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Search with each class's name instead.")] = False,
    like: Annotated[bool, typer.Option("--like", help="Search with each mesh, among the others, instead.")] = False,
    share: Annotated[
        float | None, typer.Option("--unfinished", min=0.05, max=1, help="Keep only this share of each sketch's ink.")
    ] = None,
    up: options.UpOption = "auto",
    turn: Annotated[
        Literal["z", "random"] | None, typer.Option(help="First turn a Y-up gallery Z-up, or each mesh any of 24 ways.")
    ] = None,
    gallery_classes: options.GalleryClassesOption = None,
    query_classes: options.QueryClassesOption = None,
    class_map: options.ClassMapOption = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Only the classes that the map marks.")] = False,
    split: Annotated[
        Literal["train", "validation", "test"] | None,
        typer.Option(help="Only that subfolder, or those lines of Quick, Draw! files."),
    ] = None,
    ground_truth: Annotated[
        Path | None,
        typer.Option(metavar="JSON|CSV", help="Each sketch's right and ignored items, in place of labels."),
    ] = None,
    distractors: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="More to rank, which is never relevant; repeatable.")
    ] = None,
    match: options.MatchOption = "best",
    mode: Annotated[Literal["fast", "refined", "both"], typer.Option(help="Both adds a paired interval.")] = "fast",
    model: options.ModelOption = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the model's search settings.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", callback=pictures.check_path, help="Plot precision and recall."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Measure retrieval on a library, or on data that .cla files, subfolders or file names label."""
    modes: list[Mode] = ["fast", "refined"] if mode == "both" else [mode]
    if not gallery:
        of_a_gallery = queries, text, like, turn, ground_truth, distractors, settings, gallery_classes, class_map, split
        if not (library or server) or any(of_a_gallery) or (model and model != os.environ.get("SKETCHSHAPE_MODEL")):
            raise typer.BadParameter("give --gallery, or a library, which brings its own model, shapes and drawings")
        with options.open_library(library, server) as opened:
            return _report(*_of_a_library(opened, drawn, share, match, modes), None, opened.count(), as_json, plot)
    if library or server:
        raise typer.BadParameter("give a gallery or a library, not both")
    if sum(map(bool, (queries, drawn, text, like))) != 1:
        raise typer.BadParameter("give one of --queries, --drawn, --text and --like")
    if share and not queries:
        raise typer.BadParameter("--unfinished needs --queries")
    if unseen and not class_map:
        raise typer.BadParameter("--unseen needs --class-map")
    if ground_truth and (not queries or turn or plot or split or class_map or gallery_classes or query_classes):
        raise typer.BadParameter("--ground-truth needs --queries, and goes with no labels, --split, --turn or --plot")
    from sketchshape_training.data.folders import Labelled, find_shapes, find_sketches
    from sketchshape_training.data.ground_truth import read_ground_truth
    from sketchshape_training.data.selection import select_sketches
    from sketchshape_training.evaluation.gallery import open_gallery, with_search_settings
    from sketchshape_training.evaluation.ranking import (
        Asked,
        class_names,
        judged_sketches,
        own_shapes,
        score,
        unfinished,
    )
    from sketchshape_training.evaluation.turning import turned

    chosen = find_model(model or "default")
    with options.usage():
        chosen = with_search_settings(chosen, settings or [])
    photos = chosen.config.takes_photos and not turn
    shapes, asked, truths = find_shapes(gallery, gallery_classes, photos), [], []
    others = [item.path for folder in distractors or [] for item in find_shapes(folder, photos=photos)]
    if queries and ground_truth:
        files = ([item.path for item in found] for found in (shapes, find_sketches(queries)))
        truths = read_ground_truth(ground_truth, *files)
    elif queries:
        sketches = select_sketches(queries, query_classes, class_map, split, shapes, unseen)
        asked = [Asked({"sketch": drawing}, label) for drawing, label in sketches]
    elif drawn and match == "instance":
        shapes = [Labelled(shape.path, str(shape.path)) for shape in shapes]

    runtime, viewer = options.read_settings(Settings).runtime, None
    shapes = turned(shapes, turn, runtime.cache) if turn else shapes
    with output.progress_bar("Evaluating") as bar, open_gallery(shapes, chosen, runtime, up, bar, others) as indexed:
        if drawn:
            from sketchshape_training.evaluation.viewpoints import as_queries, imitate, judge_viewer

            imitations = list(imitate(indexed, drawn))
            asked = list(as_queries(indexed, imitations))
        elif truths:
            asked = judged_sketches(indexed, truths)
        elif text or like:
            asked = class_names(indexed) if text else own_shapes(indexed)
        asked = unfinished(asked, share) if share else asked
        scores = {name: score(indexed, output.track(asked, bar), match, name) for name in modes}
        if drawn and "refined" in modes:
            viewer = judge_viewer(indexed, output.track(imitations, bar))
    return _report(scores, len(asked), viewer, len(indexed.ids), as_json, plot)


def _of_a_library(
    library: Library, drawn: int | None, share: float | None, match: Match, modes: list[Mode]
) -> tuple[dict[Mode, "Scores"], int]:
    """The scores, and the number of queries."""
    from sketchshape_training.evaluation.gallery import Gallery
    from sketchshape_training.evaluation.pairs import imitated_pairs, kept_pairs, questions
    from sketchshape_training.evaluation.ranking import score, unfinished

    if not (pairs := [] if drawn else kept_pairs(library)):
        output.say("Searching with imitation drawings of the library's own meshes, which are easier than real ones")
    asked = questions(library, pairs or imitated_pairs(library, drawn or 1))
    asked = unfinished(asked, share) if share else asked
    with output.progress_bar("Evaluating") as bar:
        scores = {mode: score(Gallery(library), output.track(asked, bar), match, mode) for mode in modes}
    return {mode: replace(each, protocols={}) for mode, each in scores.items()}, len(asked)


def _report(
    scores: dict[Mode, "Scores"],
    queries: int,
    viewer: dict[str, float] | None,
    shapes: int,
    as_json: bool,
    plot: Path | None,
) -> None:
    from sketchshape_training.evaluation.metrics import paired_interval

    if plot:
        from sketchshape_training.evaluation.plot import plot_precision

        pictures.save(plot_precision({name: result.precision for name, result in scores.items()}), plot)
    first, gains = next(iter(scores.values())).per_query, None
    if len(scores) == 2:
        gains = {name: paired_interval(values, scores["refined"].per_query[name]) for name, values in first.items()}
    if as_json:
        for mode, result in scores.items():
            record = {"mode": mode, "queries": queries, "shapes": shapes, "metrics": result.means}
            extra = {"gain_interval": gains, "viewer": viewer} if mode == "refined" else {}
            rest = {
                "precision": result.precision,
                "protocols": result.protocols,
                "good": result.good,
                "by_kind": result.by_kind,
            }
            output.print_json(record | extra | rest)
        return
    title = f"{queries:,} queries, {shapes:,} shapes, in percent"
    if first:
        rows = [[mode, *(f"{100 * value:.1f}" for value in result.means.values())] for mode, result in scores.items()]
        for n, end in enumerate(["from", "to"] if gains else []):
            rows.append([f"gain, 95% {end}", *(f"{100 * gain[n]:+.1f}" for gain in (gains or {}).values())])
        output.print_table(["", *first], rows, title)
    if judged := [(mode, *protocol) for mode, result in scores.items() for protocol in result.protocols.items()]:
        rows = [
            [mode, name, *(f"{value:,}" if key == "queries" else f"{100 * value:.1f}" for key, value in means.items())]
            for mode, name, means in judged
        ]
        output.print_table(["", "", *judged[0][2]], rows, title)
    if kinds := [
        [mode, kind, *map(str, row)] for mode, result in scores.items() for kind, row in result.by_kind.items()
    ]:
        output.print_table(["", "", "queries", "right first", "in the first five"], kinds)
    if good := next(iter(scores.values())).good:
        output.print_table(["", "%"], ((name, f"{100 * value:.1f}") for name, value in good.items()))
    if viewer:
        output.print_table(["", ""], ((name, f"{value:.1f}") for name, value in viewer.items()))
