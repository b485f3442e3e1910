import math

import numpy as np
import pytest
import torch

from sketchshape.concealment import losses


def test_the_descriptor_and_tensor_losses_match_worked_values():
    assert losses.descriptor(torch.tensor([3.0, 4]), torch.tensor([1.0, 0])).item() == pytest.approx(0.4)
    assert losses.tensor(torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([[1.0, 0], [3, 0]])).item() == 5


def test_the_histogram_loss_compares_soft_counts_and_ignores_places():
    activations = torch.tensor([[0.0, 1], [1, -1]])
    assert losses.histogram(activations, activations.flip(0)).item() == 0

    def count(value, centre):
        return math.exp(-((value - centre) ** 2) / (2 * 0.5**2))

    # Only the first channel differs: it holds 0 and 1, against 0 and 0.
    distance = math.hypot(*((count(1, step / 4) - count(0, step / 4)) / 2 for step in range(-10, 11)))
    assert losses.histogram(activations, torch.tensor([[0.0, 1], [0, -1]])).item() == pytest.approx(distance / 2)


def test_ssim_matches_its_definition_window_by_window():
    random = np.random.default_rng(0)
    first = random.random((13, 15))
    second = (0.8 * first + random.normal(0, 0.1, first.shape)).clip(0, 1)
    bell = np.exp(-(np.arange(-5, 6) ** 2) / 4.5)
    weights, windows = np.outer(bell, bell).ravel(), []
    for y, x in np.ndindex(3, 5):
        both = np.stack([picture[y : y + 11, x : x + 11].ravel() for picture in (first, second)])
        (a, b), spread = np.average(both, axis=1, weights=weights), np.cov(both, aweights=weights, bias=True)
        windows.append(
            (2 * a * b + 1e-4) * (2 * spread[0, 1] + 9e-4) / (a * a + b * b + 1e-4) / (spread.trace() + 9e-4)
        )
    ours = losses.ssim(torch.tensor(first).float(), torch.tensor(second).float())
    assert ours.item() == pytest.approx(np.mean(windows), abs=1e-4)
