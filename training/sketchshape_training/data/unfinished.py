"""A part of a drawing: what is there before it is finished, or one feature of it."""

import numpy as np
from numpy.random import Generator

from sketchshape.sketches.normal import CANVAS, Picture, redraw_ink


def one_side(drawing: Picture, share: float, random: Generator) -> Picture:
    """That share of the ink which lies furthest in some direction, in normal form."""
    angle = random.uniform(0, 2 * np.pi)
    return _first(drawing, np.argwhere(drawing < 128) @ [np.cos(angle), np.sin(angle)], share)


def around_a_point(drawing: Picture, share: float, random: Generator) -> Picture:
    ink = np.argwhere(drawing < 128)
    return _first(drawing, np.linalg.norm((ink - random.choice(ink)) * np.exp(random.normal(0, 0.3, 2)), axis=1), share)


def here_and_there(drawing: Picture, share: float, random: Generator) -> Picture:
    waves = np.argwhere(drawing < 128) @ random.normal(0, 5 / CANVAS, (2, 4))
    return _first(drawing, np.sin(waves + random.uniform(0, 2 * np.pi, 4)).sum(axis=1), share)


def _first(drawing: Picture, order: np.ndarray, share: float) -> Picture:
    kept = drawing < 128
    kept[kept.copy()] = order <= np.quantile(order, share)
    return redraw_ink(kept)
