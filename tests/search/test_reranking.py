import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.search.reranking import diffuse, expand_query
from sketchshape.system.vectors import unit


def on_circle(*degrees):
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1)


def test_expansion_weighs_neighbours_by_a_power_of_their_similarity():
    vectors = np.array([[0.6, 0.8], [0.0, 1.0], [0.8, -0.6], [0.28, 0.96]])
    expected = np.array([1 + 0.36 * 0.6 + 0.64 * 0.8, 0.36 * 0.8 - 0.64 * 0.6])
    np.testing.assert_allclose(expand_query(np.array([1.0, 0]), vectors, 2, 2), expected / np.hypot(*expected))


def test_diffusion_over_one_edge_has_its_closed_form():
    spread = diffuse(np.array([0.5, 0.1]), on_circle(0, 60), neighbours=1, seeds=1, alpha=0.5, power=1, damping=0)
    assert spread == pytest.approx([1 / 3, 1 / 6])  # (1 − α) y / (1 − α²), and α times that


def test_diffusion_follows_a_chain_past_a_nearer_loner():
    vectors = on_circle(10, 20, 30, 40, 50, -35)
    spread = diffuse(vectors[:, 0], vectors, neighbours=2, seeds=1, alpha=0.9, power=3, damping=0.1)
    assert vectors[5, 0] > vectors[4, 0]
    assert spread[4] > spread[5]


def test_damping_keeps_unlike_shapes_from_sharing_scores():
    spread = diffuse(np.array([0.5, 0.0]), on_circle(0, 85), neighbours=5, seeds=1, alpha=0.9, power=3, damping=0.1)
    assert spread[1] < 0.01 * spread[0]


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 40))
def test_diffusion_is_never_negative_and_ignores_the_order_of_shapes(seed, count, neighbours):
    random = np.random.default_rng(seed)
    vectors, order = unit(random.normal(size=(count, 4))), random.permutation(count)
    spread, shuffled = (diffuse(v[:, 0], v, neighbours, 3, 0.8, 3, 0.1) for v in (vectors, vectors[order]))
    assert spread.min() >= -1e-12
    np.testing.assert_allclose(shuffled, spread[order], atol=1e-9)
