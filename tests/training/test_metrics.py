import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape_training.evaluation.metrics import measure, precision_at_recall


def test_measures_match_values_worked_out_independently():
    expected = {"NN": 1, "FT": 2 / 3, "ST": 1, "E": 6 / 35, "DCG": 0.76695, "mAP": 13 / 18}
    assert measure([1, 3, 6], 3) == pytest.approx(expected | {"acc@1": 1, "acc@5": 1, "acc@10": 1}, abs=1e-5)


def test_accuracy_asks_for_one_hit_within_k():
    assert [measure([5], 1)[f"acc@{k}"] for k in (1, 5, 10)] == [0, 1, 1]


def test_a_shape_that_was_never_found_counts_against_a_query():
    assert measure([1], 2)["mAP"] == 0.5
    assert precision_at_recall([1], 2).tolist() == [1] * 10 + [0] * 10
    assert set(measure([], 2).values()) == {0}


def test_precision_is_interpolated():
    np.testing.assert_allclose(precision_at_recall([2, 3, 8, 10], 4), [2 / 3] * 10 + [0.4] * 10)


@given(st.sets(st.integers(2, 60), min_size=1, max_size=12))
def test_moving_hits_up_never_lowers_a_measure(places):
    ranks = sorted(places)
    worse, better = measure(ranks, len(ranks)), measure([rank - 1 for rank in ranks], len(ranks))
    assert all(0 <= worse[name] <= better[name] <= 1 for name in worse)
    assert worse["mAP"] < better["mAP"]
