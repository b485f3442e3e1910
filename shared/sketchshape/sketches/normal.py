"""The normal form of a sketch: cropped, centred and drawn at one stroke width, black on white."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from sketchshape.api.errors import BlankSketchError

CANVAS = 256
FILL = 0.9  # share of the canvas that the longer side spans, in sketches and in views
STROKE = 3  # pixels
WIDEST_PEN = 21  # pixels; wider ink is a filled area, which is redrawn as its outline

Mask = NDArray[np.bool_]
Picture = NDArray[np.uint8]

# Clockwise from north, as (row, column) steps.
_NEIGHBOURS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))


def draw_strokes(strokes: Sequence[NDArray[np.floating]]) -> Picture:
    """The normal form of polylines, each (points, 2) in x and y, with y down."""
    strokes = [stroke for stroke in strokes if len(stroke)]
    if not strokes:
        raise BlankSketchError("nothing is drawn")
    points = np.concatenate(strokes)
    low, high = points.min(axis=0), points.max(axis=0)
    scale = (FILL * CANVAS - 1) / ((high - low).max() or 1)
    canvas = Image.new("1", (CANVAS, CANVAS))
    pen = ImageDraw.Draw(canvas)
    for stroke in strokes:
        placed = np.rint((stroke - (low + high) / 2) * scale + (CANVAS - 1) / 2)
        pen.line([*placed.ravel().tolist(), *placed[-1].tolist()], fill=1)
    return _ink(np.asarray(canvas))


def redraw_ink(mask: Mask) -> Picture:
    """The normal form of a bitmap of any size, true where there is ink."""
    if not mask.any():
        raise BlankSketchError("nothing is drawn")
    # Thinning pulls in the ends of wide strokes, so the centre lines are framed once more.
    lines = thin(_hollow(_frame(mask)))
    rows, columns = np.nonzero(lines)
    if max(np.ptp(rows), np.ptp(columns)) < FILL * CANVAS - 2 * STROKE:
        lines = thin(_frame(lines))
    return _ink(lines)


def _frame(mask: Mask) -> Mask:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    crop = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    scale = FILL * CANVAS / max(crop.shape)
    height, width = (max(1, round(side * scale)) for side in crop.shape)
    image = Image.fromarray(crop.astype(np.uint8) * 255)
    if scale < 1:  # any ink in a cell counts, so that hairlines survive
        fitted = np.asarray(image.resize((width, height), Image.Resampling.BOX)) > 0
    else:
        fitted = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) > 96
    top, left = (CANVAS - height) // 2, (CANVAS - width) // 2
    return np.pad(fitted, ((top, CANVAS - height - top), (left, CANVAS - width - left)))


def _grow(mask: Mask, steps: int) -> Mask:
    for _ in range(steps):
        padded = np.pad(mask, 1)
        across = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
        mask = across[:-2] | across[1:-1] | across[2:]
    return mask


def _hollow(mask: Mask) -> Mask:
    core = ~_grow(~mask, WIDEST_PEN // 2)
    return mask & ~_grow(core, WIDEST_PEN // 2 - 2) if core.any() else mask


def _removable() -> Mask:
    """Guo and Hall's two thinning passes, as tables (2, 256) over a pixel's eight neighbours."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> np.arange(8)[:, None]) & 1
    crossings = (1 - n & (ne | e)) + (1 - e & (se | s)) + (1 - s & (sw | w)) + (1 - w & (nw | n))
    pairs = np.minimum((nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw))
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    return np.stack([simple & ((s | sw | 1 - nw) & w == 0), simple & ((n | ne | 1 - se) & e == 0)])


_REMOVABLE = _removable()


def thin(mask: Mask) -> Mask:
    """Centre lines. The mask has a blank margin, so that every inked pixel has eight neighbours."""
    pixels = mask.flatten()
    steps = np.array(_NEIGHBOURS) @ [mask.shape[1], 1]
    inked, before = np.flatnonzero(pixels), 0
    while len(inked) != before:
        before = len(inked)
        for table in _REMOVABLE:
            gone = table[np.packbits(pixels[inked[:, None] + steps], axis=1, bitorder="little")[:, 0]]
            pixels[inked[gone]] = False
            inked = inked[~gone]
    return pixels.reshape(mask.shape)


def _ink(lines: Mask, width: int = STROKE) -> Picture:
    return np.where(_grow(lines, width // 2), np.uint8(0), np.uint8(255))


def with_stroke_width(sketch: Picture, width: int) -> Picture:
    """A normal form, redrawn with the pen that a model was made for."""
    if width == STROKE:
        return sketch
    inside_margin = np.pad(sketch[1:-1, 1:-1] < 128, 1)
    return _ink(thin(inside_margin), width)


def shrink(picture: Picture, size: int) -> Picture:
    """A picture at the side length that a network takes."""
    return np.asarray(Image.fromarray(picture).resize((size, size), Image.Resampling.BOX))
