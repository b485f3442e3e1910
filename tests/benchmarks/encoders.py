"""What cheaper sketch encoders save, and cost in open mAP on validation drawings: `make results/encoders`."""

import statistics
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from sketchshape.models.backbone import CHECKPOINT, find_file, in_batches, load_siglip_backbone
from sketchshape.models.folder import find_model
from sketchshape.models.int8 import calibration_pictures, quantise
from sketchshape.models.runners import onnx_runner
from sketchshape.models.siglip import load_siglip
from sketchshape.queries import Query
from sketchshape.retrieval.probes import Probe
from sketchshape.retrieval.searching import search
from sketchshape.sketches.normal import shrink
from sketchshape.sketches.reading import Drawing
from sketchshape_services.settings import Settings
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import find_shapes, find_sketches, read_drawings
from sketchshape_training.data.selection import select_sketches
from sketchshape_training.evaluation.gallery import open_gallery, with_search_settings
from sketchshape_training.evaluation.metrics import measure, paired_interval
from tests.benchmarks.cheaper import Merging, Student
from tests.benchmarks.speed import seconds
from tests.retrieval.finders import InMemory

DRAWINGS_A_WORD, RIDGE, TIMINGS = 8, 0.3, 40


def at(size, pictures):
    return np.stack([shrink(picture, size) for picture in pictures])


def corrected(descriptors, seen, wanted):
    """After a ridge regression of a stand-in's error on training drawings, for the embedding and for the grid."""
    centred, seen, error = descriptors - seen.mean(axis=0), seen - seen.mean(axis=0), wanted - wanted.mean(axis=0)
    for rows in (slice(0, 1), slice(1, None)):
        inputs, errors = (x[:, rows].reshape(-1, x.shape[-1]) for x in (seen, error - seen))
        gram = inputs.T @ inputs
        weights = np.linalg.solve(gram + RIDGE * gram.diagonal().mean() * np.eye(len(gram)), inputs.T @ errors)
        centred[:, rows] += centred[:, rows] @ weights.astype(np.float32)
    return centred + wanted.mean(axis=0)


def average_precisions(gallery, queries, descriptors):
    candidates, sizes = list(map(gallery.candidate, gallery.labels)), Counter(gallery.labels.values())
    finder = InMemory(candidates)
    for (picture, label), row in zip(queries, descriptors, strict=True):
        probe = Probe(gallery.pipeline.encoder.networks.run("sketch", row[None])[0][0])
        query = Query(Drawing(picture), None, len(candidates), "category", "fast", ())
        hits = enumerate(search(gallery.pipeline, finder, probe, query), start=1)
        yield measure([rank for rank, hit in hits if gallery.labels[hit.id] == label], sizes[label])["mAP"]


def main(shrec, quickdraw, scratch):
    model, runtime = with_search_settings(find_model("default"), ["expansion_neighbours=0"]), Settings().runtime
    config, shapes = model.config.backbone, find_shapes(shrec / "models", shrec / "SHREC13_SBR_Model.cla")
    queries = select_sketches(quickdraw, None, quickdraw / "shrec13_classes.csv", "validation", shapes)
    asked = [picture for picture, _ in queries]
    training = [p for f in find_sketches(quickdraw) for p in islice(read_drawings(f.path, "train"), DRAWINGS_A_WORD)]
    teacher = CachedBackbone(config, config.size, runtime)
    wanted, siglip = teacher(at(config.size, training)), partial(load_siglip, find_file(CHECKPOINT, config, runtime))

    def student():
        return Student(siglip(config.size), 5).distil(
            torch.tensor(at(config.size, training)) / 255, torch.tensor(wanted)
        )

    stand_ins = {
        "2 tokens merged a block": (config.size, lambda: Merging(siglip(config.size), 2)),
        "4 tokens merged a block": (config.size, lambda: Merging(siglip(config.size), 4)),
        "64 px": (64, lambda: siglip(64)),
        "a student of 5 blocks": (config.size, student),
    }
    with open_gallery(shapes, model, runtime, "y") as gallery:
        whole, one = load_siglip_backbone(config, config.size, runtime), at(config.size, asked[:1])
        best = list(average_precisions(gallery, queries, teacher(at(config.size, asked))))
        print(f"as shipped: mAP {100 * np.mean(best):.1f}", flush=True)
        for name, (size, make) in stand_ins.items():
            quantise(network := make(), calibration_pictures(size))
            traceable = network, (torch.ones(2, size, size),)
            run = in_batches(onnx_runner(name, lambda t=traceable: t, replace(runtime, cache=scratch)), "cpu")
            described = corrected(run(at(size, asked)), run(at(size, training)), wanted)
            ours, same = list(average_precisions(gallery, queries, described)), at(size, asked[:1])
            speed = statistics.median(seconds(whole, one) / seconds(run, same) for _ in range(TIMINGS))
            change = " to ".join(f"{100 * end:+.1f}" for end in paired_interval(best, ours))
            print(f"{name}: {speed:.2f}× as fast, mAP {100 * np.mean(ours):.1f} ({change})", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*map(Path, sys.argv[1:]), Path(folder))
