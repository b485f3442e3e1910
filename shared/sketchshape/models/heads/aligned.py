"""The default heads, which meet sketches and renders at SigLIP's embeddings of object names.

Renders land near their names untrained. Sketches are taken there twice: by a linear adapter, which
carries over to things that no training sketch showed, and by an MLP, the expert, which is far better
on the things that some did. Each gives a distribution over words. The expert's share of their mixture
grows with the probability of its own best word.

The indexed vector joins the semantic latent to the square root of a distribution over words, so that
an inner product of two is a cosine plus a Bhattacharyya coefficient.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from sketchshape.models.heads.config import AlignedConfig
from sketchshape.models.heads.latent import LINES, SHADED, SKETCH, Latent
from sketchshape.models.heads.whitening import Whitening, pool_views

EXPERT_GAIN = 10  # brings the elements of a unit vector near the scale that initial weights expect
NEVER = -1e4  # a logit
RECOGNITION_SHARPNESS = 100


class AlignedHeads(nn.Module):
    """Descriptors are (..., rows, width): SigLIP's embedding, then its grid."""

    words: Tensor
    drawn: Tensor

    def __init__(self, config: AlignedConfig, rows: int, width: int) -> None:
        super().__init__()
        self.config, self.descriptor_size = config, 2 * config.view_size
        self.embedding = Whitening((width,), config.view_size)
        self.grid = Whitening((rows - 1, width), config.cell_size)
        self.sketch_adapter = nn.Parameter(torch.zeros(width, width))
        self.shape_adapter = nn.Parameter(torch.zeros(width, width))
        self.log_variance = nn.Linear(config.cell_size, config.cell_size)
        self.expert = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(2 * width, config.hidden_size),
            nn.GELU(),
            nn.Dropout(0.3),
            nn.Linear(config.hidden_size, width),
        )
        self.register_buffer("words", torch.zeros(len(config.words), width))  # centred, of unit length
        self.register_buffer("drawn", torch.zeros(len(config.words)))  # 1 for a word with training sketches

    def centred(self, descriptors: Tensor, modality: Tensor | int) -> Tensor:
        return self.embedding.centre(normalize(descriptors[..., 0, :], dim=-1), modality)

    def aligned_sketch(self, descriptors: Tensor) -> Tensor:
        centred = self.centred(descriptors, SKETCH)
        return normalize(centred + centred @ self.sketch_adapter, dim=-1)

    def aligned_shape(self, descriptors: Tensor, is_shaded: Tensor) -> Tensor:
        pooled = pool_views(self.centred(descriptors, LINES + is_shaded.long()), is_shaded, self.config.shaded_weight)
        return normalize(pooled + pooled @ self.shape_adapter, dim=-1)

    def expert_cosines(self, descriptors: Tensor) -> Tensor:
        embedding = normalize(self.centred(descriptors, SKETCH), dim=-1)
        layout = normalize(descriptors[:, 1:].mean(dim=1) - self.grid.means[SKETCH].mean(dim=0), dim=-1)
        step = self.expert(EXPERT_GAIN * torch.cat([embedding, layout], dim=-1))
        return normalize(embedding + step, dim=-1) @ self.words.T

    def latent(self, descriptors: Tensor, modality: Tensor | int) -> Latent:
        is_sketch = isinstance(modality, int) and modality == SKETCH
        centred = self.centred(descriptors, modality)
        adapted = centred + centred @ (self.sketch_adapter if is_sketch else self.shape_adapter)
        cells = self.grid(descriptors[..., 1:, :], modality)
        return Latent(adapted @ self.embedding.projection, cells.flatten(-2), self.log_variance(cells).flatten(-2))

    def viewer_descriptor(self, descriptors: Tensor, latent: Latent) -> Tensor:
        parts = normalize(torch.stack([latent.semantic, latent.mean], dim=-2), dim=-1)
        return parts.flatten(-2) * self.config.view_size**0.5

    def sketch(self, descriptors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        config = self.config
        aligned, latent = self.aligned_sketch(descriptors), self.latent(descriptors, SKETCH)
        novel = 1 - self.drawn
        general = (config.sketch_sharpness * aligned @ self.words.T + config.novelty_bonus * novel).softmax(-1)
        expert = (config.expert_sharpness * self.expert_cosines(descriptors) + NEVER * novel).softmax(-1)
        trust = config.expert_trust * self.drawn.amax(0) * expert.amax(-1, keepdim=True) ** config.expert_caution
        semantic = self._join(aligned, trust * expert + (1 - trust) * general)
        return semantic, normalize(latent.mean, dim=-1), self.viewer_descriptor(descriptors, latent)

    def text(self, centred: Tensor) -> Tensor:
        aligned = normalize(centred, dim=-1)
        return self._join(aligned, (self.config.text_sharpness * aligned @ self.words.T).softmax(-1))

    def shape(self, descriptors: Tensor, is_shaded: Tensor) -> tuple[Tensor, Tensor]:
        aligned = self.aligned_shape(descriptors, is_shaded)
        concepts = (self.config.shape_sharpness * aligned @ self.words.T).softmax(-1)
        return self._join(aligned, concepts), normalize(self.latent(descriptors, LINES + is_shaded.long()).mean, dim=-1)

    def recognise(self, descriptors: Tensor) -> Tensor:
        """A soft maximum of each shaded view's similarity to the words."""
        logits = RECOGNITION_SHARPNESS * self.centred(descriptors, SHADED) @ self.words.T
        return logits.logsumexp(dim=-1) / RECOGNITION_SHARPNESS

    def _join(self, aligned: Tensor, concepts: Tensor) -> Tensor:
        share = self.config.concept_share
        latent = normalize(aligned @ self.embedding.projection[:, : self.config.semantic_axes], dim=-1)
        return torch.cat([(1 - share) ** 0.5 * latent, (share * concepts).sqrt()], dim=-1)
