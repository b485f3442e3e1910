"""Marks that are no part of a drawing: dust, a frame round the page, and a tablet's bars of tools.

Each would widen the crop. Only marks that lie apart from the drawing are taken away.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.sketches.lines import find_lines
from sketchshape.sketches.normal import Mask

CELLS, FINE_CELLS = 96, 400  # along the longer side. Marks with an empty cell between them lie apart.
SPECK = 0.012  # of the longer side
FAR = 0.15  # of the drawing's size, beyond which a speck is not a dot that was meant
MANY_SPECKS = 6  # that far away. The page is then dusty or dotted, and no speck on it was meant.
RIM = 0.13  # of each side, where bars and frames are
SMALLEST_PAGE = 400  # pixels. A smaller picture is a drawing that was cropped already.
FRAME_MARGIN, PAGE_MARGIN = 0.03, 0.08  # of each side, outside a frame: on a square picture, and on another
SOLID = 2.5  # times the pen's width
ICONS = 5  # in a row


@dataclass(frozen=True)
class Mark:
    """Ink that lies together."""

    cells: NDArray[np.integer]  # (N, 2)
    cell: int  # pixels a side
    low: NDArray[np.integer]  # its first row and column of pixels
    high: NDArray[np.integer]  # and its last

    @property
    def extent(self) -> int:
        return int((self.high - self.low).max()) + 1

    def is_at_the_rim(self, sides: NDArray[np.integer]) -> bool:
        return bool((np.abs((self.cells + 0.5) * self.cell / sides - 0.5) > 0.5 - RIM).any(axis=1).all())


def without_clutter(ink: Mask) -> Mask:
    sides = np.array(ink.shape)
    if sides.max() < SMALLEST_PAGE or len(marks := _find_marks(ink, CELLS)) < 2:
        return ink
    largest_speck = SPECK * sides.max()
    if not (drawing := [mark for mark in marks if mark.extent > largest_speck]):
        return ink
    largest = max(drawing, key=lambda mark: len(mark.cells))
    specks = [mark for mark in marks if mark.extent <= largest_speck]
    is_dusty = len(specks) - len(_near(specks, [largest])) >= MANY_SPECKS  # then look closer, beside the strokes
    if is_dusty and (strokes := [mark for mark in _find_marks(ink, FINE_CELLS) if mark.extent > 2 * largest_speck]):
        ink = _only(ink, strokes)
        drawing, specks = _find_marks(ink, CELLS), []
    rim = [mark for mark in drawing if mark.is_at_the_rim(sides)]
    if rim and (inner := [mark for mark in drawing if not mark.is_at_the_rim(sides)]):
        pen = _width(_only(ink, inner))
        if _has_a_row_of_icons(rim, sides) or any(_is_furniture(_only(ink, [mark]), mark, pen) for mark in rim):
            drawing = inner
    kept = drawing + _near(specks, drawing)
    return ink if len(kept) == len(marks) else _only(ink, kept)


def _near(specks: list[Mark], drawing: list[Mark]) -> list[Mark]:
    low, high = np.min([mark.low for mark in drawing], axis=0), np.max([mark.high for mark in drawing], axis=0)
    reach = FAR * (high - low).max()
    return [mark for mark in specks if (mark.low > low - reach).all() and (mark.high < high + reach).all()]


def _only(ink: Mask, kept: list[Mark]) -> Mask:
    cell, (height, width) = kept[0].cell, ink.shape
    cells = np.zeros((-(-height // cell), -(-width // cell)), bool)
    cells[tuple(np.concatenate([mark.cells for mark in kept]).T)] = True
    return ink & cells.repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]


def _find_marks(ink: Mask, cells_a_side: int) -> list[Mark]:
    cell = -(-max(ink.shape) // cells_a_side)
    padded = np.pad(ink, [(0, -side % cell) for side in ink.shape])
    blocks = padded.reshape(len(padded) // cell, cell, -1, cell)
    unseen, marks = set(map(tuple, np.argwhere(np.any(np.any(blocks, axis=1), axis=2)).tolist())), []
    while unseen:
        members = [unseen.pop()]
        for row, column in members:
            around = unseen & {(row + down, column + across) for down in (-1, 0, 1) for across in (-1, 0, 1)}
            unseen -= around
            members.extend(around)
        cells = np.array(members)
        which, *within = np.nonzero(blocks[cells[:, 0], :, cells[:, 1]])
        pixels = cell * cells[which].T + within
        marks.append(Mark(cells, cell, pixels.min(axis=1), pixels.max(axis=1)))
    return marks


def _width(ink: Mask) -> float:
    """Of a stroke: twice its area over its outline."""
    padded = np.pad(ink, 1)
    outline = np.count_nonzero(padded[1:] != padded[:-1]) + np.count_nonzero(padded[:, 1:] != padded[:, :-1])
    return 2 * np.count_nonzero(ink) / outline


def _has_a_row_of_icons(rim: list[Mark], sides: NDArray[np.integer]) -> bool:
    """Along a row or a column of the picture. Dashes of a pen are not as broad, nor as exactly in line."""
    icons = np.array([mark.low + mark.high for mark in rim if (mark.high - mark.low).min() > mark.extent / 2]) / 2
    in_line = np.abs(icons[:, None] - icons) <= 0.003 * sides.max()
    return bool(len(icons) >= ICONS and in_line.sum(axis=0).max() >= ICONS)


def _is_furniture(ink: Mask, mark: Mark, pen: float) -> bool:
    """A button or a bar, which is solid; or a frame, or a scan's edge, which is straight and follows the page."""
    if _width(ink[mark.low[0] : mark.high[0] + 1, mark.low[1] : mark.high[1] + 1]) >= SOLID * pen:
        return True
    sides = np.array(ink.shape)
    margins = np.concatenate([mark.low / sides, 1 - (mark.high + 1) / sides])
    # A square plate that is drawn to fill a square picture must stay.
    most = FRAME_MARGIN if sides.min() > 0.95 * sides.max() else PAGE_MARGIN
    lines = len(find_lines(ink)), len(find_lines(ink.T))
    is_frame = margins.max() <= most and min(lines) >= 2
    return bool(is_frame or (sum(lines) and np.count_nonzero(margins < 0.005) >= 2))
