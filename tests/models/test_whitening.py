import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.models.heads.whitening import Whitening

# Variances of 9 along x and 1 along y.
CROSS = torch.tensor([[3.0, 1], [3, -1], [-3, 1], [-3, -1]])


@pytest.mark.parametrize(
    ("power", "shrinkage", "gain"), [(0.5, 0, 3), (0.25, 0, 3**0.5), (0, 0, 1), (0.5, 0.5, (7 / 3) ** 0.5)]
)
def test_pca_whitening_lifts_the_weaker_axis(power, shrinkage, gain):
    whitening = Whitening((2,), 2)
    whitening.fit_axes(CROSS, power, shrinkage)
    np.testing.assert_allclose(whitening.projection.abs(), [[1, 0], [0, gain]], atol=1e-6)


def test_learned_whitening_keeps_the_axis_that_tells_pairs_apart_and_not_the_widest():
    whitening = Whitening((2,), 1)
    whitening.learn_axes(CROSS, CROSS * torch.tensor([1.5, 2]), 0)  # 2.25 times the variance along x, and 4 along y
    np.testing.assert_allclose(whitening.projection.abs(), [[0], [5**0.5]], atol=1e-6)


@given(st.integers(0, 999))
def test_learned_whitening_solves_the_generalised_eigenproblem(seed):
    random = np.random.default_rng(seed)
    matching, others = (random.normal(size=(200, 5)) @ (2 * np.eye(5) + random.random((5, 5))) for _ in range(2))
    within, between = matching.T @ matching / 200, others.T @ others / 200
    whitening = Whitening((5,), 3)
    whitening.learn_axes(torch.tensor(matching), torch.tensor(others), 0)
    axes = whitening.projection.numpy() / np.sqrt(np.trace(within) / 5)
    ratios = scipy.linalg.eigh(between, within, eigvals_only=True)[::-1][:3]
    np.testing.assert_allclose(axes.T @ within @ axes, np.eye(3), atol=1e-4)
    np.testing.assert_allclose(axes.T @ between @ axes, np.diag(ratios), atol=1e-4)
