"""The thesis's three ways of telling two pictures' features apart, and SSIM."""

import torch
from torch import Tensor
from torch.nn import functional

from sketchshape.sketches.edges import blur

BINS, REACH = 21, 2.5  # centres from −REACH to REACH, which is where normalised tokens lie
WINDOW_SIGMA, WINDOW_REACH = 1.5, 5


def descriptor(vector: Tensor, target: Tensor) -> Tensor:
    return 1 - functional.cosine_similarity(vector, target, dim=-1).mean()


def tensor(activations: Tensor, target: Tensor) -> Tensor:
    """Of (places, channels): the same response at the same place."""
    return (activations - target).square().mean()


def histogram(activations: Tensor, target: Tensor) -> Tensor:
    """Of (places, channels): the same responses anywhere, which is all that a global pooling sees."""
    centres = torch.linspace(-REACH, REACH, BINS, device=target.device)
    width = 2 * (centres[1] - centres[0])
    counts = [(-((x[..., None] - centres) / width).square() / 2).exp().mean(dim=0) for x in (activations, target)]
    return (counts[0] - counts[1]).norm(dim=1).mean()


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """Wang et al.'s structural similarity of grey pictures (height, width) from 0 to 1, in 11 × 11 windows."""
    moments = blur(torch.stack([first, second, first * first, second * second, first * second]), WINDOW_SIGMA)
    a, b, aa, bb, ab = moments[:, WINDOW_REACH:-WINDOW_REACH, WINDOW_REACH:-WINDOW_REACH]
    brightness = (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
    return (brightness * (2 * (ab - a * b) + 0.03**2) / (aa - a * a + bb - b * b + 0.03**2)).mean()
