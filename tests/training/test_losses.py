import math

import pytest
import torch

from sketchshape_training import losses


def test_reconstruction_is_the_mean_euclidean_distance():
    decoded = torch.tensor([[[3.0, 0], [0, 4]], [[0, 0], [0, 1]]])
    assert losses.reconstruction(decoded, torch.zeros(2, 2, 2)) == pytest.approx(3)


def test_kl_divergence_matches_that_of_two_normal_distributions():
    mean, spread = torch.tensor([[0.5, -2]]), torch.tensor([[2, 0.3]])
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, spread), normal(0, 1)).sum()
    assert losses.kl_divergence(mean, 2 * spread.log()) == pytest.approx(float(expected))


def test_triplet_counts_only_other_classes_as_negatives():
    sketches, shapes = torch.tensor([[1.0, 0], [1, 0], [0, 1]]), torch.tensor([[1.0, 0], [0, 1], [0, 1]])
    # Squared distances are 0 or 2. The four triplets give 0, 0.5, 0 and 0.5.
    assert losses.triplet(sketches, shapes, torch.tensor([0, 0, 1]), margin=0.5) == pytest.approx(0.25)


def test_view_mining_sums_squared_distances_over_views():
    sketches = torch.tensor([[5.0], [-5]])
    assert losses.view_mining(sketches, sketches[:, None] + torch.tensor([[1.0], [2]])) == pytest.approx(5)


def test_constant_projections_do_not_minimise_view_mining():
    varied, constant = torch.tensor([[1.0, -1], [-1, 1]]), torch.ones(2, 2)
    assert losses.view_mining(varied, varied[:, None]) == 0
    assert losses.view_mining(constant, constant[:, None]) > 3.9


def test_cameras_in_one_spot_are_pushed_apart():
    angles = torch.tensor([[[30, 20], [30.5, 20], [30, 20.5]]], requires_grad=True)
    assert losses.camera_crowding(angles) > 0.95
    optimiser = torch.optim.Adam([angles], lr=0.5)
    for _ in range(60):
        optimiser.zero_grad()
        losses.camera_crowding(angles).backward()
        optimiser.step()
    assert losses.camera_crowding(angles) == 0
    assert torch.pdist(angles[0]).min() >= losses.LEAST_APART


def test_an_anchored_camera_is_not_blamed_for_a_quarter_turn():
    predicted, true = torch.tensor([[[85.0, 20]]]), torch.tensor([[355.0, 10]])
    assert losses.camera_error(predicted, true, anchored=True) == pytest.approx(math.log(2))
    assert losses.camera_error(predicted, true, anchored=False) == pytest.approx(math.log(82) + math.log(2))
