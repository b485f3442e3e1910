import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import normalise
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import mesh_renderer
from sketchshape_training import losses
from sketchshape_training.mining import hard_negatives, hard_positive, shared_surface

BOX = trimesh.creation.box()
CUBE, RENDERER = normalise(Mesh(BOX.vertices, BOX.faces)), mesh_renderer(Appearance(), "numba")


def test_the_contrastive_loss_matches_a_worked_value():
    # At distances 0.6 for the positive, and 0.3 and 0.9 for the negatives.
    others = torch.tensor([[[0.6, 0], [0, 0.3], [0.9, 0]]])
    assert losses.contrastive(torch.zeros(1, 2), others, 0.7).item() == pytest.approx((0.6**2 + 0.4**2) / 2)


def test_views_of_a_cube_share_what_its_front_takes_up_of_them():
    others = np.array([[0, 0], [30, 0], [45, 0], [180, 0]])
    # Turned by a, the front's share of the picture is cos a / (cos a + sin a).
    assert shared_surface(CUBE, np.zeros(2), others, RENDERER) == pytest.approx([1, 0.634, 0.5, 0], abs=0.03)


@given(st.integers(0, 999), st.floats(0.3, 0.95))
def test_a_positive_shares_enough_surface_and_a_lower_bar_gives_a_harder_one(seed, least):
    camera = np.array([20.0, 15])
    found = [hard_positive(CUBE, camera, bar, RENDERER, np.random.default_rng(seed)) for bar in (least, 0)]
    shared, hardest = shared_surface(CUBE, camera, np.array(found), RENDERER)
    assert shared >= least
    assert hardest <= shared
    assert hardest < 0.99


def test_negatives_are_the_nearest_views_of_other_meshes_one_a_mesh():
    likeness, meshes = torch.tensor([[0.5], [1], [0.8], [0.9], [0.1], [0.7]]), np.array([1, 7, 3, 3, 0, 1])
    assert hard_negatives(torch.ones(1), likeness, meshes, 7, 2) == [3, 5]
    assert hard_negatives(torch.ones(1), likeness, meshes, 7, 9) == [3, 5, 4]
