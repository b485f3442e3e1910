"""Choosing the up axis from three kinds of evidence, added as log odds.

Files are mostly Y-up or Z-up. Geometry says which ways up are plausible. Where that leaves a doubt, the
shape is looked at standing each of those ways, since a thing is easiest to recognise when it is upright.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sketchshape.geometry.mesh import MAX_PASSING_FACES, UPRIGHT, Axis, Mesh, simplify, turn
from sketchshape.upright.cues import geometric_cues, standing_turn

AXES = list(UPRIGHT)
PRIOR = np.array([{"y": 2.0, "z": 1.6}.get(axis, 0) for axis in AXES])
RECOGNITION_WEIGHT = 40
DOUBT = 3  # an axis that is further than this behind the best is not looked at
CAMERA = np.array([[35, 20]])

# How well each of some standing meshes is recognised from `CAMERA`.
Recognise = Callable[[Sequence[Mesh]], NDArray[np.floating]]


def choose_up(mesh: Mesh, recognise: Recognise | None) -> Axis:
    """Of a normalised mesh."""
    mesh = simplify(mesh, MAX_PASSING_FACES)
    odds = PRIOR + geometry_odds(geometric_cues(mesh), _weights())
    plausible = np.flatnonzero(odds >= odds.max() - DOUBT)
    odds = odds[plausible]
    if recognise and len(plausible) > 1:
        odds += RECOGNITION_WEIGHT * recognise([turn(mesh, standing_turn(mesh, AXES[n])) for n in plausible])
    return AXES[plausible[odds.argmax()]]


def geometry_odds(cues: Any, weights: Mapping[str, Any]) -> Any:
    """A perceptron from cues (..., 6, C) to (..., 6), in arrays or, when it is trained, in tensors."""
    standard = ((cues - weights["mean"]) / weights["spread"]).clip(-4, 4)
    return (standard @ weights["hidden"] + weights["bias"]).clip(min=0) @ weights["output"]


@cache
def _weights() -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load((resources.files(__package__) / "weights.safetensors").read_bytes())
