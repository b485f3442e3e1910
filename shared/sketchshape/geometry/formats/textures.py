"""The pictures that paint a mesh: finding them, and making them small."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache, wraps
from typing import ParamSpec

import numpy as np
from PIL import Image

from sketchshape.api.errors import InputError
from sketchshape.api.files import MOST_LEVELS_UP, levels_up
from sketchshape.api.shapes import Paint
from sketchshape.geometry.formats.limits import MAX_ATTACHMENTS, MAX_TEXTURE_PIXELS, MAX_TEXTURE_PIXELS_IN_ALL
from sketchshape.geometry.paint import TEXTURE_SIDE

P = ParamSpec("P")
FORMATS = "PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PSD", "TGA"
FULL_SIZE, HALF_SIZE = 4, 16  # how many of a file's textures are kept so; the others get a quarter of the side
REMEMBERED_BYTES = 1 << 20  # a pack's models mostly share one small picture
DAMAGE = LookupError, ValueError, TypeError, AttributeError, InputError, zipfile.BadZipFile, zlib.error


class Textures:
    """Those of one mesh file. One that is missing, damaged or too large is None, which leaves its material's colour."""

    def __init__(self, attachments: Mapping[str, bytes | None]) -> None:
        self.attachments, self._room = attachments, MAX_TEXTURE_PIXELS_IN_ALL
        self._seen: dict[bytes, bytes | None] = {}

    def named(self, reference: str, folder: str = "") -> bytes | None:
        return self.of(next(filter(None, map(self.attachments.get, attachment_paths(folder, reference))), None))

    def of(self, data: bytes | None) -> bytes | None:
        if data and data not in self._seen and len(self._seen) < MAX_ATTACHMENTS:
            self._seen[data] = self._read(data)
        return self._seen.get(data or b"")

    def _read(self, data: bytes) -> bytes | None:
        side = TEXTURE_SIDE >> ((len(self._seen) >= FULL_SIZE) + (len(self._seen) >= HALF_SIZE))
        try:
            width, height = _opened(data, side).size
            if width * height > min(self._room, MAX_TEXTURE_PIXELS):
                return None
            self._room -= width * height
            return (_shrunk_once if len(data) <= REMEMBERED_BYTES else _shrunk)(data, side)
        except Exception:  # Pillow's decoders have no common kind
            return None


def _opened(data: bytes, side: int) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    image.draft("RGB", (side, side))  # a JPEG can be decoded smaller
    return image


def _shrunk(data: bytes, side: int) -> bytes:
    """What is transparent gets the mean of the rest, as its own colour is mostly black or noise."""
    image = _opened(data, side)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((side, side), Image.Resampling.BOX)
    pixels = np.array(image)
    if image.mode == "RGBA" and (is_solid := pixels[..., 3] >= 128).any():
        pixels[~is_solid] = pixels[is_solid].mean(axis=0)
    Image.fromarray(pixels[..., :3]).save(png := io.BytesIO(), "PNG", compress_level=3)
    return png.getvalue()


_shrunk_once = lru_cache(8)(_shrunk)


def attachment_paths(folder: str, reference: str) -> list[str]:
    """In turn. For a path that leads elsewhere, mostly on its maker's machine, viewers look beside the file."""
    path = posixpath.normpath(posixpath.join(folder, reference.strip('"').replace("\\", "/").replace("\0", "")))
    beside = posixpath.join(folder, path.replace(":", "/").rpartition("/")[2])
    if path.startswith("/") or ":" in path or levels_up(path) > MOST_LEVELS_UP:
        return [beside]
    return list(dict.fromkeys([path, beside])) if levels_up(path) else [path]


def unless_damaged(read: Callable[P, Paint | None]) -> Callable[P, Paint | None]:
    """Sound geometry is never refused for its paint."""

    @wraps(read)
    def attempt(*arguments: P.args, **options: P.kwargs) -> Paint | None:
        try:
            return read(*arguments, **options)
        except DAMAGE:
            return None

    return attempt
