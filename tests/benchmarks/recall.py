"""What searches cost as a library grows, and how much of the exact top 10 they find, embedded or served."""

import json
import time
from collections import defaultdict
from itertools import islice

import numpy as np

import sketchshape
from sketchshape.api.queries import Drawing
from sketchshape.channels.poses import view_queries
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.search.probes import sketch_probe
from sketchshape.search.scoring import blended_scores, category_scores
from sketchshape.vectors.shortlisting import best
from sketchshape_training.data.folders import find_sketches, read_drawings
from sketchshape_training.data.jitter import draw_mesh
from tests.benchmarks.crowd import SHARES, filters

EACH, TOP, BATCH = 40, 10, 500
CASES, GROUPS = ("no filter", *SHARES, "category"), ("doodles", "drawings")


def queries(library, sketches):
    """Doodles, and imitation drawings of the library's own shapes."""
    catalog, renderer = library.engine.catalog, library.engine.live().pipeline.renderer.renderer
    files, records = find_sketches(sketches), sorted(catalog.records(), key=lambda record: record.entry.name)
    doodles = [next(read_drawings(file.path, "validation")) for file in files[:: -(-len(files) // EACH)]]
    meshes = (decode_mesh(catalog.normal_form(r.shape)) for r in records[:: -(-len(records) // EACH)])
    drawings = [draw_mesh(mesh, 1, 1, renderer)[0][0] for mesh in meshes]
    return [("doodles", Drawing(each)) for each in doodles] + [("drawings", Drawing(each)) for each in drawings]


def exact(folder, asked):
    """For each case and query, the best ids when every entry is scored from the store. It is kept beside the folder."""
    if (kept := folder.with_suffix(".json")).exists():
        return json.loads(kept.read_text())
    engine = sketchshape.open(folder).engine
    catalog, pipeline = engine.catalog, engine.live().pipeline
    probes, settings = [sketch_probe([drawing], pipeline) for _, drawing in asked], pipeline.model.config.search
    [pairs], turns = view_queries(probes[0], pipeline.model.config), np.concatenate([p.views for p in probes])
    records, entries, semantic, looks = catalog.records(), [], [], []
    while batch := list(islice(records, BATCH)):
        features = [catalog.features(pipeline.model.fingerprint, record) for record in batch]
        views = np.stack([each["look"].vectors for each in features], axis=1)
        alike = [views[view] @ turns[:, turn].T for view, turn in zip(pairs.view, pairs.vector, strict=True)]
        looks.append((alike - pairs.handicap[:, None, None]).max(axis=0))
        semantic += [each["kind"].vectors[0] for each in features]
        entries += [record.entry for record in batch]
    ids, semantic, found = np.array([entry.id for entry in entries]), np.stack(semantic), defaultdict(list)
    passing = {"no filter": np.ones(len(ids), bool)} | {w: np.array([w in e.tags for e in entries]) for w in SHARES}
    for probe, look in zip(probes, np.concatenate(looks).T, strict=True):
        near = best(kinds := semantic @ probe.semantic, settings.shortlist)
        found["category"].append(ids[near[best(category_scores(probe, semantic[near], settings), TOP)]].tolist())
        for case, some in passing.items():
            scores = blended_scores(probe, None, kinds[some], look[some], "best", settings)[0] if some.any() else []
            found[case].append(ids[some][best(np.array(scores), TOP)].tolist())
    kept.write_text(json.dumps(found))
    return found


def report_searches(libraries, truths, asked):
    """Both are by size. The libraries take turns, so that a slow moment of the machine slows all alike.

    Each query has one of the four kinds of filter. All are asked twice, as the first time fills the caches.
    """
    times, recalls = defaultdict(list), defaultdict(list)
    for is_again in (False, True):
        for case in CASES:
            for number, (group, drawing) in enumerate(asked):
                options = filters(case)[number % 4] if case in SHARES else {"match": case} if case == "category" else {}
                for size, library in libraries.items():
                    start = time.perf_counter()
                    hits = library.search(drawing.as_drawn, **options)
                    times[size, case, is_again].append(1000 * (time.perf_counter() - start))
                    wanted = set(truths[size][case][number])
                    recalls[size, case, group].append(len(wanted & {hit.id for hit in hits}) / len(wanted))
    print(" " * 24, *(f"{each:>10}" for each in ("median ms", "at first", "slowest", "over none", "growth", *GROUPS)))
    for size in libraries:
        for case in CASES:
            again, first = (np.median(times[size, case, each]) for each in (True, False))
            plain, fewest = np.median(times[size, "no filter", True]), np.median(times[min(libraries), case, True])
            cells = [f"{each:.0f}" for each in (again, first, max(times[size, case, False]))]
            cells += [f"{again / each:.2f}×" for each in (plain, fewest)]
            cells += [f"{np.mean(recalls[size, case, group]):.1%}" for group in GROUPS]
            print(f"{size:>9,}, {case:<13}", *(f"{cell:>10}" for cell in cells), flush=True)
