"""A picture of queries beside their hits, each hit from the camera that matched."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sketchshape.api.results import Hit
from sketchshape.library import Library
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.svg import plain_font

CELL, CAPTION, GAP, COLUMNS = 160, 38, 12, 10
MAX_TILES = 500  # hits beyond these are left off


Shown = Sequence[tuple[Picture, str]]  # a query's pictures, each with what it is


def draw_sheet(library: Library, searches: Sequence[tuple[str, Shown, Sequence[Hit]]]) -> Image.Image:
    """Each search is a query's label, its pictures and its hits, and starts a row."""
    tiles: list[tuple[int, int, Image.Image, str, str]] = []
    row, first = 0, max(len(pictures) or 1 for _, pictures, _ in searches)
    for label, pictures, hits in searches:
        if len(tiles) >= MAX_TILES:
            break
        shown = hits[: MAX_TILES - len(tiles)]
        asked = [(Image.fromarray(picture), what) for picture, what in pictures] or [(_lettered(label), "query")]
        for column, (query, what) in enumerate(asked):
            tiles.append((row, column, query.resize((CELL, CELL), Image.Resampling.LANCZOS), Path(label).name, what))
        for rank, hit in enumerate(shown):
            view = library.view(
                hit.id, hit.azimuth or 0, hit.elevation or 0, size=CELL, style="painted", roll=hit.roll or 0
            )
            note = f"{hit.score:.3f}{', a good match' if hit.good else ''}"
            tiles.append((row + rank // COLUMNS, first + rank % COLUMNS, view, hit.name, note))
        row += max(1, -(-len(shown) // COLUMNS))

    width, height = CELL + GAP, CELL + CAPTION + GAP
    columns = 1 + max((tile[1] for tile in tiles), default=0)
    sheet = Image.new("RGB", (columns * width + GAP, row * height + GAP), "white")
    pen, font = ImageDraw.Draw(sheet), _font()
    pen.line([(first * width + GAP // 2, GAP), (first * width + GAP // 2, sheet.height - GAP)], fill="#c8c8c8")
    for row, column, image, title, note in tiles:
        left, top = GAP + column * width, GAP + row * height
        sheet.paste(image, (left, top))
        title = " ".join(title[-60:].split())
        while font.getlength(title) > CELL:
            title = "…" + title[2:]
        pen.text((left + CELL // 2, top + CELL + 4), title, fill="black", font=font, anchor="ma")
        pen.text((left + CELL // 2, top + CELL + 21), note, fill="#6e6e6e", font=font, anchor="ma")
    return sheet


def _lettered(label: str) -> Image.Image:
    tile, lines = Image.new("L", (CELL, CELL), 255), textwrap.fill(label, 18, max_lines=8, placeholder="…")
    ImageDraw.Draw(tile).text((CELL // 2, CELL // 2), lines, fill=0, font=_font(), anchor="mm", align="center")
    return tile


def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(plain_font(), 12)
