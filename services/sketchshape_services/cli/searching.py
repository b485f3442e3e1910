"""The search command."""

from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from sketchshape import Hit, InputError
from sketchshape.limits import MAX_TOP_K
from sketchshape.options import Mode
from sketchshape.sheet import MAX_TILES, draw_sheet
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.reading import Drawing, read_sketches
from sketchshape_services.cli import options, output


def search(
    sketches: Annotated[list[Path], typer.Argument(readable=False, help="PNG, JPEG, WebP, SVG or Quick, Draw! files.")],
    library: options.LibraryOption = None,
    server: options.ServerOption = None,
    top_k: Annotated[int, typer.Option(min=1, max=MAX_TOP_K, envvar="SKETCHSHAPE_TOP_K", help="How many hits.")] = 10,
    match: options.MatchOption = "category",
    mode: Annotated[
        Mode, typer.Option(envvar="SKETCHSHAPE_MODE", help="Refined also renders the best hits for this sketch.")
    ] = "fast",
    tag: options.TagFilter = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", callback=options.check_picture_path, help="Draw queries and hits."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find the shapes that look like each sketch."""
    refused = False
    drawn: list[tuple[str, Picture, list[Hit]]] = []
    with options.open_library(library, server) as shapes:
        for label, picture in chain.from_iterable(map(read_sketches, sketches)):
            if isinstance(picture, InputError):
                _report(label, [], str(picture), as_json)
                refused = True
                continue
            hits = shapes.search(Drawing(picture), top_k=top_k, match=match, mode=mode, tags=tag or ())
            _report(label, hits, None, as_json)
            if not hits:
                output.say("No entry has those tags" if tag else "The library is empty; add some meshes first")
            if sheet and len(drawn) < MAX_TILES:
                drawn.append((label, picture, hits))
        if sheet and drawn:
            draw_sheet(shapes, drawn).save(sheet)
            output.say(f"Wrote {sheet}")
    raise typer.Exit(refused)


def _report(label: str, hits: list[Hit], error: str | None, as_json: bool) -> None:
    if as_json:
        output.print_json({"query": label, "hits": list(map(asdict, hits)), "error": error})
    elif error:
        output.say(f"refused {error}", "red")
    elif hits:
        rows = ((rank, f"{hit.score:.3f}", hit.name, hit.id) for rank, hit in enumerate(hits, start=1))
        output.print_table(["rank", "score", "name", "id"], rows, title=label)
