import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.vectors.shortlisting import ViewQuery, Wanted, best
from tests.vectors.conftest import SIZE, VIEW_SIZE, VIEWS


@given(st.lists(st.integers(0, 5)), st.integers(1, 12))
def test_the_best_are_the_first_of_a_stable_sort(scores, count):
    assert best(np.array(scores), count).tolist() == sorted(range(len(scores)), key=lambda n: -scores[n])[:count]


def test_the_matrix_shortlists_an_entry_that_is_the_best_only_at_both(indexed, monkeypatch):
    kinds, looks = np.array([[0.9] * 20 + [0.1] * 20 + [0.8], [0.1] * 20 + [0.9] * 20 + [0.8]])
    monkeypatch.setattr(indexed, "semantic", np.outer(kinds, np.eye(SIZE)[0]))
    views = np.outer(looks, np.eye(VIEW_SIZE)[0]) + np.outer(np.sqrt(1 - looks**2), np.eye(VIEW_SIZE)[1])
    monkeypatch.setattr(indexed, "views", views[:, None].repeat(VIEWS, axis=1))
    indexed.put(range(41))
    (index := indexed.index("matrix")).catch_up()
    wanted = ViewQuery(np.eye(VIEW_SIZE)[:1], np.zeros(VIEWS, int), np.arange(VIEWS), np.zeros(VIEWS))
    found = sorted(
        int(neighbour.id)
        for neighbour in index.shortlist(Wanted(np.eye(SIZE)[0], 1, [wanted], 1, lambda *_: 0.5), None)
    )
    assert len(found) <= 4 and found[-1] == 40
