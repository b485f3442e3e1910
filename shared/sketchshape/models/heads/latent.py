"""What the cross-modal VAE's encoder makes of a sketch or a view."""

from typing import NamedTuple

from torch import Tensor

SKETCH, LINES, SHADED = range(3)  # the modalities


class Latent(NamedTuple):
    """Each (..., D). Search uses the mean of the view-specific part; only training samples it."""

    semantic: Tensor  # z_sem
    mean: Tensor  # μ of z_vs
    log_variance: Tensor
