"""Making a mesh's paint, and reading colours off it."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from sketchshape.api.shapes import Paint

UNPAINTED = 230  # the level of those parts of a painted model that have no colour
DEFAULT_GREYS, GREY_CHROMA = (115, 240), 14  # the levels that programs give to what nobody has painted
TEXTURE_SIDE = 512

Floats = NDArray[np.floating]
Levels = NDArray[np.uint8]


def levels(fractions: ArrayLike) -> Levels:
    return np.rint(255 * np.nan_to_num(np.asarray(fractions, np.float32)).clip(0, 1)).astype(np.uint8)


def from_linear(light: ArrayLike) -> Floats:
    """sRGB, in fractions."""
    light = np.asarray(light, np.float32).clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def upside_down(places: Floats) -> Floats:
    """Most formats count a texture's rows from the bottom."""
    return places * np.array([1, -1], np.float32) + np.array([0, 1], np.float32)


def tinted(tints: Levels, faces: int | None = None) -> Paint:
    """From each corner's levels or, for so many faces, from whatever broadcasts to those."""
    faces = len(tints) if faces is None else faces
    none, nowhere = np.broadcast_to(np.int16(-1), faces), np.broadcast_to(np.float32(0), (faces, 3, 2))
    return Paint(np.broadcast_to(tints, (faces, 3, 3)), none, nowhere)


def textured(faces: int, tints: ArrayLike, textures: Sequence[bytes], places: Floats, which: ArrayLike = 0) -> Paint:
    """`tints` are fractions. They broadcast, and so does `which`."""
    places, numbers = np.nan_to_num(places.astype(np.float32)).clip(-1e5, 1e5), np.asarray(which).astype(np.int16)
    if places.shape != (faces, 3, 2) or numbers.max(initial=0) >= len(textures):
        raise ValueError("a face uses a place in a texture that is not there")
    return Paint(tinted(levels(tints), faces).tints, np.broadcast_to(numbers, faces), places, tuple(textures))


def joined(parts: Sequence[tuple[Paint | None, int, int]]) -> Paint | None:
    """Each part comes with how many faces it has, and how often those are repeated."""
    if not any(paint for paint, _, _ in parts):
        return None
    numbers: dict[bytes, int] = {}
    columns: list[list[NDArray[Any]]] = []
    for given, faces, times in parts:
        paint = given or tinted(np.array(UNPAINTED, np.uint8), faces)
        renumbered = np.array([*(numbers.setdefault(each, len(numbers)) for each in paint.textures), -1], np.int16)
        columns += [[paint.tints, renumbered[paint.texture], paint.places]] * times
    tints, texture, places = zip(*columns, strict=True)
    if not numbers:
        return tinted(np.concatenate(tints))
    return Paint(np.concatenate(tints), np.concatenate(texture), np.concatenate(places), tuple(numbers))


def is_plain(paint: Paint) -> bool:
    """Whether it is all one such grey as exporters give by default."""
    least, most = int(paint.tints.min()), int(paint.tints.max())
    return not paint.textures and most - least <= GREY_CHROMA and DEFAULT_GREYS[0] <= most <= DEFAULT_GREYS[1]


def fits(paint: Paint, faces: int) -> bool:
    """Whether paint from elsewhere can be drawn on so many faces."""
    arrays = [(array.shape, array.dtype) for array in (paint.tints, paint.texture, paint.places)]
    if arrays != [((faces, 3, 3), np.uint8), ((faces,), np.int16), ((faces, 3, 2), np.float32)]:
        return False
    try:
        sides = [max(Image.open(io.BytesIO(png), formats=["PNG"]).size) for png in paint.textures]
    except (OSError, Image.DecompressionBombError):
        return False
    return int(paint.texture.max()) < len(sides) and max(sides, default=0) <= TEXTURE_SIDE


def colours_at(paint: Paint, faces: NDArray[np.integer], weights: Floats) -> Floats:
    """(N, 3) fractions in sRGB, at points that are given by their faces (N,) and their corners' weights (N, 3)."""
    weights = weights.astype(np.float32, copy=False)
    colours, which = np.einsum("nc,ncd->nd", weights, paint.tints[faces]) / 255, paint.texture[faces]
    for number, png in enumerate(paint.textures):
        if len(points := np.flatnonzero(which == number)):
            pixels, places = _pixels(png), np.einsum("nc,ncd->dn", weights[points], paint.places[faces[points]])
            column, row = np.floor(places * np.array(pixels.shape[1::-1])[:, None]).astype(np.int64)
            colours[points] *= pixels[row % pixels.shape[0], column % pixels.shape[1]] / np.float32(255)
    return colours


def by_face(paint: Paint) -> Paint:
    """With each face in its mean colour, which takes little room."""
    faces, spots = np.arange(len(paint.tints)), [*(np.eye(3) / 2 + 1 / 6), np.full(3, 1 / 3)]
    mean = np.mean([colours_at(paint, faces, np.broadcast_to(spot, (len(faces), 3))) for spot in spots], axis=0)
    return tinted(levels(mean)[:, None])


@lru_cache(64)
def _pixels(png: bytes) -> Levels:
    return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB"))
