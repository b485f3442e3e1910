"""Copies of a Y-up gallery that lie other ways, to measure what finding the up axis is worth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from sketchshape.api.records import hashed
from sketchshape.geometry.files import as_ply, read_mesh_file
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.mesh import UPRIGHT, turn
from sketchshape.system.atomic import write_atomically
from sketchshape.upright.cues import turns_onto_y
from sketchshape_training.data.folders import Labelled
from sketchshape_training.data.jitter import seed_of

Turn = Literal["z", "random"]
ORIENTATIONS = [rotation.T for axis in UPRIGHT for rotation in turns_onto_y(axis)]  # all 24


def turned(shapes: Sequence[Labelled], how: Turn, cache: Path) -> list[Labelled]:
    """As PLY files, which say nothing of their axes. A random turn depends on the mesh's content alone."""
    copies = []
    for shape in shapes:
        file = read_mesh_file(shape.path)
        path = cache / "turned" / how / f"{hashed(str(shape.path.resolve()) + file.digest)}.ply"
        if not path.exists():
            rotation = np.transpose(UPRIGHT["z"]) if how == "z" else ORIENTATIONS[seed_of(file.digest) % 24]
            write_atomically(path, as_ply(turn(load_mesh(file).mesh, rotation)).data)
        copies.append(Labelled(path, shape.label))
    return copies
