import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.search.patches import patch_scores
from sketchshape.system.vectors import unit

INKED = np.zeros((128, 128), np.uint8)


@given(st.integers(0, 1000), st.integers(0, 4))
def test_a_part_of_a_view_is_found_wherever_it_lay_and_what_it_lacks_counts_only_if_it_is_whole(seed, left):
    seen, views = unit(np.random.default_rng(seed).normal(size=(3, 8, 8, 64))), np.stack([INKED] * 3)
    whole, part = patch_scores(INKED, views, seen[1], seen)
    np.testing.assert_allclose([whole[1], part[1]], 1, atol=1e-4)
    assert max(*whole[[0, 2]], *part[[0, 2]]) < 0.5

    strip, patches = np.full_like(INKED, 255), np.zeros((8, 8, 64))
    strip[:, 32:96], patches[:, 2:6] = 0, seen[1, :, left : left + 4]  # half of it, framed in the middle
    whole, part = patch_scores(strip, views, patches, seen)
    assert part[1] > 0.99 > 0.8 > whole[1]
    assert part[[0, 2]].max() < 0.5
