import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.models.runtime.threads import in_parts


@given(st.integers(1, 40), st.integers(1, 9), st.integers(0, 4))
def test_rows_come_back_in_order_from_parts_that_are_small_enough(count, most_rows, threads):
    sizes = []

    def double(part):
        sizes.append(len(part))
        return 2 * part

    assert in_parts(double, np.arange(count), most_rows, threads).tolist() == list(range(0, 2 * count, 2))
    assert max(sizes) <= most_rows
