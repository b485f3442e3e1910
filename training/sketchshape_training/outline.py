"""One step of training the outline network: each drawing must pick its own view from the batch, and the reverse."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.api.options import Runtime
from sketchshape.models.heads.latent import LINES, SKETCH
from sketchshape.models.heads.whitening import WhiteningHeads
from sketchshape.models.network import Network
from sketchshape_training import losses
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.data.pairs import Pairs
from sketchshape_training.objective import Step, has_bfloat16
from sketchshape_training.recipes import Recipe

SAME_VIEW = 0.95  # two shapes whose views correlate better are no negatives for each other
CPU_BATCH = 16  # more pictures at once only spill the cache


class OutlineObjective(nn.Module):
    """InfoNCE on the view-specific vectors, in the place of `Objective`. Every drawing is made anew, and used once."""

    def __init__(self, network: Network, recipe: Recipe, corpus: Corpus, runtime: Runtime, device: str) -> None:
        super().__init__()
        assert recipe.outline and isinstance(network.heads, WhiteningHeads)
        self.network, self.recipe, self.settings, self.device = network, recipe, recipe.outline, device
        self.pairs = Pairs(corpus.shapes.meshes, recipe.model, recipe.outline)
        network.heads.grid.projection.requires_grad_(True)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        for name, weights in network.named_parameters():
            if name.startswith(recipe.outline.frozen):
                weights.requires_grad_(False)

    def forward(self, step: int, worker: int) -> Step:
        random = np.random.default_rng([self.recipe.seed, step, worker])
        drawings, views = (torch.as_tensor(side, device=self.device) / 255 for side in self.pairs.sample(random))
        ink = functional.normalize(functional.avg_pool2d(1 - views, 2).flatten(1), dim=1)
        drawn, seen = self._describe(drawings, SKETCH), self._describe(views, LINES)
        loss = losses.info_nce(drawn, seen, ink @ ink.T > SAME_VIEW, self.settings.temperature)
        return Step(loss, {"pairs": loss.detach()}, torch.stack([drawings, views], dim=1))

    def _describe(self, pictures: Tensor, modality: int) -> Tensor:
        backbone, heads, on_cpu = self.network.backbone, self.network.heads, self.device == "cpu"
        assert backbone and isinstance(heads, WhiteningHeads)
        with torch.autocast("cpu", torch.bfloat16, enabled=on_cpu and has_bfloat16()):
            descriptors = torch.cat([backbone(batch) for batch in pictures.split(CPU_BATCH if on_cpu else 1024)])
        return heads.encode(descriptors.float(), modality)[1].float()
