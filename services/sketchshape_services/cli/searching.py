"""The search command."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchshape import Hit, Hits, InputError, Library, NotFoundError
from sketchshape.api import limits
from sketchshape.api.errors import SetupError
from sketchshape.api.options import Mode
from sketchshape.api.queries import Drawing
from sketchshape.sketches.images import naming
from sketchshape.sketches.pages import of_one_query
from sketchshape.sketches.photos import read_photo
from sketchshape.sketches.reading import read_sketches
from sketchshape_services.cli import options, output, pictures
from sketchshape_services.cli.sheet import MAX_TILES, Shown, draw_sheet

Read = tuple[str, list[Drawing] | InputError]  # a label, and the views to search with or why there are none
Asked = tuple[str, Shown, dict[str, Any] | InputError]  # a label, pictures for the sheet, and the search's arguments
VERDICTS = {True: "good", False: "weak", None: ""}


@options.filtered
def search(
    sketches: Annotated[
        list[Path] | None,
        typer.Argument(readable=False, help="Pictures, or PDF, SVG, DXF or Quick, Draw! files."),
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Alone, or added to the other query.")] = None,
    like: Annotated[str | None, typer.Option(metavar="ID_OR_MESH", help="Search with an entry or a mesh file.")] = None,
    photo: Annotated[Path | None, typer.Option(readable=False, metavar="FILE", help="Search with a photo.")] = None,
    containing: Annotated[
        str | None,
        typer.Option(metavar="ID_OR_MESH", help="Find the plates, scenes and assemblies that hold this part."),
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The sketches, up to four, show sides of one thing.")
    ] = False,
    more_like: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Steer towards this entry; repeatable.")
    ] = None,
    not_like: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Steer away from this entry; repeatable.")
    ] = None,
    page: options.PageOption = None,
    as_drawn: options.AsDrawnOption = False,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    top_k: Annotated[
        int, typer.Option(min=1, max=limits.MAX_TOP_K, envvar="SKETCHSHAPE_TOP_K", help="How many hits.")
    ] = 10,
    match: options.MatchOption = "best",
    mode: Annotated[
        Mode, typer.Option(envvar="SKETCHSHAPE_MODE", help="Refined also compares the best hits patch by patch.")
    ] = "fast",
    offset: Annotated[int, typer.Option(min=0, help="How many better hits to pass over.")] = 0,
    distinct: Annotated[bool, typer.Option("--distinct", help="Show one hit of each group of copies.")] = False,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", callback=pictures.check_path, help="Draw queries and hits."),
    ] = None,
    as_json: options.JsonOption = False,
    *,
    filters: dict[str, Any],
) -> None:
    """Find the shapes that look like each sketch, or like words, a photo or another shape."""
    subjects = bool(sketches) + (like is not None) + (photo is not None)
    if subjects > 1 or (not subjects and text is None and containing is None):
        raise typer.BadParameter(
            "give sketches, --like or --photo; or --text or --containing, which can also go with any of them. "
            "To find entries by name or size alone, use list"
        )
    filters = filters | {"containing": containing}
    asking: dict[str, Any] = {
        "text": text,
        "more_like": more_like or (),
        "not_like": not_like or (),
        "match": match,
        "mode": mode,
    }
    if together and not sketches:
        raise typer.BadParameter("--together needs sketches")
    if text is not None:
        with options.usage():
            limits.check_words(text)
    refused = False
    drawn: list[tuple[str, Shown, list[Hit]]] = []
    with options.open_library(library, server) as shapes:
        read = (each for path in sketches or [] for each in _read(shapes, path, page, as_drawn))
        queries = map(_with_views, [_as_one(read)] if together else read)
        for label, shown, asked in queries if sketches else [_other(containing if text is None else text, like, photo)]:
            hits, error = Hits(), None
            try:
                if isinstance(asked, InputError):
                    raise asked
                hits = shapes.search(**asked, **asking, top_k=top_k, distinct=distinct, offset=offset, **filters)
            except SetupError:
                raise
            except (InputError, NotFoundError) as refusal:
                error, refused = str(refusal), True
            with output.whether_or_not_it_is_read() if sheet else nullcontext():
                _report(label, [kind for _, kind in shown if kind in ("view", "section")], hits, error, as_json, offset)
                if hits.waiting:
                    output.say(f"{hits.waiting:,} entries were not searched, as they are still being added", "yellow")
                elif not (hits or error):
                    output.say("There are no more hits" if offset else _why_no_hits(filters))
            if sheet and not error and len(drawn) < MAX_TILES:
                drawn.append((label, shown, hits))
        if sheet and drawn:
            pictures.save(draw_sheet(shapes, drawn), sheet)
            output.say(f"Wrote {sheet}")
    raise typer.Exit(refused)


def _why_no_hits(filters: dict[str, Any]) -> str:
    given = [name for name, value in filters.items() if value]
    if given == ["tags"]:
        return "No entry has those tags"
    if given == ["containing"]:
        return "No entry holds that part"
    return "No entry passes those filters" if given else "There is nothing to find; add some meshes first"


def _read(library: Library, path: Path, page: int | None, as_drawn: bool) -> Iterator[Read]:
    """Of several pages, those that show no part are passed over."""
    for label, drawing in read_sketches(path, page):
        try:
            if isinstance(drawing, InputError):
                raise drawing
            plain = [drawing.as_drawn]
            with naming(label):
                views = library.read(drawing) if drawing.page and not as_drawn else plain
        except SetupError:
            raise
        except InputError as error:
            yield label, error
            continue
        if views or label == str(path):
            yield label, views or plain
        else:
            output.say(f"{label} shows no part, and is passed over")


def _with_views(read: Read) -> Asked:
    label, views = read
    if isinstance(views, InputError):
        return label, [], views
    return label, [(view.picture, view.kind) for view in views], {"sketch": views[0], "other_sides": views[1:]}


def _other(label: str | None, like: str | None, photo: Path | None) -> Asked:
    if not photo:
        return str(label if like is None else like), [], {"like": like}
    try:
        normal = read_photo(photo)
    except InputError as error:
        return str(photo), [], error
    return str(photo), [(normal.picture if normal.colours is None else normal.colours, "photo")], {"photo": normal}


def _as_one(read: Iterator[Read]) -> Read:
    """No more than one sketch too many is read, however many a file holds."""
    labels, pages = [], []
    for label, views in islice(read, limits.MAX_SKETCHES + 1):
        if isinstance(views, InputError):
            return label, views
        labels.append(label)
        pages.append(views)
    try:
        limits.check_sides(len(pages) - 1)
    except InputError as error:
        return " + ".join(labels), error
    return " + ".join(labels), of_one_query(pages) or InputError("none of those pages shows a part")


def _report(label: str, views: list[str], hits: Hits, error: str | None, as_json: bool, offset: int) -> None:
    if as_json:
        output.print_json(
            {"query": label, "views": views, "hits": list(map(asdict, hits)), "error": error, "waiting": hits.waiting}
        )
    elif error:
        output.say(f"refused {error}", "red")
    elif hits:
        rows = (
            (rank, f"{hit.score:.3f}", hit.name, hit.id, VERDICTS[hit.good], output.sides(hit.size, hit.units))
            for rank, hit in enumerate(hits, start=offset + 1)
        )
        read_as = f", read as: {', '.join(views)}" if views else ""
        output.print_table(["rank", "score", "name", "id", "match", "size"], rows, title=label + read_as)
