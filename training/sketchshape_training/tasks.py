"""Task sampling (section III-B): N_c classes of N_m sketch-shape pairs, split into support and query."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.system.vectors import unit
from sketchshape_training.data.corpus import NONE, Corpus

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Task:
    """Numbers into a corpus, one of each for every query pair."""

    sketch: Numbers
    shape: Numbers
    support: Numbers  # the sketch from which the viewer's weights are written
    group: Numbers  # pairs of one class share it


class TaskSampler:
    """A class is a label that has both sketches and shapes, or else one shape with its own drawings."""

    def __init__(self, corpus: Corpus) -> None:
        sketches, shapes = corpus.sketches, corpus.shapes
        drawn = np.unique(sketches.shape[sketches.label == NONE])
        labels = np.setdiff1d(np.intersect1d(sketches.label, shapes.label), [NONE])
        self.groups = [(np.flatnonzero(sketches.shape == n), np.array([n])) for n in drawn]
        self.groups += [(np.flatnonzero(sketches.label == n), np.flatnonzero(shapes.label == n)) for n in labels]
        self.looks = None
        if shapes.descriptors.ndim == 4 and self.groups:
            embeddings = shapes.descriptors[:, :, 0].mean(axis=1, dtype=np.float32)
            looks = np.array([embeddings[members].mean(axis=0) for _, members in self.groups])
            self.looks = unit(looks - looks.mean(axis=0))

    def _classes(self, random: np.random.Generator, count: int, alike: int) -> Numbers:
        """Random classes, each with the `alike` − 1 that look most like it, which make hard negatives."""
        order = random.permutation(len(self.groups))
        if alike > 1 and self.looks is not None:
            similar = np.argsort(-self.looks[order[:count]] @ self.looks.T, axis=1)[:, :alike]
            order = np.array(list(dict.fromkeys([*similar.ravel(), *order])))
        return order[:count]

    def sample(self, random: np.random.Generator, classes: int, pairs: int, support: int, alike: int) -> Task:
        rows = []
        for group in self._classes(random, classes, alike):
            sketches, shapes = (np.resize(random.permutation(pool), pairs) for pool in self.groups[group])
            for pair in range(support, pairs):
                rows.append((sketches[pair], shapes[pair], sketches[pair % support if support else pair], group))
        return Task(*np.array(rows).T)
