"""Refined mode: the best hits are rendered again for the sketch, also from cameras that the Dynamic Viewer predicts."""

from collections.abc import Sequence

import numpy as np

from sketchshape.api.options import LOOK
from sketchshape.catalog.layout import normal_form_key
from sketchshape.channels.poses import (
    Looks,
    best_poses,
    compare,
    handicaps,
    likeness,
    pooled_likeness,
    shown_cameras,
    stands,
)
from sketchshape.channels.probe import Probe
from sketchshape.models.runtime.runners import on_host
from sketchshape.search.patches import patch_scores
from sketchshape.stages.interfaces import Floats, Pipeline, ShapeEmbeddings
from sketchshape.vectors.rows import Row

UNFINISHED, SURENESS = 0.015, 60  # by which a drawing must match better as a part, and how sharply that tells


def predict_cameras(pipeline: Pipeline, sketch: Probe, candidates: Sequence[Row]) -> Floats:
    """(candidates, sketches, N_v, 3)."""
    assert sketch.descriptors is not None
    config, surfaces = pipeline.model.config, np.stack([candidate.features[LOOK].notes for candidate in candidates])
    each_sketch = zip(sketch.descriptors, likeness(sketch, candidates, config).swapaxes(0, 1), strict=True)
    return np.stack([pipeline.predictor.predict(own, surfaces, alike) for own, alike in each_sketch], axis=1)


def look_again(pipeline: Pipeline, sketch: Probe, candidates: Sequence[Row]) -> tuple[Floats, ShapeEmbeddings]:
    """The predicted cameras, and the embeddings of all of each candidate's new views."""
    config, cameras = pipeline.model.config, predict_cameras(pipeline, sketch, candidates)
    meshes, angles = [normal_form_key(each.shape) for each in candidates], cameras.reshape(len(candidates), -1, 3)
    views = pipeline.renderer.render(meshes, angles, "lines", config.side("lines"))
    return cameras, pipeline.embedder.embed(config.network_of(LOOK), views, None)


def refine(pipeline: Pipeline, sketch: Probe, best: Sequence[Row]) -> tuple[Looks, Floats]:
    """Looks from fixed and predicted views together, and how far the predicted ones change each likeness in kind."""
    assert sketch.views is not None
    config, poses = pipeline.model.config, pipeline.model.config.poses
    if config.has_patches:
        return _patch_by_patch(pipeline, sketch, best), np.zeros(len(best))
    predicted, seen = look_again(pipeline, sketch, best)
    new = np.einsum("csve,se->csv", seen.view_specific.reshape(*predicted.shape[:3], -1), sketch.views[:, 0])
    new -= config.search.standing_bonus * ~stands(predicted)
    fixed = likeness(sketch, best, config) - handicaps(sketch, config)
    alike = np.concatenate([fixed, new], axis=2)
    cameras = np.concatenate([np.broadcast_to(poses.angles, (len(best), *poses.angles.shape)), predicted[:, 0]], axis=1)
    scores = alike.max(axis=2).mean(axis=1)
    if config.search.instance_pooling == "max":
        views = np.concatenate([[candidate.views for candidate in best], seen.view_specific], axis=1)
        scores = pooled_likeness(sketch, views)
    change = np.zeros(len(best))
    if not config.look:  # or they were not seen by kind's networks
        change = (seen.semantic - [candidate.semantic for candidate in best]) @ sketch.semantic
    return Looks(scores, shown_cameras(sketch, alike[:, 0], cameras, config)), change


def _patch_by_patch(pipeline: Pipeline, sketch: Probe, best: Sequence[Row]) -> Looks:
    """Each drawing is compared with each candidate in its two best poses, and from the viewer's first camera."""
    config, poses = pipeline.model.config, best_poses(sketch, best, pipeline.model.config, 2)
    cameras = np.concatenate([config.poses.angles[poses], predict_cameras(pipeline, sketch, best)[:, :, :1]], axis=2)
    cuts = np.pad(config.poses.cut[poses], [(0, 0), (0, 0), (0, 1)])
    meshes, side = [normal_form_key(each.shape) for each in best], config.side("lines")
    rendered = pipeline.renderer.render(
        meshes, cameras.reshape(len(best), -1, 3), "lines", side, cuts.reshape(len(best), -1)
    )
    views, look = on_host(rendered).reshape(*cuts.shape, side, side), config.of_channel(LOOK)
    alike = np.zeros(cuts.shape)
    for number, drawing in enumerate(sketch.drawings):
        pictures = np.concatenate([[look.as_input(drawing.picture)], *views[:, number]])
        patches = pipeline.embedder.patches(pictures)
        whole, part = patch_scores(pictures[0], pictures[1:], patches[0], patches[1:])
        as_part = 0.5 + np.tanh(SURENESS * (part.max() - whole.max() - UNFINISHED)) / 2
        alike[:, number] = (whole + as_part * (part - whole)).reshape(len(best), -1)
        alike[:, number] -= config.search.section_bonus * (cuts[:, number] != (drawing.kind == "section"))
    alike -= config.search.standing_bonus * ~stands(cameras) * (not sketch.is_of_a_page)
    first = compare(sketch, best, config)
    change = alike.max(axis=2).mean(axis=1) - first.scores
    scores = first.scores + config.search.refinement.patch_share * (change - change.mean())  # in the vectors' scale
    # The viewer's camera is a small turn from the best pose, so it is shown only where that pose was.
    is_closer = (alike[:, 0].argmax(axis=1) == 2) & (first.cameras == cameras[:, 0, 0]).all(axis=1)
    return Looks(scores, np.where(is_closer[:, None], cameras[:, 0, 2], first.cameras))
