"""Comparing a query's views with shapes' views: how alike they look, and from which camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.models.config import ModelConfig
from sketchshape.search.probes import Probe
from sketchshape.search.reranking import unit
from sketchshape.stages.interfaces import Floats
from sketchshape.vectors.interface import ViewQuery
from sketchshape.vectors.rows import Row

USUAL_CAMERA = (30, 20, 0)  # near which hits are shown if the query has no camera of its own


@dataclass(frozen=True)
class Looks:
    """Of some candidates, for one query."""

    scores: Floats  # (candidates,)
    cameras: Floats  # (candidates, 3): from which each looks most like the query's first picture


def usual_view(config: ModelConfig) -> int:
    return int(np.abs(config.angles("lines") - USUAL_CAMERA).sum(axis=1).argmin())


def view_queries(probe: Probe, config: ModelConfig) -> list[ViewQuery]:
    """One for each sketch. A shape is looked up by its usual view."""
    assert probe.views is not None
    usable, poses = _usable_poses(probe, config), config.poses
    pictures = probe.views[[usual_view(config)]] if probe.source == "shape" else probe.views
    return [ViewQuery(turns, poses.turn[usable], poses.view[usable], _handicaps(probe, config)) for turns in pictures]


def likeness(probe: Probe, candidates: Sequence[Row], config: ModelConfig) -> Floats:
    """(candidates, pictures, poses): plain cosines. Only a sketch has the poses for which it is turned."""
    assert probe.views is not None
    usable, poses, (pictures, turns, size) = _usable_poses(probe, config), config.poses, probe.views.shape
    wanted = probe.views.reshape(-1, size).astype(np.float32)
    cosines = np.stack([wanted @ candidate.features.view_specific.T for candidate in candidates])
    return cosines.reshape(len(candidates), pictures, turns, -1)[:, :, poses.turn[usable], poses.view[usable]]


def compare(probe: Probe, candidates: Sequence[Row], config: ModelConfig) -> Looks:
    """Each of the query's pictures takes its best pose, so it does not matter which way a shape faces."""
    assert probe.views is not None
    alike = likeness(probe, candidates, config) - _handicaps(probe, config)
    shown = alike[:, usual_view(config) if probe.source == "shape" else 0]
    scores = alike.max(axis=2).mean(axis=1)
    if config.search.instance_pooling == "max":
        scores = pooled_likeness(probe, np.stack([candidate.features.view_specific for candidate in candidates]))
    return Looks(scores, config.poses.angles[_usable_poses(probe, config)][shown.argmax(axis=1)])


def pooled_likeness(probe: Probe, views: Floats) -> Floats:
    """The paper's: between the element-wise maxima of each side's views. `views` is (candidates, views, E)."""
    assert probe.views is not None
    return unit(views.max(axis=1)) @ unit(probe.views[:, 0].max(axis=0))


def _handicaps(probe: Probe, config: ModelConfig) -> Floats:
    """Things are mostly drawn and photographed standing. A shape's own views are of every side."""
    lying = ~config.poses.standing[_usable_poses(probe, config)]
    return np.float32(0 if probe.source == "shape" else config.search.standing_bonus) * lying


def _usable_poses(probe: Probe, config: ModelConfig) -> NDArray[np.bool_]:
    assert probe.views is not None
    return config.poses.turn < probe.views.shape[1]
