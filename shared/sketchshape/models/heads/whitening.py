"""PCA and learned whitening, and the heads that need nothing else."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.models.heads.config import WhiteningConfig
from sketchshape.models.heads.latent import LINES, SKETCH


class Whitening(nn.Module):
    """Centres each modality on its own mean, then projects all onto the same whitened axes."""

    means: Tensor

    def __init__(self, shape: tuple[int, ...], size: int) -> None:
        """`shape` is that of one input; its last axis is projected to `size`."""
        super().__init__()
        self.register_buffer("means", torch.zeros(3, *shape))
        self.projection = nn.Parameter(torch.eye(shape[-1], size), requires_grad=False)

    def centre(self, inputs: Tensor, modality: Tensor | int) -> Tensor:
        return inputs - self.means[modality]

    def forward(self, inputs: Tensor, modality: Tensor | int) -> Tensor:
        return inputs @ self.projection - self.means[modality] @ self.projection  # spares a copy of the inputs

    def fit_axes(self, centred: Tensor, power: float, shrinkage: float = 0) -> None:
        """From centred samples (N, width). A power of 0.5 gives unit variances, and 0 only rotates.

        `shrinkage` first moves the covariance that far towards a sphere, which few samples call for.
        """
        variances, axes = torch.linalg.eigh((centred.T @ centred).double() / len(centred))
        variances, size = (1 - shrinkage) * variances + shrinkage * variances.mean(), self.projection.shape[1]
        variances, axes = variances.flip(0)[:size], axes.flip(1)[:, :size]
        # With fewer samples than axes, the last variances are noise, which must not be amplified.
        self.projection.data.copy_(axes * (variances / variances[0].clamp(min=1e-30)).clamp(min=1e-4) ** -power)

    def learn_axes(self, matching: Tensor, others: Tensor, shrinkage: float) -> None:
        """L_w, from the differences (N, width) within matching pairs, and within other pairs.

        The first are whitened, and the axes kept are those along which the second then vary most. Few pairs
        leave many directions unseen, so `shrinkage` moves their covariance that far towards a sphere.
        """
        within, between = ((pairs.T @ pairs).double() / len(pairs) for pairs in (matching, others))
        variances, axes = torch.linalg.eigh(within / within.diagonal().mean().clamp(min=1e-12))
        sphering = axes * ((1 - shrinkage) * variances + shrinkage).clamp(min=1e-4) ** -0.5
        rotation = torch.linalg.eigh(sphering.T @ between @ sphering).eigenvectors.flip(1)
        self.projection.data.copy_(sphering @ rotation[:, : self.projection.shape[1]])


def pool_views(views: Tensor, is_shaded: Tensor, shaded_weight: float) -> Tensor:
    """The weighted mean (shapes, D) of (shapes, views, D)."""
    weights = 1 + is_shaded * (shaded_weight - 1)
    return (views * weights[:, None]).sum(dim=1) / weights.sum()


class WhiteningHeads(nn.Module):
    """Descriptors are (..., rows, width): one for the whole picture, then a grid."""

    def __init__(self, config: WhiteningConfig, rows: int, width: int) -> None:
        super().__init__()
        self.config, self.descriptor_size = config, config.view_size
        self.embedding = Whitening((width,), config.semantic_size)
        self.grid = Whitening((rows - 1, width), config.cell_size)

    def encode(self, descriptors: Tensor, modality: Tensor | int) -> tuple[Tensor, Tensor]:
        semantic = self.embedding(functional.normalize(descriptors[..., 0, :], dim=-1), modality)
        return semantic, functional.normalize(self.grid(descriptors[..., 1:, :], modality).flatten(-2), dim=-1)

    def sketch(self, descriptors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        semantic, view_specific = self.encode(descriptors, SKETCH)
        return functional.normalize(semantic, dim=-1), view_specific, view_specific

    def text(self, centred: Tensor) -> Tensor:
        return functional.normalize(centred @ self.embedding.projection, dim=-1)

    def shape(self, descriptors: Tensor, is_shaded: Tensor) -> tuple[Tensor, Tensor]:
        semantic, view_specific = self.encode(descriptors, LINES + is_shaded.long())
        pooled = pool_views(semantic, is_shaded, self.config.shaded_weight)
        return functional.normalize(pooled, dim=-1), view_specific
