"""Opening a picture within the limits, and naming it when that fails."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from sketchshape.api.errors import InputError, SeveralPagesError
from sketchshape.sketches.ink import PHOTO_SIDE, to_levels

MAX_IMAGE_BYTES = 64 << 20
MAX_PIXELS = 80_000_000
MAX_PAGES = 100  # of a PDF or a TIFF
TIFF_MARKS, SUBFILE_TYPE = (b"II*\0", b"MM\0*", b"II+\0"), 254  # the second is a tag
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
        if data.startswith(TIFF_MARKS):
            return TiffImageFile(io.BytesIO(data))
        if data.startswith(b"BM"):
            return BmpImageFile(io.BytesIO(data))
        if data.startswith((b"GIF87a", b"GIF89a")):
            check_pixels(*(picture := GifImageFile(io.BytesIO(data))).size)
            if picture.is_animated:
                raise InputError("it is an animation; save the frame that you mean")
            return picture
        if data[4:8] == b"ftyp" and data[8:12] in HEIF_BRANDS:
            from pi_heif.as_plugin import HeifImageFile

            return HeifImageFile(io.BytesIO(data))
    raise InputError(f"it is not a {accepted} file; save it as one of those")


def tiff_page(data: bytes, number: int | None) -> Image.Image:
    """That page from 1, or else its only one, with square pixels. A scanner's previews are no pages."""
    with decoding():
        image = TiffImageFile(io.BytesIO(data))
        kinds = [image.tag_v2.get(SUBFILE_TYPE, 0) for _ in islice(ImageSequence.Iterator(image), 2 * MAX_PAGES + 1)]
        frames = [place for place, kind in enumerate(kinds) if not kind & 1] or [0]
        if len(frames) > MAX_PAGES:
            raise InputError(f"it has more than the limit of {MAX_PAGES} pages; save the one that you mean")
        if number is None and len(frames) > 1:
            raise SeveralPagesError(list(range(1, len(frames) + 1)))
        if (number or 1) > len(frames):
            raise InputError(f"it has no page {number}; its last is {len(frames)}")
        image.seek(frames[(number or 1) - 1])
        across, down = map(float, image.info.get("dpi", (1, 1)))  # a fax has half as many lines as columns
        stretch = across / down if down > 0 and 1 / 4 <= across / down <= 4 else 1
        check_pixels(*image.size)
        check_pixels(image.width, height := round(image.height * stretch))
        return image if height == image.height else image.resize((image.width, height))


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
