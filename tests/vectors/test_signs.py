import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.system.vectors import unit
from sketchshape.vectors import signs
from sketchshape.vectors.scan import scan

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_the_compiled_scan_counts_what_its_plain_twin_does(seed):
    random = np.random.default_rng(seed)
    entries, wanted = (random.integers(2**64, size=(*shape, signs.WORDS), dtype=np.uint64) for shape in ((9, 5), (7,)))
    entries[0] = ~wanted[0]
    for views, codes in ((random.integers(5, size=7), wanted), (np.zeros(1, int), wanted[:1])):
        np.testing.assert_array_equal(scan(entries, views, codes), signs.distances(entries, views, codes).min(axis=1))


@given(SEEDS, st.sampled_from([128, 256, 384]))
def test_the_share_of_bits_that_differ_estimates_the_angle(seed, size):
    random = np.random.default_rng(seed)
    query = unit(random.normal(size=size))
    others = unit(query + np.geomspace(0.1, 10, 50)[:, None] * unit(random.normal(size=(50, size))))
    differing = signs.distances(signs.sign_codes(others[:, None]), np.zeros(1, int), signs.sign_codes(query[None]))
    assert np.abs(differing[:, 0] / signs.BITS - np.arccos(others @ query) / np.pi).mean() < 0.03
