"""Finding each vocabulary's words, by k-means."""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from sketchshape.api.errors import InputError
from sketchshape.models.backbones.bow.network import BagOfWords, orientation_maps

BATCH, DESCRIPTORS_A_WORD = 16, 100


def fit_vocabularies(backbone: BagOfWords, pictures: Tensor, seed: int) -> None:
    maps = torch.cat([orientation_maps(batch) for batch in pictures.split(BATCH)])
    for number, words in enumerate(backbone.words):
        random = np.random.default_rng([seed, number])
        descriptors, inked = backbone.local_descriptors(maps, number)
        if (found := int(inked.sum())) < len(words):
            raise InputError(f"{found} local descriptors cannot make {len(words)} words; give more meshes")
        sample = descriptors[inked].numpy()[random.permutation(found)[: DESCRIPTORS_A_WORD * len(words)]]
        with warnings.catch_warnings(action="ignore"):  # a word that loses all its descriptors stays where it was
            words.copy_(torch.tensor(kmeans2(sample, len(words), iter=15, minit="points", rng=random)[0]))
