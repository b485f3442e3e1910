"""How much of the exact top 10 a default search finds, in an embedded library of any size."""

from itertools import islice

import numpy as np

from sketchshape.api.queries import Drawing
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.search.probes import sketch_probe
from sketchshape.search.scoring import blended_scores
from sketchshape_training.data.folders import find_sketches, read_drawings
from sketchshape_training.data.jitter import draw_mesh

EACH, TOP, BATCH = 40, 10, 500


def queries(library, sketches):
    """Doodles, and imitation drawings of the library's own shapes."""
    catalog, renderer = library.engine.catalog, library.engine.live().pipeline.renderer.renderer
    files, records = find_sketches(sketches), sorted(catalog.records(), key=lambda record: record.entry.name)
    doodles = [next(read_drawings(file.path, "validation")) for file in files[:: -(-len(files) // EACH)]]
    meshes = (decode_mesh(catalog.normal_form(r.shape)) for r in records[:: -(-len(records) // EACH)])
    return {"doodles": doodles, "drawings": [draw_mesh(mesh, 1, 1, renderer)[0][0] for mesh in meshes]}


def recalls(library, pictures):
    """For each sketch. The exact ranking scores every entry, from the features in the store."""
    catalog, pipeline = library.engine.catalog, library.engine.live().pipeline
    config, poses = pipeline.model.config, pipeline.model.config.poses
    probes = [sketch_probe([picture], pipeline) for picture in pictures]
    turns, records, ids, semantic, looks = np.concatenate([p.views for p in probes]), catalog.records(), [], [], []
    while batch := list(islice(records, BATCH)):
        features = [catalog.features(catalog.generation(), record) for record in batch]
        views = np.stack([each["look"].vectors for each in features], axis=1)
        alike = [views[view] @ turns[:, turn].T for view, turn in zip(poses.view, poses.turn, strict=True)]
        looks.append((alike - config.search.standing_bonus * ~poses.standing[:, None, None]).max(axis=0))
        semantic += [each["kind"].vectors[0] for each in features]
        ids += [record.entry.id for record in batch]
    semantic, found = np.stack(semantic), []
    for picture, probe, look in zip(pictures, probes, np.concatenate(looks).T, strict=True):
        scores, _ = blended_scores(probe, semantic, semantic @ probe.semantic, look, "best", config.search)
        exact = {ids[n] for n in np.argsort(-scores)[:TOP]}
        found.append(len(exact & {hit.id for hit in library.search(Drawing(picture), top_k=TOP)}) / TOP)
    return found
