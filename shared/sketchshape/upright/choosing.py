"""Choosing the up axis from three kinds of evidence, added as log odds.

Files are mostly Y-up or Z-up. Geometry says which ways up are plausible. Where that leaves a doubt, the
shape is looked at standing each of those ways, since a thing is easiest to recognise when it is upright.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
RECOGNITION_WEIGHT = 40
DOUBT = 3  # an axis that is further than this behind the best is not looked at
CAMERA = np.array([[35, 20]])

# How well each of some standing meshes is recognised from `CAMERA`.
Recognise = Callable[[Sequence[Mesh]], NDArray[np.floating]]


@dataclass(frozen=True)
class UpCandidates:
    """The ways up that geometry leaves, and the mesh standing each way if there are several."""

    axes: list[Axis]
    odds: NDArray[np.floating]
    standing: list[Mesh]


def choose_up(mesh: Mesh, recognise: Recognise | None) -> Axis:
    """Of a normalised mesh."""
    return settle([weigh_geometry(mesh, recognise is not None)], recognise)[0]


def weigh_geometry(mesh: Mesh, will_look: bool) -> UpCandidates:
    mesh = simplify(mesh, MAX_PASSING_FACES)
    odds = PRIOR + geometry_odds(geometric_cues(mesh), _weights())
    plausible = np.flatnonzero(odds >= odds.max() - DOUBT)
    axes = [AXES[n] for n in plausible]
    standing = [turn(mesh, standing_turn(mesh, axis)) for axis in axes if will_look and len(axes) > 1]
    return UpCandidates(axes, odds[plausible], standing)


def settle(candidates: Sequence[UpCandidates], recognise: Recognise | None) -> list[Axis]:
    """All are looked at together."""
    standing = [mesh for ways in candidates for mesh in ways.standing]
    seen = iter(recognise(standing) if recognise and standing else np.zeros(0))
    bonuses = ([RECOGNITION_WEIGHT * next(seen) for _ in ways.standing] or 0 for ways in candidates)
    return [ways.axes[np.argmax(ways.odds + bonus)] for ways, bonus in zip(candidates, bonuses, strict=True)]


def geometry_odds(cues: Any, weights: Mapping[str, Any]) -> Any:
    """A perceptron from cues (..., 6, C) to (..., 6), in arrays or, when it is trained, in tensors."""
    standard = ((cues - weights["mean"]) / weights["spread"]).clip(-4, 4)
    return (standard @ weights["hidden"] + weights["bias"]).clip(min=0) @ weights["output"]


@cache
def _weights() -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load((resources.files(__package__) / "weights.safetensors").read_bytes())
