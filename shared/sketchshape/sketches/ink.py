"""Which pixels of a picture are ink, whatever the colours of the pen and the paper."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, ImageOps

from sketchshape.sketches.normal import Mask
from sketchshape.sketches.ruling import may_be_ruled, without_ruling

Levels = NDArray[np.uint8]

MIN_CONTRAST = 16  # levels of 255; a picture with less is blank
INK_SHARE = 0.25  # of the strongest contrast; low, to keep thin anti-aliased lines whole
PAPER_TOLERANCE = 4  # levels by which even paper may vary
MAX_SHADE = 0.08  # share of a clean picture that may lie between paper and ink

GRAIN = 0.06  # of the strongest contrast; on a page, nothing fainter is a line
PAGE_SIDE = 2000  # pixels; a larger page is shrunk before it is read

PHOTO_SIDE = 1024  # pixels; a larger photo is shrunk first
PHOTO_INK_SHARE = 0.35
MIN_PHOTO_CONTRAST = 0.1  # share of the paper's light that ink must take away
FAINTEST_RULING = 0.035  # a share of the light too
NOISE_MARGIN = 6  # median deviations of the paper's grain
WIDEST_STROKE = 1 / 24  # of the longer side; anything wider is a shadow or a fill

_SAMPLES = 48  # a side, for judging the paper
_MARGIN = np.pad(np.zeros((_SAMPLES - 12, _SAMPLES - 12), bool), 6, constant_values=True)


@dataclass(frozen=True)
class Ink:
    """Of a picture, the right way up."""

    mask: Mask  # all false if nothing is drawn
    distances: Image.Image  # of each pixel from the paper, in grey or in each colour

    def page(self) -> Image.Image:
        """The distances, with faint lines too but without the paper's grain, cropped to what is drawn."""
        floor = max(2 * PAPER_TOLERANCE, GRAIN * np.max(self.distances.getextrema()))
        page = self.distances.point([level * (level > floor) for level in range(256)] * len(self.distances.getbands()))
        page = page.crop(page.getbbox())
        page.thumbnail((PAGE_SIDE, PAGE_SIDE), Image.Resampling.BOX)
        return page


