"""Comparing a query's views with shapes' views: how alike they look, and from which camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.channels.probe import Probe
from sketchshape.models.config import ModelConfig
from sketchshape.stages.interfaces import Floats
from sketchshape.system.vectors import unit
from sketchshape.vectors.rows import Row
from sketchshape.vectors.shortlisting import ViewQuery

USUAL_CAMERA = (30, 20, 0)  # near which hits are shown if the query has no camera of its own
UPRIGHT_ROLL = 25  # degrees, within which a predicted view counts as standing
CLEARLY = 0.02  # of likeness, beyond the bonus for standing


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
    pictures, behind = (
        [usual_view(config)] if probe.source == "shape" else range(len(probe.views)),
        handicaps(probe, config),
    )
    return [ViewQuery(probe.views[n], poses.turn[usable], poses.view[usable], behind[n]) for n in pictures]


def likeness(probe: Probe, candidates: Sequence[Row], config: ModelConfig) -> Floats:
    """(candidates, pictures, poses): plain cosines. Only a sketch has the poses for which it is turned."""
    assert probe.views is not None
    usable, poses, (pictures, turns, size) = _usable_poses(probe, config), config.poses, probe.views.shape
    wanted = probe.views.reshape(-1, size).astype(np.float32)
    cosines = np.stack([wanted @ candidate.views.T for candidate in candidates])
    return cosines.reshape(len(candidates), pictures, turns, -1)[:, :, poses.turn[usable], poses.view[usable]]


def compare(probe: Probe, candidates: Sequence[Row], config: ModelConfig) -> Looks:
    """Each of the query's pictures takes its best pose, so it does not matter which way a shape faces."""
    assert probe.views is not None
    alike, usable = likeness(probe, candidates, config) - handicaps(probe, config), _usable_poses(probe, config)
    scores, first = alike.max(axis=2).mean(axis=1), alike[:, usual_view(config) if probe.source == "shape" else 0]
    if config.search.instance_pooling == "max":
        scores = pooled_likeness(probe, np.stack([candidate.views for candidate in candidates]))
    return Looks(scores, shown_cameras(probe, first, config.poses.angles[usable], config))


def best_poses(probe: Probe, candidates: Sequence[Row], config: ModelConfig, count: int) -> NDArray[np.integer]:
    """Their numbers (candidates, sketches, count)."""
    return np.argsort(handicaps(probe, config) - likeness(probe, candidates, config), axis=2, kind="stable")[
        ..., :count
    ]


def shown_cameras(probe: Probe, alike: Floats, cameras: Floats, config: ModelConfig) -> Floats:
    """Of each candidate's cameras (..., N, 3), with their scores (candidates, N), the one to show it from.

    A thing stands, unless the drawing is turned: it is very like the thing lying, and more so than standing.
    """
    cameras = np.broadcast_to(cameras, (*alike.shape, 3))
    is_from_above = (cameras[..., 1] > 60) & (probe.source == "sketch")
    is_upright = is_from_above | stands(cameras)
    upright, least = np.where(is_upright, alike, alike - 2), (config.good_match and config.good_match.look) or -1
    margin = 0 if probe.is_of_a_page else np.inf if probe.source == "shape" else CLEARLY
    chosen = np.where(
        alike.max(axis=1) > np.maximum(upright.max(axis=1) + margin, least),
        alike.argmax(axis=1),
        upright.argmax(axis=1),
    )
    return cameras[np.arange(len(alike)), chosen]


def stands(cameras: Floats) -> NDArray[np.bool_]:
    return (np.abs(cameras[..., 2]) <= UPRIGHT_ROLL) & (np.abs(cameras[..., 1]) <= 60)


def pooled_likeness(probe: Probe, views: Floats) -> Floats:
    """The paper's: between the element-wise maxima of each side's views. `views` is (candidates, views, E)."""
    assert probe.views is not None
    return unit(views.max(axis=1)) @ unit(probe.views[:, 0].max(axis=0))


def handicaps(probe: Probe, config: ModelConfig) -> Floats:
    """(pictures, poses). Things are mostly sketched and photographed standing, and a section mostly looks like one.

    A page's views, and a shape's own, are of every side.
    """
    assert probe.views is not None
    usable, poses, settings = _usable_poses(probe, config), config.poses, config.search
    is_cut = np.array([drawing.kind == "section" for drawing in probe.drawings] or [False])
    if probe.source == "shape":
        is_cut = config.cuts("lines")
    for_lying = 0 if probe.source == "shape" or probe.is_of_a_page else settings.standing_bonus
    behind = for_lying * ~poses.standing + settings.section_bonus * (is_cut[:, None] != poses.cut)
    return behind[:, usable].astype(np.float32)


def _usable_poses(probe: Probe, config: ModelConfig) -> NDArray[np.bool_]:
    assert probe.views is not None
    return config.poses.turn < probe.views.shape[1]
