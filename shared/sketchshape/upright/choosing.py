"""Choosing the up axis from three kinds of evidence, added as log odds.

Files are mostly Y-up or Z-up, and those of one folder mostly the same way. Geometry says which ways up are plausible.
Where that leaves a doubt, the shape is looked at standing each of those ways, since a thing is easiest to recognise
when it is upright.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.mesh import MAX_PASSING_FACES, UPRIGHT, simplify, turn
from sketchshape.upright.cues import geometric_cues, standing_turn

AXES = list(UPRIGHT)
PRIOR = np.array([{"y": 2.0, "z": 1.6}.get(axis, 0) for axis in AXES])
RECOGNITION_WEIGHT = 30
DOUBT = 2  # an axis that is further than this behind the best is not looked at
USUAL_WEIGHT = 4  # for the axis that the other files of a folder agree on
AGREEMENT, CONFIDENCE = 0.1, 2.5  # by which their mean vote must pass a half: in all, and in standard errors
CAMERA = np.array([[35, 20]])

# How well each of some standing meshes is recognised from `CAMERA`.
Recognise = Callable[[Sequence[Mesh]], NDArray[np.floating]]
Odds = dict[Axis, float]  # of the ways up that geometry leaves, the likeliest first


def choose_up(mesh: Mesh, recognise: Recognise | None) -> Axis:
    """Of a normalised mesh."""
    return settle([(mesh, weigh_geometry(mesh))], recognise)[0]


def agreed_up(meshes: Iterable[Mesh], fewest: int) -> Axis | None:
    """Y or Z, if the geometry of normalised meshes agrees on it. No more are taken than it needs to be sure."""
    votes = []
    for mesh in meshes:
        odds = geometry_odds(geometric_cues(simplify(mesh, MAX_PASSING_FACES)), _weights())
        votes.append(np.tanh((odds[AXES.index("y")] - odds[AXES.index("z")]) / 2) / 2)
        error = max(np.std(votes), 0.25) / len(votes) ** 0.5  # a few that vote alike may be chance
        if len(votes) >= fewest and abs(np.mean(votes)) > max(AGREEMENT, CONFIDENCE * error):
            return "y" if np.mean(votes) > 0 else "z"
    return None


def weigh_geometry(mesh: Mesh, usual: Axis | None = None) -> Odds:
    cues = geometric_cues(simplify(mesh, MAX_PASSING_FACES))
    odds = PRIOR + geometry_odds(cues, _weights()) + [USUAL_WEIGHT * (axis == usual) for axis in AXES]
    return {AXES[n]: float(odds[n]) for n in np.argsort(-odds, kind="stable") if odds[n] >= odds.max() - DOUBT}


def settle(shapes: Sequence[tuple[Mesh, Odds]], recognise: Recognise | None) -> list[Axis]:
    """Meshes in their files' own axes. Those with a doubt are looked at together."""
    doubtful = [(simplify(mesh, MAX_PASSING_FACES), odds) for mesh, odds in shapes if recognise and len(odds) > 1]
    standing = [turn(mesh, standing_turn(mesh, axis)) for mesh, odds in doubtful for axis in odds]
    seen = iter(recognise(standing) if recognise and standing else ())
    totals = (
        {axis: its + RECOGNITION_WEIGHT * (next(seen, 0) if len(odds) > 1 else 0) for axis, its in odds.items()}
        for _, odds in shapes
    )
    return [max(total, key=total.__getitem__) for total in totals]


def geometry_odds(cues: Any, weights: Mapping[str, Any]) -> Any:
    """A perceptron from cues (..., 6, C) to (..., 6), in arrays or, when it is trained, in tensors."""
    standard = ((cues - weights["mean"]) / weights["spread"]).clip(-4, 4)
    return (standard @ weights["hidden"] + weights["bias"]).clip(min=0) @ weights["output"]


@cache
def _weights() -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load((resources.files(__package__) / "weights.safetensors").read_bytes())
