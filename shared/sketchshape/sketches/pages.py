"""Reading a page: which views of a part it has, and which of their lines are the part's own.

A network segments the whole page, to find the views, and then a square around each, to redraw it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sketchshape.api.errors import InputError
from sketchshape.api.limits import MAX_SKETCHES, MAX_VIEWS_ON_A_PAGE
from sketchshape.api.queries import Drawing
from sketchshape.sketches.normal import Mask, Picture, redraw_ink

LINES, BODIES, CUTS = range(3)  # the network's maps
PAGE_MARGIN, VIEW_MARGIN = 1.06, 1.25  # a square's side, over that of what is in it
SMALLEST_VIEW = 0.2  # of the largest one's length
LEAST_NOTATION = 0.08  # of the ink. With less, and one view, a page is a plain sketch.
LEAST_CUT = 0.015  # of a section's body
LEAST_GAP = 10  # pixels of a normal form
SKEWS = np.arange(-10, 10.1, 0.25)  # degrees
SHARPER = 1.05  # how much better a page's lines must line up, for it to count as skewed
THINNEST_VIEW = 5  # pixels of a normal form, whose strokes have 3

Floats = NDArray[np.floating]
Segment = Callable[[NDArray[np.uint8]], Floats]  # ink (N, side, side, 3) → log odds (N, 3, side, side)


@dataclass(frozen=True)
class Square:
    """Of a page, beyond whose edges it may reach."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, box: tuple[float, float, float, float], margin: float) -> "Square":
        left, top, right, bottom = box
        side = max(round(margin * max(right - left, bottom - top)), 1)
        return cls(round((left + right - side) / 2), round((top + bottom - side) / 2), side)

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.side, self.top + self.side

    def of(self, ink: Image.Image, size: int) -> NDArray[np.uint8]:
        """(size, size, 3)."""
        resampling = Image.Resampling.BOX if self.side > 1.5 * size else Image.Resampling.BILINEAR
        return np.asarray(ink.crop(self.box).resize((size, size), resampling).convert("RGB"))


def find_views(ink: Image.Image, size: int, segment: Segment) -> list[Drawing] | None:
    """The largest first. None if it is a plain sketch after all."""
    from scipy import ndimage  # whose import would slow every search's start

    page = Square.around(ink.getbbox() or (0, 0, *ink.size), PAGE_MARGIN)
    seen = page.of(ink, size)
    [maps] = segment(seen[None]) > 0
    bodies, _ = ndimage.label(maps[BODIES])
    boxes = {n: (x.start, y.start, x.stop, y.stop) for n, (y, x) in enumerate(ndimage.find_objects(bodies), 1)}
    lengths = {n: Square.around(box, 1).side for n, box in boxes.items() if maps[LINES][bodies == n].any()}
    found = [n for n, length in lengths.items() if length >= SMALLEST_VIEW * max(lengths.values())]
    if len(found) > MAX_VIEWS_ON_A_PAGE:
        raise InputError(
            f"the page has {len(found)} views, and the limit is {MAX_VIEWS_ON_A_PAGE}; "
            "crop it to one part, or search with it as drawn"
        )
    inked = seen.max(axis=2) > seen.max() / 8
    notation = inked & ~ndimage.binary_dilation(maps[LINES], iterations=2)
    if len(found) == 1 and notation.sum() < LEAST_NOTATION * inked.sum():
        return None
    if not found:
        return []

    found = sorted(found, key=lambda n: -np.count_nonzero(bodies == n))[:MAX_SKETCHES]
    scale, corner = page.side / size, np.array([page.left, page.top] * 2)
    squares = [Square.around(tuple(corner + scale * np.array(boxes[n])), VIEW_MARGIN) for n in found]
    views, skew = [], _skew(inked)
    for n, square, odds in zip(
        found, squares, segment(np.stack([each.of(ink, size) for each in squares])), strict=True
    ):
        on_page = np.array(square.box)
        expected = Image.fromarray(bodies == n).transform(
            (size, size), Image.Transform.EXTENT, (on_page - corner) / scale
        )
        own = _own_body(odds[BODIES] > 0, np.asarray(expected))
        near = ndimage.maximum_filter(own, 7)
        level = Image.fromarray(np.where(near, odds[LINES], -1).clip(-4, 4).astype(np.float32))
        lines = np.asarray(level.rotate(skew, Image.Resampling.BILINEAR, expand=True, fillcolor=-1)) > 0
        if lines.any():
            is_cut = np.count_nonzero(own & (odds[CUTS] > 0)) > LEAST_CUT * own.sum()
            views.append(Drawing(redraw_ink(_without_strays(lines)), "section" if is_cut else "view"))
    return [view for view in views if not _is_one_line(view.picture)] or views


def _is_one_line(picture: Picture) -> bool:
    """Such a view is mostly a stray rule, and would match only the edge of a sheet."""
    return bool(np.ptp(np.argwhere(picture < 128), axis=0).min() <= THINNEST_VIEW)


def lies_apart(picture: Picture) -> bool:
    """Whether a blank band runs right through a normal form, as between two views."""
    inked = picture < 128
    return any(np.diff(np.flatnonzero(inked.any(axis=axis))).max(initial=0) > LEAST_GAP for axis in (0, 1))


def of_one_query(pages: Sequence[Sequence[Drawing]]) -> list[Drawing]:
    """As many of several pages' views as a query takes, beginning with the largest of each."""
    return [view for rank in zip_longest(*pages) for view in rank if view][:MAX_SKETCHES]


def _own_body(bodies: Mask, expected: Mask) -> Mask:
    """Of the bodies in a square, those that are not the edges of neighbouring views."""
    from scipy import ndimage

    numbers, count = ndimage.label(bodies)
    shared = np.bincount(numbers[expected], minlength=count + 1) / np.bincount(numbers.ravel()).clip(min=1)
    own = bodies & (shared > 0.5)[numbers]
    return own if own.sum() > expected.sum() / 4 else expected


def _without_strays(lines: Mask) -> Mask:
    """A scrap of a figure beside a view would widen its frame. Small marks stay only within the large ones' bounds."""
    from scipy import ndimage

    numbers, _ = ndimage.label(lines, np.ones((3, 3)))
    boxes = np.array([(y.start, x.start, y.stop, x.stop) for y, x in ndimage.find_objects(numbers)])
    lengths = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    large = boxes[lengths >= SMALLEST_VIEW * lengths.max()]
    is_near = (boxes[:, 2:] >= large[:, :2].min(axis=0)) & (boxes[:, :2] <= large[:, 2:].max(axis=0))
    return np.append(False, is_near.all(axis=1))[numbers]


def _skew(inked: Mask) -> float:
    """The anticlockwise turn, in degrees, after which the most ink shares its rows and columns."""
    rows, columns = np.nonzero(inked)
    # Each point lies anywhere in its pixel. Otherwise the pixels' own rows would always line up best.
    points = columns + 1j * rows + np.random.default_rng(0).random(2 * len(rows)).view(np.complex128)
    turned = points * np.exp(-1j * np.radians(SKEWS))[:, None] + len(inked) * (1 + 1j)
    sharpness = [sum((np.bincount(axis.astype(int)) ** 2).sum() for axis in (each.real, each.imag)) for each in turned]
    best = int(np.argmax(sharpness))
    return float(SKEWS[best]) if sharpness[best] > SHARPER * sharpness[len(SKEWS) // 2] else 0
