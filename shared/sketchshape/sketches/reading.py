"""From a sketch in any accepted form to its normal form."""

import codecs
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from sketchshape.errors import BlankSketchError, InputError
from sketchshape.sketches.ink import PHOTO_SIDE, find_ink, to_levels
from sketchshape.sketches.normal import Picture, draw_strokes, redraw_ink
from sketchshape.sketches.strokes import MAX_RECORD_BYTES, parse_record, parse_strokes
from sketchshape.sketches.svg import render_svg

__all__ = ["SKETCH_SUFFIXES", "Drawing", "Sketch", "parse_strokes", "read_sketch", "read_sketches"]

SKETCH_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".svg", ".ndjson", ".json"})
MAX_SKETCH_BYTES = 64 << 20
MAX_SKETCH_PIXELS = 80_000_000


@dataclass(frozen=True)
class Drawing:
    """A sketch that is in normal form already, and is not redrawn a second time."""

    picture: Picture


Strokes: TypeAlias = Sequence[Sequence[Sequence[float]]]
Sketch: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Strokes | Drawing


def read_sketch(sketch: Sketch) -> Picture:
    """The normal form of a file (by path or by content), an image, or Quick, Draw! strokes."""
    if isinstance(sketch, Drawing):
        return sketch.picture
    if isinstance(sketch, str | os.PathLike):
        with _naming(os.fspath(sketch)), Path(sketch).open("rb") as stream:
            return _from_bytes(stream.read(MAX_SKETCH_BYTES + 1))
    with _naming("the sketch"):
        if isinstance(sketch, bytes | bytearray | memoryview):
            return _from_bytes(bytes(sketch))
        if isinstance(sketch, Image.Image):
            return _from_image(sketch)
        if isinstance(sketch, np.ndarray):
            return _from_image(_array_image(sketch))
        if isinstance(sketch, list | tuple):
            return draw_strokes(parse_strokes(sketch))
        raise InputError(f"it is of type {type(sketch).__name__}; give a path, bytes, an image or strokes")


def read_sketches(path: Path) -> Iterator[tuple[str, Picture | InputError]]:
    """Each drawing of a file, or why it was refused. Those of a many-line .ndjson are "path:LINE"."""
    try:
        if path.suffix.lower() != ".ndjson":
            yield str(path), read_sketch(path)
            return
        with _naming(str(path)), path.open("rb") as stream:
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
        with _naming(label):
            _check_is_drawing(line)
            return draw_strokes(parse_record(line))
    except InputError as error:
        return error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: it cannot be read ({cause}); check the path and its permissions") from None


def _check_is_drawing(data: bytes) -> None:
    if not data:
        raise InputError("it is empty; save it again")
    if data.startswith(b"version https://git-lfs"):
        raise InputError('it is a Git LFS pointer, not a drawing; run "git lfs pull"')


def _from_bytes(data: bytes) -> Picture:
    _check_is_drawing(data)
    start = data[:1024].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith((b"{", b"[")):
        return draw_strokes(parse_record(data))
    if len(data) > MAX_SKETCH_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_SKETCH_BYTES:,} bytes; save it smaller")
    if start.lower().startswith((b"<!doctype html", b"<html")):
        raise InputError("it is an HTML web page, not a drawing; download it again")
    return _from_image(render_svg(data) if start.startswith(b"<") else _open_image(data))


def _open_image(data: bytes) -> Image.Image:
    """Read the header alone. Image.open would warn of a large picture before the limit refuses it."""
    with _decoding():
        if data.startswith(b"\x89PNG"):
            return PngImageFile(io.BytesIO(data))
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return WebPImageFile(io.BytesIO(data))
        if data.startswith(b"\xff\xd8\xff"):
            photo = JpegImageFile(io.BytesIO(data))
            _check_pixels(*photo.size)
            photo.draft(None, (PHOTO_SIDE, PHOTO_SIDE))
            return photo
    raise InputError("it is not a PNG, JPEG, WebP, SVG or Quick, Draw! file; save it as one of those")


def _from_image(image: Image.Image) -> Picture:
    _check_pixels(*image.size)
    with _decoding():
        mask = find_ink(image)
    if not mask.any():
        raise BlankSketchError("nothing is drawn, or it is too faint; draw lines that stand out from the background")
    return redraw_ink(mask)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise InputError(f"the image is damaged or cut short ({error}); save or download it again") from error


def _array_image(array: NDArray[Any]) -> Image.Image:
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)):
        raise InputError(
            f"an array of {array.dtype} with shape {array.shape} is not an image; "
            "give numbers as (height, width) or (height, width, 1 to 4 channels)"
        )
    _check_pixels(array.shape[1], array.shape[0])
    if not np.isfinite(array).all():
        raise InputError("the array holds NaN or infinity; give finite pixels")
    levels = array if array.dtype == np.uint8 and array.max() > 1 else to_levels(array)
    return Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels)


def _check_pixels(width: int, height: int) -> None:
    if not width * height:
        raise InputError("the image has no pixels")
    if width * height > MAX_SKETCH_PIXELS:
        raise InputError(f"at {width}×{height} it is over the limit of {MAX_SKETCH_PIXELS:,} pixels; shrink it")
