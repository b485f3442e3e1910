"""What an edge backbone's model gets after its last step: what its backbone fits itself, and the heads' whitening."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.interface import EdgeBackbone
from sketchshape.models.heads.latent import LINES, SHADED
from sketchshape.models.heads.whitening import Whitening, WhiteningHeads
from sketchshape.models.network import Network
from sketchshape.models.runtime.devices import resolve_device
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.data.edge_views import EdgeViews
from sketchshape_training.recipes import Recipe

SAMPLES, BATCH = 1500, 16
SHRINKAGE = 0.3
DRAWINGS_FOR_THE_BACKBONE = 1000


@torch.no_grad()
def fit_to_edge_backbone(network: Network, corpus: Corpus, recipe: Recipe, runtime: Runtime, grid: bool) -> None:
    """From drawings of meshes, each with a line view and an imitation photo from the drawing's camera.

    Without `grid`, the view-specific projection stays as it was trained.
    """
    backbone, heads, sketches = network.backbone, network.heads, corpus.sketches
    assert backbone and isinstance(heads, WhiteningHeads) and isinstance(recipe.model.backbone, EdgeBackbone)
    random, device = np.random.default_rng(recipe.seed), resolve_device(runtime.device)
    chosen = random.permutation(sketches.imitations)[:SAMPLES]
    views = EdgeViews(corpus.shapes.meshes, recipe.model, runtime, device)
    places = list(zip(sketches.shape[chosen], sketches.camera[chosen], strict=True))
    pictures = [  # in the order of the modalities
        torch.as_tensor(sketches.inputs[chosen]) / 255,
        torch.cat([views.lines(*place).cpu() for place in places]),
        torch.cat([views.photo(*place, random).cpu() for place in places]),
    ]
    drawn = torch.cat(pictures[:2])
    recipe.model.backbone.fit(backbone, drawn[random.permutation(len(drawn))[:DRAWINGS_FOR_THE_BACKBONE]], recipe.seed)
    backbone.eval().to(device)

    def describe(modality: Tensor) -> Tensor:
        return torch.cat([backbone(batch.to(device)).cpu() for batch in modality.split(BATCH)])

    described = torch.stack(list(map(describe, pictures)))
    backbone.train().cpu()
    _fit(heads.embedding, normalize(described[:, :, 0], dim=-1), recipe)
    if grid:
        _fit(heads.grid, described[:, :, 1:], recipe)
    else:
        heads.grid.means[SHADED] = heads.grid.means[LINES]


def is_fitted(network: Network) -> bool:
    """Whether its view-specific projection came from another model."""
    assert isinstance(network.heads, WhiteningHeads)
    projection = network.heads.grid.projection
    return not torch.equal(projection, torch.eye(*projection.shape))


def _fit(whitening: Whitening, samples: Tensor, recipe: Recipe) -> None:
    """`samples` are (modalities, N, ..., width), in random order."""
    whitening.means.copy_(samples.mean(dim=1))
    centred = samples - whitening.means[:, None]
    if recipe.whitening == "pca":
        whitening.fit_axes(centred.flatten(0, -2), recipe.whitening_power)
    else:
        drawn, views = centred[0], centred[1:]
        whitening.learn_axes((drawn - views).flatten(0, -2), (drawn - views.roll(1, dims=1)).flatten(0, -2), SHRINKAGE)
