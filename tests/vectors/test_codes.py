import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.system.vectors import unit
from sketchshape.vectors import codes

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_the_compiled_scans_give_what_their_plain_twins_do(seed):
    random = np.random.default_rng(seed)
    signs, wanted = (random.integers(2**64, size=(*shape, codes.WORDS), dtype=np.uint64) for shape in ((9, 5), (7,)))
    signs[0] = ~wanted[0]
    lines, views, behind = np.array([0, 3, 8]), random.integers(5, size=7), random.integers(9, size=7)
    halves, vector = (
        (random.normal(size=(9, 2, 50)) * 10.0 ** random.integers(-7, 0)).astype("<f2"),
        random.normal(size=50),
    )

    def both():
        return codes.least_distances(signs, lines, views, wanted, behind), codes.products(halves, lines, vector)

    plain = both()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(codes, "MANY", 0)
        np.testing.assert_array_equal(both()[0], plain[0])
        np.testing.assert_allclose(both()[1], plain[1], atol=1e-5 * float(np.abs(halves).max()))


@given(SEEDS, st.sampled_from([128, 256, 384]))
def test_signs_estimate_an_angle_and_whole_codes_a_cosine_more_closely(seed, size):
    random = np.random.default_rng(seed)
    query = unit(random.normal(size=size))
    others = unit(query + np.geomspace(0.1, 2, 50)[:, None] * unit(random.normal(size=(50, size))))
    signs, rests = codes.encode(others)
    differing = codes.distances(signs[:, None], np.zeros(1, int), codes.encode(query[None])[0])
    assert np.abs(differing[:, 0] / codes.BITS - np.arccos(others @ query) / np.pi).mean() < 0.025
    assert (
        np.abs(codes.cosines(signs, rests, np.stack([-query, query]), np.ones(50, int)) - others @ query).mean() < 0.02
    )
