"""Everything that a run learns from, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh

NONE = -1  # in place of a label's or a shape's number


@dataclass(frozen=True)
class Sketches:
    inputs: NDArray[np.float16 | np.uint8]  # (N, ...): a frozen backbone's descriptors, or else pictures
    targets: NDArray[np.uint8]  # (N, side, side), for the decoder to reconstruct
    label: NDArray[np.int64]
    shape: NDArray[np.int64]  # the one that it depicts, if that is known
    camera: NDArray[np.float32]  # (N, 2); NaN unless it was made from a render

    @property
    def imitations(self) -> NDArray[np.intp]:
        """The numbers of those that were made from renders."""
        return np.flatnonzero(~np.isnan(self.camera[:, 0]))


@dataclass(frozen=True)
class Shapes:
    meshes: list[Mesh]
    label: NDArray[np.int64]
    points: NDArray[np.float32]  # (S, points, 3)
    descriptors: NDArray[np.float16]  # (S, views, rows, width), line views first; none without a frozen backbone
    targets: NDArray[np.uint8]  # (S, line views, side, side)


@dataclass(frozen=True)
class Corpus:
    labels: list[str]
    sketches: Sketches
    shapes: Shapes
