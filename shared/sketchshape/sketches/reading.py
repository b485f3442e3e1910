"""From a sketch in any accepted form to its normal form."""

import codecs
import os
from collections.abc import Iterator, Sequence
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

SKETCH_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif", ".pdf", ".svg", ".dxf", ".ndjson", ".json"}
)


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
            return _from_bytes(images.read_bounded(Path(sketch)), page)
    with images.naming("the sketch"):
        if isinstance(sketch, bytes | bytearray | memoryview):
            return _from_bytes(bytes(sketch), page)
        if isinstance(sketch, Image.Image):
            return _from_image(sketch)
        if isinstance(sketch, np.ndarray):
            return _from_image(images.array_image(sketch))
        if isinstance(sketch, list | tuple):
            return Drawing(draw_strokes(parse_strokes(sketch)))
        raise InputError(f"it is of type {type(sketch).__name__}; give a path, bytes, an image or strokes")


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


def _from_bytes(data: bytes, page: int | None) -> Drawing:
    images.check_content(data)
    start = data[:1024].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"%PDF"):
        return _from_image(render_pdf(data, page))
    if page not in (None, 1):
        raise InputError(f"it has no page {page}, as only a PDF has several")
    if start.startswith((b"{", b"[")):
        return Drawing(draw_strokes(parse_record(data)))
    if dxf.START.match(start):
        return _from_svg(dxf.dxf_as_svg(data))
    if start.startswith(b"AC10"):
        raise InputError("it is a DWG drawing, which cannot be read; save it as DXF, or plot it to PDF")
    if not start.startswith(b"<"):
        return _from_image(images.open_image(data, "PNG, JPEG, WebP, HEIC, PDF, SVG, DXF or Quick, Draw!"))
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
