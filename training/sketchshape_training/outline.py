"""One step of training the outline network: each drawing must pick its own view from the batch, and the reverse."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sketchshape.api.options import Runtime
from sketchshape.models.heads.latent import LINES, SKETCH
from sketchshape.models.heads.whitening import WhiteningHeads
from sketchshape.models.network import Network
from sketchshape.search.patches import DISTANCE_COST, inked, squared_distances
from sketchshape_training import losses
from sketchshape_training.data.batches import Batches
from sketchshape_training.data.pairs import Pairs, Subjects
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Recipe
from sketchshape_training.trainer import Trainer

SAME_VIEW = 0.95  # two shapes whose views correlate better are no negatives for each other
CPU_BATCH = 16  # more pictures at once only spill the cache
RIVALS = 7  # the views most like a drawing, with which its own is compared patch by patch
LOOSELY = 0.15  # of the cost of distance, for a drawing that is unfinished, and so framed otherwise


class OutlineObjective(Objective[Recipe, Subjects]):
    """InfoNCE on the view-specific vectors, and on the patches."""

    def __init__(self, network: Network, recipe: Recipe, subjects: Subjects, runtime: Runtime) -> None:
        super().__init__(network, recipe, subjects, runtime)
        assert recipe.outline and isinstance(network.heads, WhiteningHeads)
        self.settings = recipe.outline
        self.batches = Batches(Pairs(subjects, recipe.model, recipe.outline).sample, recipe, self.device)
        network.heads.grid.projection.requires_grad_(True)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        for name, weights in network.named_parameters():
            if name.startswith(recipe.outline.frozen):
                weights.requires_grad_(False)

    def forward(self, step: int, worker: int) -> Step:
        drawings, views, shapes, is_whole = self.batches.at(step, worker)
        drawings, views = (_varied(side / 255, step) for side in (drawings, views))
        ink = functional.normalize(functional.avg_pool2d(1 - views, 2).flatten(1), dim=1)
        (drawn, drawn_patches), (seen, seen_patches) = self._describe(drawings, SKETCH), self._describe(views, LINES)
        with torch.autocast(torch.device(self.device).type, enabled=False):
            same, alike = (ink @ ink.T > SAME_VIEW) | (shapes[:, None] == shapes), (drawn @ seen.T).detach()
            terms = {"pairs": losses.info_nce(drawn, seen, same, self.settings.temperature)}
            if drawn_patches is not None and seen_patches is not None:
                rivals = alike.masked_fill(same, -2).topk(min(RIVALS, len(same) - 1)).indices
                among = torch.cat([torch.arange(len(same), device=self.device)[:, None], rivals], dim=1)
                scores = _patch_scores(drawings, views, drawn_patches, seen_patches, among, is_whole)
                scores[:, 1:] -= 2 * same.gather(1, rivals)
                terms["patches"] = -(scores / self.settings.patch_temperature).log_softmax(dim=1)[:, 0].mean()
        shown = torch.stack([drawings, views], dim=1)
        return Step(torch.stack([*terms.values()]).sum(), terms, shown)

    def _describe(self, pictures: Tensor, modality: int) -> tuple[Tensor, Tensor | None]:
        """Vectors, and any patches."""
        backbone: Any = self.network.backbone
        heads, on_cpu = self.network.heads, self.device == "cpu"
        assert isinstance(heads, WhiteningHeads)
        describe = backbone.with_patches if self.recipe.model.has_patches else lambda batch: (backbone(batch),)
        with self.quickly():
            parts = list(map(describe, pictures.split(CPU_BATCH if on_cpu else 1024)))
        descriptors, *patches = (torch.cat(each).float() for each in zip(*parts, strict=True))
        return heads.encode(descriptors, modality)[1].float(), next(iter(patches), None)


def train_outline(trainer: Trainer, network: Network, recipe: Recipe, subjects: Subjects) -> None:
    """In place, and then some way back towards its first weights."""
    assert recipe.outline
    first = copy.deepcopy(network.state_dict())
    if recipe.steps:
        trainer.fit(OutlineObjective, network, recipe, subjects)
    for name, weights in network.state_dict().items():
        weights.lerp_(first[name], recipe.outline.kept)


def _varied(pictures: Tensor, step: int) -> Tensor:
    """Mirrored at every other step, and now and then on their side."""
    return (pictures.flip(2) if step % 2 else pictures).rot90(int(step % 7 == 6), (1, 2))


def _patch_scores(
    drawings: Tensor, views: Tensor, drawn: Tensor, seen: Tensor, among: Tensor, is_whole: Tensor
) -> Tensor:
    """(drawings, K), for each drawing and some views. It is `search.patches` in one frame, with gradients."""
    side = drawn.shape[1]
    costs = (
        DISTANCE_COST
        * drawn.new_tensor(squared_distances(side))
        * torch.where(is_whole, 1, LOOSELY)[:, None, None, None]
    )
    alike = torch.einsum("nkqe,npe->nkqp", seen.flatten(1, 2)[among], drawn.flatten(1, 2)) - costs
    there = (alike.max(dim=2).values * inked(1 - drawings, side)[:, None]).sum(dim=2)
    back = (alike.max(dim=3).values * inked(1 - views, side)[among]).sum(dim=2)
    return torch.where(is_whole[:, None], (there + back) / 2, there)
