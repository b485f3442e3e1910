"""From a sketch in any accepted form to its normal form."""

import codecs
import os
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sketchshape.api.errors import BlankSketchError, InputError
from sketchshape.api.queries import Drawing
from sketchshape.sketches import images
from sketchshape.sketches.clutter import without_clutter
from sketchshape.sketches.ink import find_ink
from sketchshape.sketches.normal import Picture, draw_strokes, redraw_ink
from sketchshape.sketches.pdf import render_pdf
from sketchshape.sketches.strokes import MAX_RECORD_BYTES, parse_record, parse_strokes
from sketchshape.sketches.svg import render_svg

SKETCH_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif", ".pdf", ".svg", ".ndjson", ".json"})


Strokes: TypeAlias = Sequence[Sequence[Sequence[float]]]
Sketch: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Strokes | Drawing


def read_sketch(sketch: Sketch) -> Picture:
    """The normal form of a file (by path or by content), an image, or Quick, Draw! strokes."""
    if isinstance(sketch, Drawing):
        return sketch.picture
    if isinstance(sketch, str | os.PathLike):
        with images.naming(os.fspath(sketch)):
            return _from_bytes(images.read_bounded(Path(sketch)))
    with images.naming("the sketch"):
        if isinstance(sketch, bytes | bytearray | memoryview):
            return _from_bytes(bytes(sketch))
        if isinstance(sketch, Image.Image):
            return _from_image(sketch)
        if isinstance(sketch, np.ndarray):
            return _from_image(images.array_image(sketch))
        if isinstance(sketch, list | tuple):
            return draw_strokes(parse_strokes(sketch))
        raise InputError(f"it is of type {type(sketch).__name__}; give a path, bytes, an image or strokes")


def read_sketches(path: Path) -> Iterator[tuple[str, Picture | InputError]]:
    """Each drawing of a file, or why it was refused. Those of a many-line .ndjson are "path:LINE"."""
    try:
        if path.suffix.lower() != ".ndjson":
            yield str(path), read_sketch(path)
            return
        with images.naming(str(path)), path.open("rb") as stream:
            lines = _numbered_lines(stream)
            first = list(islice(lines, 2)) or [(1, b"")]
            for number, line in chain(first, lines):
                label = f"{path}:{number}" if len(first) > 1 else str(path)
                yield label, _read_line(label, line)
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


def _read_line(label: str, line: bytes) -> Picture | InputError:
    try:
        with images.naming(label):
            images.check_content(line)
            return draw_strokes(parse_record(line))
    except InputError as error:
        return error


def _from_bytes(data: bytes) -> Picture:
    images.check_content(data)
    start = data[:1024].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith((b"{", b"[")):
        return draw_strokes(parse_record(data))
    if start.startswith(b"%PDF"):
        return _from_image(render_pdf(data))
    if not start.startswith(b"<"):
        return _from_image(images.open_image(data, "PNG, JPEG, WebP, HEIC, PDF, SVG or Quick, Draw!"))
    try:  # a bitmap beside strokes is what they were traced from
        return _from_image(render_svg(data))
    except BlankSketchError:
        return _from_image(render_svg(data, bitmaps=True))


def _from_image(image: Image.Image) -> Picture:
    images.check_pixels(*image.size)
    with images.decoding():
        mask = find_ink(image)
    if not mask.any():
        raise BlankSketchError("nothing is drawn, or it is too faint; draw lines that stand out from the background")
    return redraw_ink(without_clutter(mask))
