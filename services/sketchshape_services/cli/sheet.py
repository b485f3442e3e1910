"""A picture of queries beside their hits, each hit from the camera that matched."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sketchshape.api.results import Hit
from sketchshape.library import Library
from sketchshape.sketches.normal import Picture

CELL, CAPTION, GAP, COLUMNS = 160, 38, 12, 10
MAX_TILES = 500  # hits beyond these are left off


def draw_sheet(library: Library, searches: Sequence[tuple[str, Picture | None, Sequence[Hit]]]) -> Image.Image:
    """Each search is a query's label, its picture if it has one, and its hits, and starts a row."""
    tiles: list[tuple[int, int, Image.Image, str, str]] = []
    row = 0
    for label, picture, hits in searches:
        if len(tiles) >= MAX_TILES:
            break
        shown = hits[: MAX_TILES - len(tiles)]
        query = _lettered(label) if picture is None else Image.fromarray(picture)
        tiles.append((row, 0, query.resize((CELL, CELL), Image.Resampling.LANCZOS), Path(label).name, "query"))
        for rank, hit in enumerate(shown):
            view = library.view(hit.id, hit.azimuth or 0, hit.elevation or 0, size=CELL, roll=hit.roll or 0)
            note = f"{hit.score:.3f}{', a good match' if hit.good else ''}"
            tiles.append((row + rank // COLUMNS, 1 + rank % COLUMNS, view, hit.name, note))
        row += max(1, -(-len(shown) // COLUMNS))

    width, height = CELL + GAP, CELL + CAPTION + GAP
    columns = 1 + max((tile[1] for tile in tiles), default=0)
    sheet = Image.new("L", (columns * width + GAP, row * height + GAP), 255)
    pen, font = ImageDraw.Draw(sheet), _font()
    pen.line([(width + GAP // 2, GAP), (width + GAP // 2, sheet.height - GAP)], fill=200)
    for row, column, image, title, note in tiles:
        left, top = GAP + column * width, GAP + row * height
        sheet.paste(image, (left, top))
        title = " ".join(title[-60:].split())
        while font.getlength(title) > CELL:
            title = "…" + title[2:]
        pen.text((left + CELL // 2, top + CELL + 4), title, fill=0, font=font, anchor="ma")
        pen.text((left + CELL // 2, top + CELL + 21), note, fill=110, font=font, anchor="ma")
    return sheet


def _lettered(label: str) -> Image.Image:
    tile, lines = Image.new("L", (CELL, CELL), 255), textwrap.fill(label, 18, max_lines=8, placeholder="…")
    ImageDraw.Draw(tile).text((CELL // 2, CELL // 2), lines, fill=0, font=_font(), anchor="mm", align="center")
    return tile


def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's font, which has many more scripts than Pillow's own."""
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
