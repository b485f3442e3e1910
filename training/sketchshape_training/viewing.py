"""A coarse search for each shape's most telling views, as the target of a viewer that chooses."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape_training.tasks import Numbers

TEMPERATURE = 0.1


def telling_views(views: Tensor, sketches: Tensor, groups: list[tuple[Numbers, Numbers]], count: int) -> Tensor:
    """(shapes, count): the views that are most like their own class's sketches, and least like any other class's.

    `views` (shapes, K, D) and `sketches` (N, D) are semantic vectors. A group is the numbers of sketches and shapes.
    """
    centres = torch.stack([normalize(sketches[drawn]).mean(dim=0) for drawn, _ in groups])
    odds = (normalize(views, dim=2) @ normalize(centres).T / TEMPERATURE).float()
    is_own = torch.tensor(np.array([np.isin(range(len(views)), own) for _, own in groups]).T, device=views.device)
    lead = (odds * is_own[:, None]).sum(dim=2) - odds.masked_fill(is_own[:, None], -torch.inf).logsumexp(dim=2)
    return lead.topk(count, dim=1).indices
