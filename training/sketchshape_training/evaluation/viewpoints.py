"""How good the predicted cameras are, on imitation sketches whose cameras are known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.options import LOOK
from sketchshape.api.queries import Drawing
from sketchshape.channels.poses import likeness
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.rendering.angles import Floats
from sketchshape.rendering.choice import picture_renderer
from sketchshape.search.probes import sketch_probe
from sketchshape.search.refining import look_again
from sketchshape.sketches.normal import Picture
from sketchshape_training.data.jitter import draw_mesh, seed_of
from sketchshape_training.evaluation.gallery import Gallery
from sketchshape_training.evaluation.metrics import Judgement
from sketchshape_training.evaluation.ranking import Asked

FURTHEST_EASY = 15  # degrees from a drawing's camera to the nearest of the indexed line views


@dataclass(frozen=True)
class Imitation:
    picture: Picture
    entry_id: str
    camera: Floats


def imitate(gallery: Gallery, count: int) -> Iterator[Imitation]:
    catalog = gallery.engine.catalog
    renderer = picture_renderer(gallery.pipeline.model.config.rendering, "numba")
    records = [record for record in map(catalog.find, gallery.labels) if not record.is_photo]
    if not records:
        raise InputError("only meshes can be drawn, and the gallery has none; give sketches with --queries")
    for record in records:
        mesh = decode_mesh(catalog.normal_form(record.shape))
        # Not the seed that training uses, so that these are new drawings even of a training mesh.
        for picture, camera in zip(*draw_mesh(mesh, seed_of(record.entry.digest) + 1, count, renderer), strict=True):
            yield Imitation(picture, record.entry.id, camera)


def angle_between(first: Floats, second: Floats) -> Floats:
    """Degrees between the viewing directions of azimuths and elevations (..., 2)."""
    (turn, tilt), (other_turn, other_tilt) = (np.moveaxis(np.radians(x), -1, 0) for x in (first, second))
    cosine = np.sin(tilt) * np.sin(other_tilt) + np.cos(tilt) * np.cos(other_tilt) * np.cos(turn - other_turn)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def as_queries(gallery: Gallery, imitations: Iterable[Imitation]) -> Iterator[Asked]:
    """The drawn mesh is easy or hard by camera distance, and others of its label are ignored."""
    poses = gallery.pipeline.model.config.poses
    angles = poses.angles[poses.standing, :2] if poses.standing.any() else poses.angles[:, :2]
    for imitation in imitations:
        label, own = gallery.labels[imitation.entry_id], frozenset([imitation.entry_id])
        alike = frozenset(entry_id for entry_id, other in gallery.labels.items() if other == label) - own
        is_easy = angle_between(imitation.camera, angles).min() <= FURTHEST_EASY
        judgement = Judgement(easy=own, junk=alike) if is_easy else Judgement(hard=own, junk=alike)
        yield Asked({"sketch": Drawing(imitation.picture)}, label, judgement)


def judge_viewer(gallery: Gallery, imitations: Iterable[Imitation]) -> dict[str, float]:
    """Percentages and median degrees.

    For acc@1, one view of each shape must pick the drawn one out of the hits that refined mode looks at
    again. The fixed view is the one that does best, in hindsight.
    """
    pipeline, config = gallery.pipeline, gallery.pipeline.model.config
    right, cameras = [], []
    for imitation in imitations:
        sketch = sketch_probe([Drawing(imitation.picture)], pipeline)
        assert sketch.views is not None and sketch.descriptors is not None
        hits = gallery.library.search(
            Drawing(imitation.picture), top_k=config.search.refinement.count, match="instance"
        )
        best = [gallery.candidate(hit.id) for hit in hits]
        predicted = look_again(pipeline, sketch, best)[1].view_specific[:, 0] @ sketch.views[0, 0]
        winners = np.column_stack([predicted, likeness(sketch, best, config)[:, 0]]).argmax(axis=0)
        right.append([best[winner].id == imitation.entry_id for winner in winners])

        own = gallery.candidate(imitation.entry_id)
        alike = likeness(sketch, [own], config)[:, 0]
        camera = pipeline.predictor.predict(sketch.descriptors[0], own.features[LOOK].notes[None], alike)[0, 0]
        cameras.append([imitation.camera, camera[:2], config.poses.angles[alike.argmax(), :2]])

    accuracy, (true, predicted, fixed) = 100 * np.mean(right, axis=0), np.swapaxes(cameras, 0, 1)
    drawn_at_random = np.random.default_rng(0).integers(len(true), size=(20, len(true)))
    guesses = true[drawn_at_random]  # cameras as likely as the true ones
    return {
        "acc@1 of one predicted view": float(accuracy[0]),
        "acc@1 of the best fixed view": float(accuracy[1:].max()),
        "degrees off, predicted": float(np.median(angle_between(true, predicted))),
        "degrees off, most similar fixed view": float(np.median(angle_between(true, fixed))),
        "degrees off, chance": float(np.median(angle_between(true, guesses))),
    }
