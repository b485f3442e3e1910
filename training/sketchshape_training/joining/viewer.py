"""Training a look viewer on imitation drawings, whose cameras are known."""

import numpy as np
import torch

from sketchshape.models.anchors import find_anchors, turns_between
from sketchshape.models.viewer import LookViewer
from sketchshape.models.views import Poses
from sketchshape.rendering.angles import Floats
from sketchshape_training.evaluation.turning import ORIENTATIONS

EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 30, 256, 3e-3, 0.2
TOLERANCE = np.radians(6)  # beyond which an error counts less and less


def fit_viewer(
    viewer: LookViewer, cameras: int, poses: Poses, descriptors: Floats, likeness: Floats, true: Floats
) -> None:
    """From each drawing's descriptor (N, d), its likeness to its own shape (N, poses), and its camera (N, 3, 3).

    Many shapes look the same after a quarter or a half turn, so an anchor aims at whichever such camera is nearest.
    """
    anchors, profiles = find_anchors(likeness, poses, cameras)
    alike = true[:, None] @ np.array(ORIENTATIONS)
    nearest = np.einsum("naij,noij->nao", anchors, alike).argmax(axis=2)
    turns, _ = turns_between(anchors, alike[np.arange(len(true))[:, None], nearest])
    sketch = torch.tensor(descriptors, dtype=torch.float32).repeat_interleave(cameras, dim=0)
    profile, wanted = (torch.tensor(part, dtype=torch.float32).flatten(0, 1) for part in (profiles, turns))

    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(wanted)).split(BATCH)]
    optimiser = torch.optim.AdamW(viewer.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches))
    viewer.train()
    for batch in batches:
        optimiser.zero_grad()
        ((viewer(sketch[batch], profile[batch]) - wanted[batch]) / TOLERANCE).square().log1p().mean().backward()
        optimiser.step()
        schedule.step()
    viewer.eval()
