"""Which files a run learns from, or is measured on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.api.options import LabelKind
from sketchshape.api.queries import Drawing
from sketchshape.api.shapes import Axis
from sketchshape_training.data.classes import read_class_map
from sketchshape_training.data.folders import Labelled, Split, find_shapes, find_sketches, read_queries, through_map

log = logging.getLogger("sketchshape")


@dataclass(frozen=True)
class TrainingData:
    """The folders that a run learns from. `docs/training.md` says how files get their labels."""

    sketches: Sequence[Path] = ()
    shapes: Path | None = None  # meshes with the sketches' labels
    shape_classes: Path | None = None  # their .cla file
    unlabelled: Sequence[Path] = ()
    match: LabelKind = "category"  # whether a label names a kind, or one mesh
    up: Axis | None = None
    class_map: Path | None = None
    hold_out: Path | None = None  # a class map, of whose unseen classes no sketch is used
    hold_out_words: bool = False  # nor their names
    words: Path | None = None  # more object names


@dataclass(frozen=True)
class TrainingFiles:
    sketches: Sequence[Labelled]
    shapes: Sequence[Labelled]
    unlabelled: Sequence[Path]
    paired: bool  # a label names one shape, not a kind of thing
    up: Axis | None = None  # of every mesh; None leaves it to the format, or else to the geometry


def select_files(data: TrainingData) -> tuple[TrainingFiles, set[str]]:
    """The files, and the sketch classes that are held out. Only the train split of sketches is read."""
    held = read_class_map(data.hold_out)[1] if data.hold_out else set()
    shapes = find_shapes(data.shapes, data.shape_classes) if data.shapes else []
    found = (sketch for folder in data.sketches for sketch in find_sketches(folder, split="train"))
    sketches = [sketch for sketch in found if sketch.label not in held]
    if data.class_map or data.match == "instance":
        sketches = through_map(sketches, read_class_map(data.class_map)[0] if data.class_map else {}, shapes)
    if shapes and not {sketch.label for sketch in sketches} & {shape.label for shape in shapes}:
        raise InputError(
            f"no sketch has the label of a mesh in {data.shapes} (such as {shapes[0].label!r}); name their "
            "folders alike, give a class map, or give the meshes with --unlabelled"
        )
    unlabelled = [shape.path for folder in data.unlabelled for shape in find_shapes(folder)]
    return TrainingFiles(sketches, shapes, unlabelled, data.match == "instance", data.up), held


def select_sketches(
    folder: Path,
    classes: Path | None,
    class_map: Path | None,
    split: Split | None,
    shapes: Sequence[Labelled],
    unseen: bool = False,
) -> list[tuple[Drawing, str]]:
    """Those that have some shape's label, each with it. With `unseen`, only of the classes that the map marks."""
    files = find_sketches(folder, classes, split)
    renamed, marked = read_class_map(class_map) if class_map else ({}, set())
    wanted = [file for file in files if not class_map or file.label in (marked if unseen else renamed)]
    usable = through_map(wanted, renamed, shapes)
    sketches = [(drawing, file.label) for file in usable for drawing in read_queries(file.path, split)]
    if not sketches:
        raise InputError(
            f"no sketch in {folder} has a label of the gallery's (such as {files[0].label!r} and "
            f"{shapes[0].label!r}); name their folders alike, or give .cla files or a class map"
        )
    if len(usable) < len(files):
        log.info("%s sketch files are of other classes, and are left out", f"{len(files) - len(usable):,}")
    return sketches
