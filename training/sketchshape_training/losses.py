"""The paper's losses, by equation, and those that the default preset adds."""

import torch
from torch import Tensor
from torch.nn import functional

from sketchshape.rendering.cameras import Cameras

LEAST_APART = 15  # degrees between two cameras of one shape
INSTANCE_SHARPNESS = 20
CAMERA_TOLERANCE = 10  # degrees; far beyond it an anchor is simply wrong, and should not pull


def reconstruction(decoded: Tensor, pictures: Tensor) -> Tensor:
    """Equation 8, for (N, side, side)."""
    return (decoded - pictures).flatten(1).norm(dim=1).mean()


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Equation 9: from N(μ, σ²) to N(0, I)."""
    return 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=-1).mean()


def triplet(sketches: Tensor, shapes: Tensor, group: Tensor, margin: float) -> Tensor:
    """One term of equation 10 for pairs (N, D), on the unit sphere, over every negative in the batch."""
    distances = 2 - 2 * functional.normalize(sketches, dim=1) @ functional.normalize(shapes, dim=1).T
    return (margin + distances.diagonal()[:, None] - distances)[group[:, None] != group].relu().mean()


def view_mining(sketches: Tensor, views: Tensor) -> Tensor:
    """Equation 7 for projected sketches (N, D) and their views (N, V, D), and a guard.

    Two constant projections would make the equation 0, so each is also asked to vary over the batch.
    """
    distance = (views - sketches[:, None]).square().sum(dim=(1, 2)).mean()
    spreads = torch.stack([sketches.var(dim=0), views.var(dim=0).mean(dim=0)]).add(1e-6).sqrt()
    return distance + views.shape[1] * (1 - spreads).relu().square().sum()


def camera_crowding(angles: Tensor) -> Tensor:
    """Equation 7 is also least with all cameras (N, V, 2) in one spot. This is 1 there, and 0 once apart."""
    count = angles.shape[1]
    directions = Cameras(*angles.unbind(dim=2)).axes()[:, :, 2]
    chords = (directions[:, :, None] - directions[:, None]).square().sum(dim=3).add(1e-12).sqrt()
    closeness = (1 - torch.rad2deg(chords) / LEAST_APART).relu().triu(diagonal=1)
    return closeness.sum(dim=(1, 2)).mean() / max(1, count * (count - 1) // 2)


def pixel(sketches: Tensor, views: Tensor) -> Tensor:
    """The ablation's squared distance between sketches (N, side, side) and line views (N, V, side, side)."""
    return (views - sketches[:, None]).square().mean()


def instance(sketches: Tensor, views: Tensor, own: Tensor) -> Tensor:
    """Each sketch (N, D) should match shape `own` best, where a shape counts by its best view (S, V, D)."""
    likeness = torch.einsum("nd,svd->nsv", functional.normalize(sketches, dim=1), functional.normalize(views, dim=2))
    return functional.cross_entropy((INSTANCE_SHARPNESS * likeness).logsumexp(dim=2), own)


def camera_error(predicted: Tensor, true: Tensor, anchored: bool) -> Tensor:
    """Of cameras (N, V, 2) against the true ones (N, 2).

    Many shapes look the same after a quarter or half turn, so an anchored camera aims at whichever of
    those azimuths is nearest. Of free cameras, only the nearest is judged.
    """
    period = 90 if anchored else 360
    turn, tilt = (predicted - true[:, None]).unbind(dim=2)
    turn = (turn + period / 2) % period - period / 2
    errors = sum((angle / CAMERA_TOLERANCE).square().log1p() for angle in (turn, tilt))
    assert isinstance(errors, Tensor)
    return errors.mean() if anchored else errors.amin(dim=1).mean()


def contrastive(queries: Tensor, others: Tensor, margin: float) -> Tensor:
    """The thesis's loss for unit queries (N, D), each with a positive and then negatives (N, 1 + K, D)."""
    distances = (others - queries[:, None]).square().sum(dim=2).add(1e-12).sqrt()
    return (distances[:, 0].square() + (margin - distances[:, 1:]).relu().square().sum(dim=1)).mean() / 2


def info_nce(first: Tensor, second: Tensor, same: Tensor, temperature: float) -> Tensor:
    """Both ways, between unit vectors (N, D) that match row by row. Pairs marked in `same` (N, N) are no negatives."""
    own = torch.arange(len(first), device=first.device)
    logits = (first @ second.T / temperature).masked_fill(same & (own[:, None] != own), -torch.inf)
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2
