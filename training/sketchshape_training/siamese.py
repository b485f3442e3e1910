"""One step of Siamese training: tuples of a drawing, a hard positive and hard negatives, with no label or sketch."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sketchshape.api.options import Runtime
from sketchshape.models.network import Network
from sketchshape.rendering.angles import Floats
from sketchshape_training import losses
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.data.edge_views import EdgeViews
from sketchshape_training.mining import hard_negatives, hard_positive
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Recipe

POOL_BATCH = 16


@dataclass(frozen=True)
class Pool:
    """The views among which an epoch's negatives are found."""

    epoch: int
    meshes: NDArray[np.integer]
    cameras: Floats
    vectors: Tensor


class SiameseObjective(Objective[Recipe, Corpus]):
    """The thesis's contrastive loss for an edge backbone."""

    def __init__(self, network: Network, recipe: Recipe, corpus: Corpus, runtime: Runtime) -> None:
        super().__init__(network, recipe, corpus, runtime)
        assert recipe.siamese
        self.settings, self.queries = recipe.siamese, corpus.sketches.imitations
        self.views = EdgeViews(corpus.shapes.meshes, recipe.model, runtime, self.device)
        self.pool: Pool | None = None

    def forward(self, step: int, worker: int) -> Step:
        settings, sketches = self.settings, self.data.sketches
        random, pool = self.random(step, worker), self._pool(step, worker)
        chosen = random.choice(self.queries, settings.tuples)
        drawn = self.tensor(sketches.inputs[chosen])
        queries = self._describe(drawn)
        tuples = []
        for number, query in zip(chosen, _joined(queries).detach(), strict=True):
            own, as_photos = sketches.shape[number], random.random() < settings.photo_share
            mesh, camera = self.data.shapes.meshes[own], sketches.camera[number]
            positive = hard_positive(mesh, camera, settings.shared_surface, self.views.renderer, random)
            found = hard_negatives(query, pool.vectors, pool.meshes, own, settings.negatives)
            negatives = np.resize(found, settings.negatives)  # a pool of few meshes gives fewer, which are repeated
            views = [(own, positive), *zip(pool.meshes[negatives], pool.cameras[negatives], strict=True)]
            seen = [self.views.photo(*view, random) if as_photos else self.views.lines(*view) for view in views]
            tuples.append(torch.cat(seen))
        pictures = torch.stack(tuples)
        others = self._describe(pictures.flatten(0, 1))
        terms = {
            name: losses.contrastive(query.float(), other.float().unflatten(0, pictures.shape[:2]), settings.margin)
            for name, query, other in zip(("whole", "grid"), queries, others, strict=True)
        }
        shown = torch.cat([drawn[:, None], pictures], dim=1)
        return Step(terms["whole"] + terms["grid"], terms, shown)

    def _describe(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        with self.quickly():
            descriptors = self.network.backbone(pictures).float()
        return descriptors[:, 0], descriptors[:, 1:].flatten(1)

    def _pool(self, step: int, worker: int) -> Pool:
        """Described again each epoch, by the weights as they then are."""
        epoch = step // self.settings.epoch_steps
        if self.pool is None or self.pool.epoch != epoch:
            random, sketches = self.random(epoch, worker, 1), self.data.sketches
            meshes = np.resize(random.permutation(np.unique(sketches.shape[self.queries])), self.settings.pool)
            cameras = sketches.camera[random.choice(self.queries, len(meshes))]
            pictures = torch.cat([self.views.lines(*view) for view in zip(meshes, cameras, strict=True)])
            with torch.no_grad():
                vectors = torch.cat([_joined(self._describe(batch)) for batch in pictures.split(POOL_BATCH)])
            torch.clear_autocast_cache()  # it now holds weights that were cast without their gradients
            self.pool = Pool(epoch, meshes, cameras, vectors)
        return self.pool


def _joined(parts: tuple[Tensor, Tensor]) -> Tensor:
    return torch.cat(parts, dim=1).float() / 2**0.5
