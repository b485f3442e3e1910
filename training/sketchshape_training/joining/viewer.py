"""Training a look viewer on imitation drawings, whose cameras are known."""

import numpy as np

from sketchshape.models.anchors import find_anchors, turns_between
from sketchshape.models.views import Poses
from sketchshape.rendering.angles import Floats
from sketchshape_training.evaluation.turning import ORIENTATIONS
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Schedule

BATCH = 256
SCHEDULE = Schedule(learning_rate=3e-3, weight_decay=0.2, annealed=True)
TOLERANCE = np.radians(6)  # beyond which an error counts less and less


class ViewerObjective(Objective[Schedule, list[Floats]]):
    """Its data are rows of a drawing's descriptor, an anchor's profile, and the turn to the true camera."""

    def forward(self, step: int, worker: int) -> Step:
        batch = self.random(step, worker).integers(len(self.data[0]), size=BATCH)
        sketch, profile, wanted = (self.tensor(column[batch]) for column in self.data)
        return Step(((self.network(sketch, profile) - wanted) / TOLERANCE).square().log1p().mean(), {})


def viewer_data(cameras: int, poses: Poses, descriptors: Floats, likeness: Floats, true: Floats) -> list[Floats]:
    """From each drawing's descriptor (N, d), its likeness to its own shape (N, poses), and its camera (N, 3, 3).

    Many shapes look the same after a quarter or a half turn, so an anchor aims at whichever such camera is nearest.
    """
    anchors, profiles = find_anchors(likeness, poses, cameras)
    alike = true[:, None] @ np.array(ORIENTATIONS)
    nearest = np.einsum("naij,noij->nao", anchors, alike).argmax(axis=2)
    turns, _ = turns_between(anchors, alike[np.arange(len(true))[:, None], nearest])
    return [descriptors.repeat(cameras, axis=0), np.concatenate(profiles), np.concatenate(turns)]
