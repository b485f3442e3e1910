"""The fixed views that a shape is indexed from."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sketchshape.api.options import Style
from sketchshape.geometry.mesh import UPRIGHT
from sketchshape.rendering.angles import camera_angles, camera_axes
from sketchshape.system.sections import Section

FACES = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
THREE_QUARTERS = tuple((quarter + azimuth, 20) for quarter in range(0, 360, 90) for azimuth in (25, 65))
ALL_ROUND = tuple((a, e) for e, step in ((-50, 90), (0, 45), (22, 45), (65, 90)) for a in range(0, 360, step))


class View(Section):
    azimuth: float
    elevation: float = Field(ge=-90, le=90)
    style: Style
    roll: float = 0
    any_turn: bool = False  # it has no way up of its own, so a sketch is compared with it in each quarter turn
    cut: bool = False  # a section: the nearer half of the shape is taken away


def ring(count: int) -> tuple[View, ...]:
    """Line views all round: nearly level along the axes, as plans are drawn, and from above between them."""
    azimuths = [360 * step / count for step in range(count)]
    return tuple(View(azimuth=a, elevation=22 if a % 90 else 5, style="lines") for a in azimuths)


def every_side() -> tuple[View, ...]:
    """The six faces squarely, then three-quarter line views for each way up, the standing ones first.

    Quarter turns of a mesh only reorder these, so nothing depends on which way is up.
    """
    faces = [View(azimuth=a, elevation=e, style="lines", any_turn=True) for a, e in FACES]
    axes = [camera_axes(angles) @ np.array(turn) for turn, angles in product(UPRIGHT.values(), THREE_QUARTERS)]
    return *faces, *(View(azimuth=a, elevation=e, roll=r, style="lines") for a, e, r in camera_angles(np.array(axes)))


SECTIONS = tuple(
    View(azimuth=a, elevation=e, style="lines", any_turn=True, cut=True) for a, e in ((0, 0), (90, 0), (0, 90))
)
SHADED_VIEWS = tuple(
    View(azimuth=a, elevation=e, style="shaded") for a, e in ((45, 30), (135, 15), (225, 30), (315, 15))
)
LEVEL_SHADED_VIEWS = tuple(View(azimuth=35 + turn, elevation=20, style="shaded") for turn in range(0, 360, 90))


@dataclass(frozen=True)
class Poses:
    """The ways in which a sketch can match a shape: a line view, and how often the sketch is turned to meet it."""

    view: NDArray[np.integer]  # (P,)
    turn: NDArray[np.integer]  # (P,): anticlockwise quarter turns
    angles: NDArray[np.floating]  # (P, 3): the camera that shows the shape as the sketch does
    standing: NDArray[np.bool_]  # (P,): whether that shows it the right way up
    cut: NDArray[np.bool_]  # (P,): whether it is a section

    @property
    def turns(self) -> int:
        return int(self.turn.max()) + 1


@cache
def poses_of(views: tuple[View, ...]) -> Poses:
    lines = [view for view in views if view.style == "lines"]
    pairs = [(number, turn) for number, view in enumerate(lines) for turn in range(4 if view.any_turn else 1)]
    angles = np.array([(lines[n].azimuth, lines[n].elevation, lines[n].roll + 90 * turn) for n, turn in pairs], float)
    angles[:, 2] = 180 - (180 - angles[:, 2]) % 360
    numbers, turns = np.array(pairs).T
    standing = (angles[:, 2] == 0) & (np.abs(angles[:, 1]) < 45)
    return Poses(numbers, turns, angles, standing, np.array([lines[number].cut for number in numbers]))
