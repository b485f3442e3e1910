"""The search command."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchshape import Hit, InputError, NotFoundError
from sketchshape.api import limits
from sketchshape.api.errors import SetupError
from sketchshape.api.options import Mode
from sketchshape.api.queries import Drawing
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.photos import read_photo
from sketchshape.sketches.reading import read_sketches
from sketchshape_services.cli import options, output, pictures
from sketchshape_services.cli.sheet import MAX_TILES, draw_sheet

# A label, a picture for the sheet, and the search's arguments or why there are none.
Asked = tuple[str, Picture | None, dict[str, Any] | InputError]
VERDICTS = {True: "good", False: "weak", None: ""}


@options.filtered
def search(
    sketches: Annotated[
        list[Path] | None, typer.Argument(readable=False, help="PNG, JPEG, WebP, HEIC, PDF, SVG or Quick, Draw! files.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Alone, or added to the other query.")] = None,
    like: Annotated[str | None, typer.Option(metavar="ID_OR_MESH", help="Search with an entry or a mesh file.")] = None,
    photo: Annotated[Path | None, typer.Option(readable=False, metavar="FILE", help="Search with a photo.")] = None,
    containing: Annotated[
        str | None,
        typer.Option(metavar="ID_OR_MESH", help="Find the plates, scenes and assemblies that hold this part."),
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The sketches, up to three, show sides of one thing.")
    ] = False,
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    top_k: Annotated[
        int, typer.Option(min=1, max=limits.MAX_TOP_K, envvar="SKETCHSHAPE_TOP_K", help="How many hits.")
    ] = 10,
    match: options.MatchOption = "best",
    mode: Annotated[
        Mode, typer.Option(envvar="SKETCHSHAPE_MODE", help="Refined also renders the best hits for this sketch.")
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
    if together and not sketches:
        raise typer.BadParameter("--together needs sketches")
    if text is not None:
        with options.usage():
            limits.check_words(text)
    refused = False
    drawn: list[tuple[str, Picture | None, list[Hit]]] = []
    with options.open_library(library, server) as shapes:
        queries = _queries(sketches, containing if text is None else text, like, photo)
        for label, picture, asked in [_as_one(queries)] if together else queries:
            hits, error = [], None
            try:
                if isinstance(asked, InputError):
                    raise asked
                hits = shapes.search(
                    **asked, text=text, top_k=top_k, match=match, mode=mode, distinct=distinct, offset=offset, **filters
                )
            except SetupError:
                raise
            except (InputError, NotFoundError) as refusal:
                error, refused = str(refusal), True
            with output.whether_or_not_it_is_read() if sheet else nullcontext():
                _report(label, hits, error, as_json, offset)
                if not (hits or error):
                    output.say("There are no more hits" if offset else _why_no_hits(filters))
            if sheet and not error and len(drawn) < MAX_TILES:
                drawn.append((label, picture, hits))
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


def _queries(sketches: list[Path] | None, label: str | None, like: str | None, photo: Path | None) -> Iterator[Asked]:
    if sketches:
        for name, read in chain.from_iterable(map(read_sketches, sketches)):
            yield (name, None, read) if isinstance(read, InputError) else (name, read, {"sketch": Drawing(read)})
    elif photo:
        try:
            normal = read_photo(photo)
            yield str(photo), normal.picture, {"photo": normal}
        except InputError as error:
            yield str(photo), None, error
    else:
        yield str(label if like is None else like), None, {"like": like}


def _as_one(queries: Iterator[Asked]) -> Asked:
    """One sketch too many is read, so that the search refuses them, however many a file holds."""
    labels, drawings, sketches = [], [], []
    for label, picture, asked in islice(queries, limits.MAX_SKETCHES + 1):
        if isinstance(asked, InputError):
            return label, picture, asked
        labels.append(label)
        drawings.append(picture)
        sketches.append(asked["sketch"])
    return " + ".join(labels), drawings[0], {"sketch": sketches[0], "other_sides": sketches[1:]}


def _report(label: str, hits: list[Hit], error: str | None, as_json: bool, offset: int) -> None:
    if as_json:
        output.print_json({"query": label, "hits": list(map(asdict, hits)), "error": error})
    elif error:
        output.say(f"refused {error}", "red")
    elif hits:
        rows = (
            (rank, f"{hit.score:.3f}", hit.name, hit.id, VERDICTS[hit.good], output.sides(hit.size, hit.units))
            for rank, hit in enumerate(hits, start=offset + 1)
        )
        output.print_table(["rank", "score", "name", "id", "match", "size"], rows, title=label)
