"""The thesis's bags of words: local gradient descriptors, counted in several vocabularies."""

import math
import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.api.errors import InputError
from sketchshape.models.backbones.bow import BowConfig
from sketchshape.models.backbones.interface import GRID_SIDE
from sketchshape.sketches.edges import blur

ORIENTATIONS, BINS = 4, 4  # over half a turn, as a stroke has two sides; and along each side of a region
LENGTH = ORIENTATIONS * BINS**2 + 2
POINTS = 16  # along each side of the picture
COARSE = 32  # the side at which orientations are pooled
FAINTEST = 0.01  # the mean gradient below which a region is empty
BATCH, DESCRIPTORS_A_WORD = 16, 100  # when words are found


def _bin_weights(region: float) -> Tensor:
    """(POINTS × BINS, COARSE): along one axis, each bin of each point's region is a triangle."""
    points = (torch.arange(POINTS) + 0.5) / POINTS
    centres = points[:, None] + region * ((torch.arange(BINS) + 0.5) / BINS - 0.5)
    distance = (centres.view(-1, 1) - (torch.arange(COARSE) + 0.5) / COARSE).abs()
    return (1 - distance * BINS / region).relu() * BINS / (region * COARSE)


def orientation_maps(pictures: Tensor) -> Tensor:
    """(N, ORIENTATIONS, COARSE, COARSE): each gradient's length, shared between its two nearest orientations."""
    smooth = functional.pad(blur(1 - pictures, pictures.shape[-1] / 128), [1] * 4)
    across, down = smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2], smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1]
    length = (across.square() + down.square()).sqrt().clamp(min=1e-6)
    # With angles doubled, opposite gradients are one, and neighbouring orientations are at right angles.
    cosine, sine = (across.square() - down.square()) / length, 2 * across * down / length
    return functional.adaptive_avg_pool2d(torch.stack([cosine, sine, -cosine, -sine], dim=1).relu(), COARSE)


class BagOfWords(nn.Module):
    """Drawings (N, size, size) from 0 to 1 → descriptors (N, 17, words): the whole, then a 4 × 4 grid."""

    words: Tensor

    def __init__(self, config: BowConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("words", torch.zeros(len(config.vocabularies), config.words, LENGTH))

    def local_descriptors(self, maps: Tensor, number: int) -> tuple[Tensor, Tensor]:
        """For one vocabulary: descriptors (N, POINTS², LENGTH), and whether each point's region has ink."""
        vocabulary = self.config.vocabularies[number]
        weights = _bin_weights(vocabulary.region).to(maps)
        binned = (weights @ maps @ weights.T).reshape(-1, ORIENTATIONS, POINTS, BINS, POINTS, BINS)
        histograms = binned.permute(0, 2, 4, 1, 3, 5).reshape(-1, POINTS**2, LENGTH - 2)
        # Sketches and views are framed alike, so where a feature lies is part of what it is.
        axis = self.config.position_weight * (torch.arange(POINTS).to(maps) + 0.5) / POINTS
        places = torch.cartesian_prod(axis, axis).expand(histograms.shape[0], -1, -1)
        rooted = functional.normalize(histograms.clamp(min=1e-12) ** vocabulary.power, dim=2)
        return torch.cat([rooted, places], dim=2), histograms.sum(dim=2) > FAINTEST * BINS**2

    def forward(self, pictures: Tensor) -> Tensor:
        maps, band, bags = orientation_maps(pictures), torch.arange(POINTS) * GRID_SIDE // POINTS, []
        cell = (GRID_SIDE * band[:, None] + band).flatten().to(pictures.device)  # of each point
        for number, words in enumerate(self.words):
            descriptors, inked = self.local_descriptors(maps, number)
            nearest = (descriptors @ words.T - words.square().sum(dim=1) / 2).argmax(dim=2)
            cells = words.new_zeros(pictures.shape[0], GRID_SIDE**2 * len(words))
            cells = cells.scatter_add(1, cell * len(words) + nearest, inked.to(words)).unflatten(1, (GRID_SIDE**2, -1))
            whole = cells.sum(dim=1, keepdim=True)
            # Square roots damp words that come in bursts, and give each bag length 1.
            bags.append((torch.cat([whole, cells], dim=1) / whole.sum(dim=2, keepdim=True).clamp(min=1)).sqrt())
        return torch.cat(bags, dim=2) / math.sqrt(len(bags))

    def fit(self, pictures: Tensor, seed: int) -> None:
        """Find each vocabulary's words, by k-means."""
        maps = torch.cat([orientation_maps(batch) for batch in pictures.split(BATCH)])
        for number, words in enumerate(self.words):
            random = np.random.default_rng([seed, number])
            descriptors, inked = self.local_descriptors(maps, number)
            if (found := int(inked.sum())) < len(words):
                raise InputError(f"{found} local descriptors cannot make {len(words)} words; give more meshes")
            sample = descriptors[inked].numpy()[random.permutation(found)[: DESCRIPTORS_A_WORD * len(words)]]
            with warnings.catch_warnings(action="ignore"):  # a word that loses all its descriptors stays where it was
                words.copy_(torch.tensor(kmeans2(sample, len(words), iter=15, minit="points", rng=random)[0]))
