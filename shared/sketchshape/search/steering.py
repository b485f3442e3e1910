"""Steering a search towards some entries and away from others."""

from collections.abc import Sequence

import numpy as np

from sketchshape.channels.probe import Probe
from sketchshape.stages.interfaces import Floats
from sketchshape.system.vectors import unit
from sketchshape.vectors.rows import Row

TOWARDS, AWAY = 0.7, 0.12  # of all the wanted examples together, and of all the unwanted, beside the query's 1


def steered_kind(probe: Probe) -> Floats:
    """The semantic vector by which candidates are found."""
    pulls = [weight * example.semantic for weight, example in _weighted(probe)]
    return unit(probe.semantic + sum(pulls)) if pulls else probe.semantic


def steered(scores: Floats, probe: Probe, candidates: Sequence[Row]) -> Floats:
    """With each candidate's likeness to the examples added, half by kind and half by look from every side."""
    for weight, example in _weighted(probe):
        kind, views = example.semantic, example.views.astype(np.float32)
        alike = [kind @ rival.semantic + (views @ rival.views.T).max(axis=1).mean() for rival in candidates]
        scores = scores + weight * np.array(alike) / 2
    return own_share(probe) * scores


def own_share(probe: Probe) -> float:
    """Of a steered score, which is still at most about 1."""
    return 1 / (1 + TOWARDS * bool(probe.more_like))


def _weighted(probe: Probe) -> list[tuple[float, Row]]:
    sides = (TOWARDS, probe.more_like), (-AWAY, probe.not_like)
    return [(weight / len(examples), example) for weight, examples in sides for example in examples]