def find_ink(image: Image.Image) -> Ink:
    if image.getexif():
        image = ImageOps.exif_transpose(image)
    image = _opaque(image)
    distances = _distances_from_paper(image)
    depth = np.asarray(reduce(ImageChops.lighter, distances.split()))
    strongest = int(depth.max())
    if strongest < MIN_CONTRAST:
        return Ink(np.zeros(depth.shape, bool), distances)
    step = max(1, max(depth.shape) // _SAMPLES)
    sample = depth[::step, ::step]
    shade = (sample > PAPER_TOLERANCE) & (sample < 0.75 * strongest)
    # The soft edge of a stroke is shade too, but it does not reach to the next samples.
    if np.count_nonzero(shade[:-1, :-1] & shade[1:, :-1] & shade[:-1, 1:]) > MAX_SHADE * shade.size:
        return _photographed_ink(image.convert("L"))
    ink = depth > int(INK_SHARE * strongest)
    if may_be_ruled(ink):
        grey = image.convert("L")  # in which coloured lines are fainter than a pen
        grey.thumbnail((PHOTO_SIDE, PHOTO_SIDE), Image.Resampling.BOX)
        darkness = np.asarray(_distances_from_paper(grey)) / np.float32(255)
        if (rest := without_ruling(darkness, darkness > FAINTEST_RULING)) is not None:
            return _strokes_of(rest, rest > MIN_CONTRAST / 255)
    return Ink(ink, distances)


def to_levels(values: NDArray[np.generic]) -> Levels:
    """Pixels of any range as 0 to 255, the brightest becoming white."""
    scaled = values.astype(np.float32)
    scaled -= min(scaled.min(), 0)
    scaled *= 255 / (float(scaled.max()) or 1)
    return scaled.round().astype(np.uint8)


def _opaque(image: Image.Image) -> Image.Image:
    """The picture in mode L or RGB."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(to_levels(np.asarray(image)))
    if image.has_transparency_data:
        image = image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
        alpha = image.getchannel("A")
        opacity = np.asarray(alpha)
        if opacity.min() < 255:
            return alpha if _is_strokes(opacity > opacity.max() // 2) else on_white(image, alpha)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _is_strokes(covered: Mask) -> bool:
    """Whether what covers a transparent canvas is thin, and so is ink whatever its colour."""
    outline = np.count_nonzero(covered[1:] != covered[:-1]) + np.count_nonzero(covered[:, 1:] != covered[:, :-1])
    extent = max(np.count_nonzero(covered.any(axis=0)), np.count_nonzero(covered.any(axis=1)))
    return bool(2 * np.count_nonzero(covered) < WIDEST_STROKE * extent * outline / 2)


def on_white(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """Fills and backgrounds laid on white, or their coverage if they would vanish there."""
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image.convert("RGB"), mask=alpha)
    return paper if np.asarray(paper).min() < 192 else alpha


def _distances_from_paper(image: Image.Image) -> Image.Image:
    """How far each pixel is from the usual colour of the margin, in each channel."""
    margin = np.asarray(image.resize((_SAMPLES, _SAMPLES), Image.Resampling.NEAREST))[_MARGIN]
    paper = np.sort(margin, axis=0)[len(margin) // 2].reshape(-1, 1)
    return image.point(np.abs(np.arange(256) - paper).ravel().tolist())


def _photographed_ink(grey: Image.Image) -> Ink:
    """Strokes on unevenly lit, grainy paper: each pixel is compared with the paper around it."""
    grey.thumbnail((PHOTO_SIDE, PHOTO_SIDE), Image.Resampling.BOX)
    radius = max(3, round(max(grey.size) * WIDEST_STROKE / 2))
    levels = np.asarray(grey.filter(ImageFilter.GaussianBlur(max(0.6, max(grey.size) / PHOTO_SIDE))))
    # Strokes stand out to one side of the local mean, and the edge of a shadow to both alike.
    detail = levels.astype(np.float32) - np.asarray(grey.filter(ImageFilter.BoxBlur(radius)))
    if (detail * detail * detail).sum() > 0:
        levels = 255 - levels
    paper = _close(levels, radius).astype(np.float32)
    depth = paper - levels
    depth -= np.median(depth[::3, ::3])
    marked = depth > NOISE_MARGIN * np.median(np.abs(depth[::3, ::3]))
    depth /= paper.clip(min=64)  # a shadow dims ink and paper in proportion, but not the grain
    if may_be_ruled(seen := depth > FAINTEST_RULING) and (rest := without_ruling(depth, seen)) is not None:
        depth = rest
    ink = _strokes_of(depth, marked & (depth > MIN_PHOTO_CONTRAST / 2))
    return replace(ink, mask=_without_specks(ink.mask, radius))


def _strokes_of(depth: NDArray[np.floating], marked: Mask) -> Ink:
    """Of what is marked, the darker part, if that is dark enough."""
    distances = Image.fromarray((255 * depth * marked).clip(0, 255).astype(np.uint8))
    if not marked.any() or (strongest := np.quantile(depth[marked], 0.95)) < MIN_PHOTO_CONTRAST:
        return Ink(np.zeros(depth.shape, bool), distances)
    return Ink(marked & (depth > PHOTO_INK_SHARE * strongest), distances)


def _close(levels: Levels, radius: int) -> Levels:
    """Fill in every dark feature that is narrower than a square of that radius."""
    widened = _window_maximum(np.pad(levels, 2 * radius, "edge"), 2 * radius + 1)
    return ~_window_maximum(~widened, 2 * radius + 1)


def _window_maximum(levels: Levels, side: int) -> Levels:
    """The maximum of each whole square window, found by doubling."""
    covered = 1
    while covered < side:
        step = min(covered, side - covered)
        levels = np.maximum(levels[step:], levels[:-step])
        levels = np.maximum(levels[:, step:], levels[:, :-step])
        covered += step
    return levels


def _without_specks(mask: Mask, cell: int) -> Mask:
    """Drop lone specks of dust, which would widen the crop."""
    height, width = mask.shape
    padded = np.pad(mask, ((0, -height % cell), (0, -width % cell)))
    inked = padded.reshape(len(padded) // cell, cell, -1, cell).any(axis=(1, 3))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(inked, 2), (5, 5))
    # A speck touches at most a square of four cells, and so spans no more than two rows and columns.
    stroke = (around.any(axis=2).sum(axis=2) > 2) | (around.any(axis=3).sum(axis=2) > 2)
    return mask & stroke.repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]
