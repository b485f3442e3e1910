"""Refined mode: the Dynamic Viewer looks at the best hits again, from cameras that it predicts for the sketch."""

from collections.abc import Sequence

import numpy as np

from sketchshape.catalog.layout import normal_form_key
from sketchshape.search.looks import Looks, likeness, pooled_likeness
from sketchshape.search.probes import Probe
from sketchshape.stages.interfaces import Floats, Pipeline, ShapeEmbeddings
from sketchshape.vectors.rows import Row

UPRIGHT_ROLL = 25  # degrees, within which a predicted view counts as standing


def look_again(pipeline: Pipeline, sketch: Probe, candidates: Sequence[Row]) -> tuple[Floats, ShapeEmbeddings]:
    """Cameras (candidates, sketches, N_v, 3), and the embeddings of all of each candidate's new views."""
    assert sketch.descriptors is not None
    config, surfaces = pipeline.model.config, np.stack([candidate.features.surface for candidate in candidates])
    each_sketch = zip(sketch.descriptors, likeness(sketch, candidates, config).swapaxes(0, 1), strict=True)
    cameras = np.stack([pipeline.predictor.predict(own, surfaces, alike) for own, alike in each_sketch], axis=1)
    meshes, angles = [normal_form_key(each.shape) for each in candidates], cameras.reshape(len(candidates), -1, 3)
    views = pipeline.renderer.render(meshes, angles, "lines", config.side("lines"))
    return cameras, pipeline.embedder.embed(views, None)


def refine(pipeline: Pipeline, sketch: Probe, best: Sequence[Row]) -> tuple[Looks, Floats]:
    """Looks from fixed and predicted views together, and how far the predicted ones change each likeness in kind."""
    assert sketch.views is not None
    config, poses = pipeline.model.config, pipeline.model.config.poses
    predicted, seen = look_again(pipeline, sketch, best)
    new = np.einsum("csve,se->csv", seen.view_specific.reshape(*predicted.shape[:3], -1), sketch.views[:, 0])
    is_lying = (np.abs(predicted[..., 2]) > UPRIGHT_ROLL) | (np.abs(predicted[..., 1]) > 60)
    new -= config.search.standing_bonus * is_lying
    fixed = likeness(sketch, best, config) - config.search.standing_bonus * ~poses.standing
    alike = np.concatenate([fixed, new], axis=2)
    cameras = np.concatenate([np.broadcast_to(poses.angles, (len(best), *poses.angles.shape)), predicted[:, 0]], axis=1)
    scores = alike.max(axis=2).mean(axis=1)
    if config.search.instance_pooling == "max":
        views = np.concatenate([[candidate.features.view_specific for candidate in best], seen.view_specific], axis=1)
        scores = pooled_likeness(sketch, views)
    change = np.zeros(len(best))
    if seen.semantic.size:
        change = (seen.semantic - [candidate.features.semantic for candidate in best]) @ sketch.semantic
    return Looks(scores, cameras[np.arange(len(best)), alike[:, 0].argmax(axis=1)]), change
