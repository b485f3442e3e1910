"""Labelled meshes and sketches in folders.

A label is the class that a .cla file gives, or else the first folder below the root, or else the
file's own name without its suffix. So one layout serves classes, and sketches paired with meshes.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, get_args

from sketchshape.api.errors import InputError
from sketchshape.api.queries import Drawing
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.reading import SKETCH_SUFFIXES, read_sketches
from sketchshape.sync.sources import find_meshes
from sketchshape_training.data.classes import cla_number, read_cla

Split = Literal["train", "validation", "test"]
QUICK_DRAW_LINES: dict[Split, tuple[int, int]] = {
    "train": (0, 150),
    "validation": (150, 175),
    "test": (175, 200),
}


@dataclass(frozen=True)
class Labelled:
    path: Path
    label: str


def find_shapes(root: Path, cla: Path | None = None, photos: bool = False) -> list[Labelled]:
    return _label(find_meshes([_folder(root)], photos), root, cla)


def find_sketches(root: Path, cla: Path | None = None, split: Split | None = None) -> list[Labelled]:
    """With a split, files below a folder named after another split are left out."""
    others = set(get_args(Split)) - {split} if split else set()
    paths = [
        path
        for path in sorted(_folder(root).rglob("*"))
        if path.suffix.lower() in SKETCH_SUFFIXES
        and not any(part.startswith(".") or part in others for part in path.relative_to(root).parts)
    ]
    if not paths:
        raise InputError(f"{root} holds no sketches" + (f" of the {split} split" if split else ""))
    return _label(paths, root, cla)


def read_drawings(path: Path, split: Split | None) -> Iterator[Picture]:
    return (drawing.picture for drawing in read_queries(path, split))


def read_queries(path: Path, split: Split | None) -> Iterator[Drawing]:
    """A file's sketches. Of a Quick, Draw! file with many, only the split's lines."""
    lines = QUICK_DRAW_LINES[split] if split and _has_many_lines(path) else (0, None)
    for _, drawing in islice(read_sketches(path), *lines):
        if isinstance(drawing, InputError):
            raise drawing
        yield drawing


def _has_many_lines(path: Path) -> bool:
    return path.suffix.lower() == ".ndjson" and len(list(islice(read_sketches(path), 2))) == 2


def _folder(root: Path) -> Path:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; check the path")
    return root


def _label(paths: list[Path], root: Path, cla: Path | None) -> list[Labelled]:
    if cla is None:
        return [Labelled(path, _place_label(path.relative_to(root))) for path in paths]
    classes = read_cla(cla)
    numbers = {path: cla_number(path) for path in paths}
    if found := [Labelled(path, classes[n]) for path, n in numbers.items() if n is not None and n in classes]:
        return found
    raise InputError(f"{cla} lists no file in {root}; its numbers must be the files' names, as in m17.off")


def _place_label(below: Path) -> str:
    folders = [part for part in below.parent.parts if part not in get_args(Split)]
    # Quick, Draw! downloads are called full_simplified_chair.ndjson.
    return folders[0] if folders else re.sub("^full_(simplified|raw)_", "", below.stem)


def through_map(sketches: list[Labelled], classes: Mapping[str, str], shapes: Sequence[Labelled]) -> list[Labelled]:
    """The sketches under the labels that a class map gives them, if some shape has that label."""
    known = {shape.label for shape in shapes}
    renamed = (Labelled(sketch.path, classes.get(sketch.label, sketch.label)) for sketch in sketches)
    return [sketch for sketch in renamed if sketch.label in known]
