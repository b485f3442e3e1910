"""From a sketch in any accepted form to its normal form."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sketchshape.api import limits
from sketchshape.api.errors import BlankSketchError, InputError, SeveralPagesError
from sketchshape.api.queries import Drawing
from sketchshape.sketches import dxf, images
from sketchshape.sketches.clutter import without_clutter
from sketchshape.sketches.ink import find_ink, on_white
from sketchshape.sketches.normal import Picture, draw_strokes, redraw_ink
from sketchshape.sketches.pdf import render_pdf
from sketchshape.sketches.strokes import MAX_RECORD_BYTES, parse_record, parse_strokes
from sketchshape.sketches.svg import render_svg

_KINDS = "png jpg jpeg webp heic heif tif tiff bmp gif pdf svg dxf ndjson json"
SKETCH_SUFFIXES = frozenset(f".{kind}" for kind in _KINDS.split())
FEW_PAGES = 4  # of which each is looked at, in case the others are blank
FORMS = "PNG, JPEG, WebP, HEIC, TIFF, BMP, GIF, PDF, SVG, DXF or Quick, Draw!"

Strokes: TypeAlias = Sequence[Sequence[Sequence[float]]]
Sketch: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Strokes | Drawing


def read_sketch(sketch: Sketch) -> Picture:
    """The normal form of all that is drawn."""
    return read_drawing(sketch).picture


def read_drawing(sketch: Sketch, page: int | None = None) -> Drawing:
    """From a file (by path or by content), an image, or Quick, Draw! strokes. `page` is a PDF's, from 1."""
    if page is not None:
        limits.check_count("page", page, 1, 1 << 30)
    if isinstance(sketch, Drawing):
        return sketch
    if isinstance(sketch, str | os.PathLike):
        with images.naming(os.fspath(sketch)):
            return _of_only_drawing(images.read_bounded(Path(sketch)), page)
    with images.naming("the sketch"):
        if isinstance(sketch, bytes | bytearray | memoryview):
            return _of_only_drawing(bytes(sketch), page)
        if isinstance(sketch, Image.Image):
            return _from_image(sketch)
        if isinstance(sketch, np.ndarray):
            return _from_image(images.array_image(sketch))
        if isinstance(sketch, list | tuple):
            return Drawing(draw_strokes(parse_strokes(sketch)))
        raise InputError(f"it is of type {type(sketch).__name__}; give a path, bytes, an image or strokes")


def read_sides(sketch: Sketch | None, others: Iterable[Sketch], page: int | None, as_drawn: bool) -> list[Drawing]:
    """Of one query. `page` is that of the first."""
    if isinstance(others, str | bytes | os.PathLike | Image.Image | np.ndarray):
        raise InputError("other_sides is a list of sketches; put this one in a list")
    limits.check_sides(len(others := tuple(others)))
    if sketch is None and others:
        raise InputError("other sides go with a sketch; give that too")
    drawings = [] if sketch is None else [read_drawing(sketch, page), *map(read_drawing, others)]
    sides = [view.as_drawn if as_drawn else view for drawing in drawings for view in drawing.views]
    limits.check_sides(len(sides) - 1)
    return sides


def read_sketches(path: Path, page: int | None = None) -> Iterator[tuple[str, Drawing | InputError]]:
    """Each drawing of a file, or why it was refused. Where it has several, they are "path:LINE" or "path:PAGE"."""
    try:
        if path.suffix.lower() != ".ndjson":
            yield str(path), read_drawing(path, page)
            return
        with images.naming(str(path)), path.open("rb") as stream:
            lines = _numbered_lines(stream)
            first = list(islice(lines, 2)) or [(1, b"")]
            for number, line in chain(first, lines):
                label = f"{path}:{number}" if len(first) > 1 else str(path)
                yield label, _read_line(label, line)
    except SeveralPagesError as several:
        for number in several.pages:
            [(_, drawing)] = read_sketches(path, number)
            if not isinstance(drawing, BlankSketchError):
                yield f"{path}:{number}", drawing
    except InputError as error:
        yield str(path), error


def _numbered_lines(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, each cut off just past the limit."""
    for number in count(1):
        line = rest = stream.readline(MAX_RECORD_BYTES + 1)
        if not line:
            return
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_RECORD_BYTES)
        if not line.isspace():
            yield number, line


def _read_line(label: str, line: bytes) -> Drawing | InputError:
    try:
        with images.naming(label):
            images.check_content(line)
            return Drawing(draw_strokes(parse_record(line)))
    except InputError as error:
        return error


def _of_only_drawing(data: bytes, page: int | None) -> Drawing:
    """A scanner saves the blank back of a sheet too."""
    try:
        return _from_bytes(data, page)
    except SeveralPagesError as several:
        drawings = []
        for number in several.pages if len(several.pages) <= FEW_PAGES else ():
            with suppress(BlankSketchError):
                drawings.append(_from_bytes(data, number))
            if len(drawings) > 1:
                break
        if len(drawings) != 1:
            raise
        return drawings[0]


def _from_bytes(data: bytes, page: int | None) -> Drawing:
    images.check_content(data)
    start = data[:1024].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"%PDF"):
        return _from_image(render_pdf(data, page))
    if data.startswith(images.TIFF_MARKS):
        return _from_image(images.tiff_page(data, page))
    if page not in (None, 1):
        raise InputError(f"it has no page {page}, as only a PDF or a TIFF has several")
    if start.startswith((b"{", b"[")):
        return Drawing(draw_strokes(parse_record(data)))
    if dxf.START.match(start):
        return _from_svg(dxf.dxf_as_svg(data))
    if start.startswith(b"AC10"):
        raise InputError("it is a DWG drawing, which cannot be read; save it as DXF, or plot it to PDF")
    if not start.startswith(b"<"):
        return _from_image(images.open_image(data, FORMS))
    try:  # a bitmap beside strokes is what they were traced from
        return _from_svg(data)
    except BlankSketchError:
        return _from_image(render_svg(data, bitmaps=True))


def _from_svg(data: bytes) -> Drawing:
    def page() -> Image.Image:
        drawn = render_svg(data, as_page=True).convert("RGBA")
        return find_ink(on_white(drawn, drawn.getchannel("A"))).page()

    return replace(_from_image(render_svg(data)), page=page)


def _from_image(image: Image.Image) -> Drawing:
    images.check_pixels(*image.size)
    with images.decoding():
        ink = find_ink(image)
    if not ink.mask.any():
        raise BlankSketchError("nothing is drawn, or it is too faint; draw lines that stand out from the background")
    return Drawing(redraw_ink(without_clutter(ink.mask)), page=ink.page)
