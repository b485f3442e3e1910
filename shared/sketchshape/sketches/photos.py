"""The normal form of a photo: grey and square, with a thing on a plain ground framed as a view is."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sketchshape.api.errors import InputError
from sketchshape.api.queries import NormalPhoto
from sketchshape.sketches import images
from sketchshape.sketches.ink import MIN_CONTRAST, to_levels
from sketchshape.sketches.normal import CANVAS, FILL
from sketchshape.system import tensors

PLAIN_SHARE = 0.9  # of the outermost pixels that must be alike for there to be a ground
MOST_TINGE = 12  # levels between the primaries, in a photo that counts as grey

Box = tuple[int, int, int, int]  # left, top, right and bottom


Photo: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | NormalPhoto


def encode_photo(photo: NormalPhoto) -> bytes:
    return tensors.save({"photo": photo.picture})


def decode_photo(data: bytes) -> NormalPhoto | None:
    """None for what is no normal form, such as a render mesh."""
    try:
        picture = safetensors.numpy.load(data)["photo"]
    except (safetensors.SafetensorError, KeyError):
        return None
    return NormalPhoto(picture) if picture.shape == (CANVAS, CANVAS) and picture.dtype == np.uint8 else None


def read_photo(photo: Photo, name: str = "the photo") -> NormalPhoto:
    """`name` stands in messages for a photo that has no path."""
    if isinstance(photo, NormalPhoto):
        return photo
    image = open_photo(photo, name)
    box, place, ground = framing(grey := image.convert("L"))

    def framed(whole: Image.Image) -> NDArray[np.uint8]:
        canvas, sides = Image.new("L", (CANVAS, CANVAS), ground).convert(whole.mode), np.subtract(place[2:], place[:2])
        canvas.paste(whole.crop(box).resize(sides.tolist(), Image.Resampling.BICUBIC), place)
        return np.asarray(canvas)

    colours = framed(image)
    return NormalPhoto(framed(grey), colours if np.ptp(colours, axis=2).max() > MOST_TINGE else None)


def open_photo(photo: Photo, name: str = "the photo") -> Image.Image:
    """In mode RGB, the right way up, and on white where it is transparent."""
    with images.naming(os.fspath(photo) if isinstance(photo, str | os.PathLike) else name):
        if isinstance(photo, str | os.PathLike):
            photo = images.read_bounded(Path(photo))
        if isinstance(photo, bytes):
            images.check_content(photo)
            photo = images.open_image(photo, "PNG, JPEG, WebP, HEIC, TIFF, BMP or GIF")
        if isinstance(photo, np.ndarray):
            photo = images.array_image(photo)
        if not isinstance(photo, Image.Image):
            raise InputError(f"it is of type {type(photo).__name__}; give a path, bytes or an image")
        images.check_pixels(*photo.size)
        with images.decoding():
            image = ImageOps.exif_transpose(photo)
            if image.mode.startswith(("I", "F")):
                image = Image.fromarray(to_levels(np.asarray(image)))
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if np.ptp(np.asarray(image.convert("L"))) < MIN_CONTRAST:
            raise InputError("nothing can be seen in it; take a photo in which the thing stands out")
        return image.convert("RGB")


def framing(grey: Image.Image) -> tuple[Box, Box, int]:
    """The part of a photo that is kept, where it goes on the canvas, and the level of the rest."""
    levels = np.asarray(grey)
    rim = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
    ground = int(np.median(rim))
    differs = np.abs(np.arange(256) - ground) >= MIN_CONTRAST // 2
    box, span = (0, 0, *grey.size), float(CANVAS)
    if differs[rim].mean() <= 1 - PLAIN_SHARE:
        box, span = grey.point(differs.astype(int).tolist()).getbbox() or box, FILL * CANVAS
    sides = np.subtract(box[2:], box[:2])
    width, height = np.rint(sides * span / sides.max()).clip(min=1).astype(int).tolist()
    left, top = (CANVAS - width) // 2, (CANVAS - height) // 2
    return box, (left, top, left + width, top + height), ground
