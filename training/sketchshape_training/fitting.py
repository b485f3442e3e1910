"""What an edge backbone's model gets after its last step: a bag of words' vocabularies, and the heads' whitening."""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.errors import InputError
from sketchshape.models.bow import BagOfWords, orientation_maps
from sketchshape.models.network import Network
from sketchshape.models.runners import resolve_device
from sketchshape.models.whitening import Whitening, WhiteningHeads
from sketchshape.options import Runtime
from sketchshape_training.data.corpus import Corpus
from sketchshape_training.data.edge_views import EdgeViews
from sketchshape_training.recipes import Recipe

SAMPLES, BATCH = 1500, 16
SHRINKAGE = 0.3
PICTURES_FOR_WORDS, DESCRIPTORS_A_WORD = 1000, 100


@torch.no_grad()
def fit_to_edge_backbone(network: Network, corpus: Corpus, recipe: Recipe, runtime: Runtime) -> None:
    """From drawings of meshes, each with a line view and an imitation photo from the drawing's camera."""
    backbone, heads, sketches = network.backbone, network.heads, corpus.sketches
    assert backbone and isinstance(heads, WhiteningHeads)
    random, device = np.random.default_rng(recipe.seed), resolve_device(runtime.device)
    chosen = random.permutation(sketches.imitations)[:SAMPLES]
    views = EdgeViews(corpus.shapes.meshes, recipe.model.backbone.size, runtime, device)
    places = list(zip(sketches.shape[chosen], sketches.camera[chosen], strict=True))
    pictures = [  # in the order of the modalities
        torch.as_tensor(sketches.inputs[chosen]) / 255,
        torch.cat([views.lines(*place).cpu() for place in places]),
        torch.cat([views.photo(*place, random).cpu() for place in places]),
    ]
    if isinstance(backbone, BagOfWords):
        drawn = torch.cat(pictures[:2])
        _fit_vocabularies(backbone, drawn[random.permutation(len(drawn))[:PICTURES_FOR_WORDS]], recipe.seed)
    backbone.to(device)
    described = torch.stack([torch.cat([backbone(b.to(device)).cpu() for b in each.split(BATCH)]) for each in pictures])
    backbone.cpu()
    _fit(heads.embedding, normalize(described[:, :, 0], dim=-1), recipe)
    _fit(heads.grid, described[:, :, 1:], recipe)


def _fit_vocabularies(backbone: BagOfWords, pictures: Tensor, seed: int) -> None:
    maps = torch.cat([orientation_maps(batch) for batch in pictures.split(BATCH)])
    for number, words in enumerate(backbone.words):
        random = np.random.default_rng([seed, number])
        descriptors, inked = backbone.local_descriptors(maps, number)
        if (found := int(inked.sum())) < len(words):
            raise InputError(f"{found} local descriptors cannot make {len(words)} words; give more meshes")
        sample = descriptors[inked].numpy()[random.permutation(found)[: DESCRIPTORS_A_WORD * len(words)]]
        with warnings.catch_warnings(action="ignore"):  # a word that loses all its descriptors stays where it was
            words.copy_(torch.tensor(kmeans2(sample, len(words), iter=15, minit="points", rng=random)[0]))


def _fit(whitening: Whitening, samples: Tensor, recipe: Recipe) -> None:
    """`samples` are (modalities, N, ..., width), in random order."""
    whitening.means.copy_(samples.mean(dim=1))
    centred = samples - whitening.means[:, None]
    if recipe.whitening == "pca":
        whitening.fit_axes(centred.flatten(0, -2), recipe.whitening_power)
    else:
        drawn, views = centred[0], centred[1:]
        whitening.learn_axes((drawn - views).flatten(0, -2), (drawn - views.roll(1, dims=1)).flatten(0, -2), SHRINKAGE)
