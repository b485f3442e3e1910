"""Whitening look on one collection's line views, so that what all its shapes share counts for less."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.api.shapes import Mesh
from sketchshape.models.heads.config import RewhiteningConfig
from sketchshape.models.heads.latent import LINES, SKETCH
from sketchshape.models.heads.whitening import WhiteningHeads
from sketchshape.models.network import Network
from sketchshape.models.search_config import SearchConfig
from sketchshape.rendering.fused import FusedRenderer
from sketchshape.sketches.normal import Picture

SHRINKAGE, BATCH = 0.6, 16


@torch.no_grad()
def with_whitened_look(network: Network, meshes: Sequence[Mesh], drawings: Sequence[Picture]) -> Network:
    """It replaces any earlier one. `drawings` show how far scores fall, for the blend and the verdicts to follow."""
    look = network.look
    assert look and network.config.look
    config, renderer = look.config, FusedRenderer(look.config.rendering)

    def encoded(pictures: Picture, modality: int) -> Tensor:
        assert look and look.backbone and isinstance(look.heads, WhiteningHeads)
        described = torch.cat([look.backbone(batch / 255) for batch in torch.tensor(pictures).split(BATCH)])
        return look.heads.encode(described, modality)[1]

    angles, size = config.angles("lines")[~config.cuts("lines")], config.backbone.size
    views = torch.cat([encoded(renderer.pictures(mesh, angles, "lines", size), LINES) for mesh in meshes])
    drawn = encoded(np.stack(list(map(config.as_input, drawings))), SKETCH)

    def usual_best(own: Network) -> float:
        whiten = own.whitening.view if own.whitening else lambda vectors, _: vectors
        return float((normalize(whiten(drawn, SKETCH)) @ normalize(whiten(views, LINES)).T).amax(dim=1).mean())

    whitening = RewhiteningConfig(method="pca", length=config.heads.view_size)
    whitened = network.altered(look=network.config.look.model_copy(update={"whitening": whitening}))
    assert whitened.look and whitened.look.whitening
    of_views = whitened.look.whitening.view
    of_views.fit_axes(views - views.mean(dim=0), 0.5, SHRINKAGE)
    # Turned back, and not centred: the index codes each number alike, and the views' mean says what is a likeness.
    of_views.projection.copy_(of_views.projection @ normalize(of_views.projection, dim=0).T)
    of_views.means.zero_()
    return whitened.altered(search=_lowered(network.config.search, usual_best(look) - usual_best(whitened.look)))


def _lowered(search: SearchConfig, fall: float) -> SearchConfig:
    """One that makes the same of scores by look that are so much lower."""
    blend = search.blend.model_copy(update={"bias": search.blend.bias + search.blend.look_gain * fall})
    if good := search.good:
        shares = {"kind": good.look_share, "look": 1, "least_look": 1, "shape": blend.shape_share}
        limits = {name: limit - share * fall for name, share in shares.items() if (limit := getattr(good, name))}
        good = good.model_copy(update=limits)
    return search.model_copy(update={"blend": blend, "good": good})
