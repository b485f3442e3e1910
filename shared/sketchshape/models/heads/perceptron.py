"""The paper's heads (section IV-B): one MLP for sketches and views alike."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from sketchshape.models.heads.config import PerceptronConfig
from sketchshape.models.heads.latent import LINES, SKETCH, Latent


class PerceptronHeads(nn.Module):
    """Descriptors are (..., rows, width), of which the first row is read."""

    def __init__(self, config: PerceptronConfig, width: int) -> None:
        super().__init__()
        self.descriptor_size = width
        self.encoder = nn.Sequential(
            nn.Linear(width, config.hidden_size),
            nn.ReLU(),
            nn.Linear(config.hidden_size, 3 * config.view_size),
        )

    def latent(self, descriptors: Tensor, modality: Tensor | int) -> Latent:
        return Latent(*self.encoder(descriptors[..., 0, :]).chunk(3, dim=-1))

    def viewer_descriptor(self, descriptors: Tensor, latent: Latent) -> Tensor:
        return descriptors[..., 0, :]

    def sketch(self, descriptors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        latent = self.latent(descriptors, SKETCH)
        descriptor = self.viewer_descriptor(descriptors, latent)
        return normalize(latent.semantic, dim=-1), normalize(latent.mean, dim=-1), descriptor

    def shape(self, descriptors: Tensor, is_shaded: Tensor) -> tuple[Tensor, Tensor]:
        latent = self.latent(descriptors, LINES + is_shaded.long())
        return normalize(latent.semantic.mean(dim=1), dim=-1), normalize(latent.mean, dim=-1)
