import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.models.backbones.edgemac.pooling import Pooling, crow, gem, mac, rmac, spoc

TWO_CHANNELS = torch.tensor([[[1.0, 2], [3, 4]], [[0, 0], [0, 8]]])


def test_mac_spoc_and_gem_match_worked_values():
    assert mac(TWO_CHANNELS).tolist() == [4, 8]
    assert spoc(TWO_CHANNELS).tolist() == [2.5, 2]
    assert gem(TWO_CHANNELS, torch.tensor(3.0)).tolist() == pytest.approx([25 ** (1 / 3), 128 ** (1 / 3)])


@given(st.integers(0, 999), st.floats(1, 20))
def test_gem_rises_from_spoc_to_mac_with_its_power(seed, power):
    features = torch.rand(3, 4, 4, generator=torch.Generator().manual_seed(seed))
    lowest, pooled, higher, highest = (gem(features, torch.tensor(p)) for p in (1, power, power + 1, 1e5))
    torch.testing.assert_close(lowest, spoc(features))
    torch.testing.assert_close(highest, mac(features), atol=1e-3, rtol=0)
    assert (lowest <= pooled + 1e-6).all()
    assert (pooled < higher).all()


def test_gems_power_is_learned():
    pooling = Pooling("gem")
    pooling(TWO_CHANNELS)[1].backward()
    # That channel pools to 8 · 4^(−1/p).
    assert pooling.power.grad.item() == pytest.approx(8 * 4 ** (-1 / 3) * math.log(4) / 9, rel=1e-4)


def test_rmac_sums_fourteen_regions_of_unit_length():
    features = np.random.default_rng(0).random((5, 12, 12), np.float32)
    regions = [
        (y, x, side) for side, starts in ((12, [0]), (8, [0, 4]), (6, [0, 3, 6])) for y in starts for x in starts
    ]
    peaks = [features[:, y : y + side, x : x + side].max(axis=(1, 2)) for y, x, side in regions]
    expected = sum(peak / np.linalg.norm(peak) for peak in peaks)
    np.testing.assert_allclose(rmac(torch.tensor(features)), expected, rtol=1e-5)


def test_crow_weighs_places_by_response_and_channels_by_rarity():
    places = np.sqrt(np.array([1, 2, 3, 12]) / math.sqrt(158))  # the sums over channels, by their length
    expected = [math.log(1.25 / 1) * (places @ [1, 2, 3, 4]), math.log(1.25 / 0.25) * 8 * places[3]]
    assert crow(TWO_CHANNELS).tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["mac", "spoc", "gem", "rmac", "crow"])
def test_a_silent_map_has_a_finite_vector_and_gradient(kind):
    features = torch.zeros(2, 3, 4, 4, requires_grad=True)
    pooled = Pooling(kind)(features)
    pooled.sum().backward()
    assert pooled.shape == (2, 3)
    assert pooled.isfinite().all()
    assert features.grad.isfinite().all()
