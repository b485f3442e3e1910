"""A last whitening, of what any heads give."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from sketchshape.models.heads.aligned import AlignedHeads
from sketchshape.models.heads.latent import LINES, SKETCH
from sketchshape.models.heads.perceptron import PerceptronHeads
from sketchshape.models.heads.whitening import Whitening, WhiteningHeads

Heads = WhiteningHeads | AlignedHeads | PerceptronHeads


class Rewhitening(nn.Module):
    def __init__(self, semantic_size: int, view_size: int, length: int) -> None:
        super().__init__()
        self.semantic = Whitening((semantic_size,), min(semantic_size, length))
        self.view = Whitening((view_size,), min(view_size, length))

    def forward(self, semantic: Tensor, view_specific: Tensor, modality: Tensor | int) -> tuple[Tensor, Tensor]:
        semantic, view_specific = self.semantic(semantic, modality), self.view(view_specific, modality)
        return normalize(semantic, dim=-1), normalize(view_specific, dim=-1)


class RewhitenedHeads(nn.Module):
    """What a search runs of the heads, with the whitening after it."""

    def __init__(self, heads: Heads, whitening: Rewhitening) -> None:
        super().__init__()
        self.heads, self.whitening = heads, whitening

    def sketch(self, descriptors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        semantic, view_specific, descriptor = self.heads.sketch(descriptors)
        semantic, view_specific = self.whitening(semantic, view_specific, SKETCH)
        return semantic, view_specific, descriptor

    def text(self, centred: Tensor) -> Tensor:
        assert not isinstance(self.heads, PerceptronHeads)
        return normalize(self.whitening.semantic(self.heads.text(centred), SKETCH), dim=-1)

    def shape(self, descriptors: Tensor, is_shaded: Tensor) -> tuple[Tensor, Tensor]:
        is_photo = is_shaded.amin(dim=0, keepdim=True).long()  # a mesh always has line views
        return self.whitening(*self.heads.shape(descriptors, is_shaded), LINES + is_photo)
