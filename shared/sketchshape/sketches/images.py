"""Opening a picture within the limits, and naming it when that fails."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from sketchshape.api.errors import InputError
from sketchshape.sketches.ink import PHOTO_SIDE, to_levels

MAX_IMAGE_BYTES = 64 << 20
MAX_PIXELS = 80_000_000
HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: it cannot be read ({cause}); check the path and its permissions") from None


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise InputError(f"the image is damaged or cut short ({error}); save or download it again") from error


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_IMAGE_BYTES + 1)


def check_content(data: bytes) -> None:
    if not data:
        raise InputError("it is empty; save it again")
    if data.startswith(b"version https://git-lfs"):
        raise InputError('it is a Git LFS pointer, not a picture; run "git lfs pull"')
    if data[:1024].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise InputError("it is an HTML web page, not a picture; download it again")
    if len(data) > MAX_IMAGE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_IMAGE_BYTES:,} bytes; save it smaller")


def open_image(data: bytes, accepted: str) -> Image.Image:
    """Read the header alone. Image.open would warn of a large picture before the limit refuses it."""
    with decoding():
        if data.startswith(b"\x89PNG"):
            return PngImageFile(io.BytesIO(data))
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return WebPImageFile(io.BytesIO(data))
        if data.startswith(b"\xff\xd8\xff"):
            photo = JpegImageFile(io.BytesIO(data))
            check_pixels(*photo.size)
            photo.draft(None, (PHOTO_SIDE, PHOTO_SIDE))
            return photo
        if data[4:8] == b"ftyp" and data[8:12] in HEIF_BRANDS:
            from pi_heif.as_plugin import HeifImageFile

            return HeifImageFile(io.BytesIO(data))
    raise InputError(f"it is not a {accepted} file; save it as one of those")


def array_image(array: NDArray[Any]) -> Image.Image:
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)):
        raise InputError(
            f"an array of {array.dtype} with shape {array.shape} is not an image; "
            "give numbers as (height, width) or (height, width, 1 to 4 channels)"
        )
    check_pixels(array.shape[1], array.shape[0])
    if not np.isfinite(array).all():
        raise InputError("the array holds NaN or infinity; give finite pixels")
    levels = array if array.dtype == np.uint8 and array.max() > 1 else to_levels(array)
    return Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels)


def check_pixels(width: int, height: int) -> None:
    if not width * height:
        raise InputError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"at {width}×{height} it is over the limit of {MAX_PIXELS:,} pixels; shrink it")
