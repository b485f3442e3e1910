"""What every index does: the embedded library's, and the service's on real Milvus Lite."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchshape import SketchshapeError
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.vectors import interface
from sketchshape.vectors.shortlisting import ViewQuery, Wanted
from tests.samples import one_quick
from tests.vectors.conftest import NEXT, VIEWS

pytestmark = pytest.mark.parametrize("kind", ["matrix", "milvus"])

STEP = st.tuples(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 39)), max_size=6), st.lists(st.integers(0, 9), max_size=3)
)


def ids(neighbours):
    return [int(neighbour.id) for neighbour in neighbours]


def slots(numbers):
    return frozenset(hashed(str(number)) for number in numbers)


def nearest(index, vector, count, among=None, exact=False, channel="kind"):
    index.refresh()
    return index.nearest(channel, vector, count, among, exact)


def shortlist(index, semantic, by_kind, views, by_look, among=None):
    """Each of the views is compared with all of an entry's."""
    index.refresh()
    query = ViewQuery(views, *np.indices((len(views), VIEWS)).reshape(2, -1), np.zeros(len(views) * VIEWS))
    return ids(index.shortlist(Wanted(semantic, by_kind, [query], by_look, lambda *_: 1), among))


@settings(max_examples=5)
@given(steps=st.lists(STEP, min_size=1, max_size=4))
def test_after_any_changes_it_finds_what_comparing_with_every_entry_does(new_indexed, kind, steps):
    indexed, live = new_indexed(), {}
    writer, reader = indexed.index(kind), indexed.index(kind)  # as in two processes
    semantic, views = indexed.semantic[-1], indexed.views[-1, :2]
    for puts, removals in steps:
        for entry_id, number in puts:
            live[entry_id] = 10 * number + entry_id  # so that no two entries tie
            indexed.put([live[entry_id]], [entry_id])
        indexed.remove(removals)
        live = {entry_id: number for entry_id, number in live.items() if entry_id not in removals}
        writer.catch_up()

        assert reader.count() == len(live)
        for among in (None, slots(range(0, 12, 2)), frozenset()):
            allowed = {each: number for each, number in live.items() if among is None or slots([each]) <= among}
            by_kind = sorted(allowed, key=lambda i: -indexed.semantic[allowed[i]] @ semantic)
            by_look = sorted(allowed, key=lambda i: -(indexed.views[allowed[i]] @ views.T).max())
            assert ids(nearest(reader, semantic, 4, among)) == by_kind[:4]
            found = shortlist(reader, semantic, 2, views, 2, among)
            assert {*by_kind[:2], *by_look[:2]} <= set(found) <= set(allowed)
            assert len(found) == len(set(found))
        loaded = reader.load(nearest(reader, semantic, 10, exact=True))
        assert len(loaded) == len(live)
        for candidate in loaded:
            number = live[int(candidate.id)]
            assert candidate.shape.digest == str(number)
            np.testing.assert_array_equal(candidate.views, indexed.views[number])
            np.testing.assert_array_equal(candidate.semantic, indexed.semantic[number])


@pytest.mark.parametrize("every", one_quick(3, 1, 50))
def test_among_given_entries_it_finds_their_nearest_by_kind_and_by_look(indexed, kind, every):
    indexed.put(range(300))
    (index := indexed.index(kind)).catch_up()
    semantic, allowed = indexed.semantic[-1], range(0, 300, every)
    among, truth = slots([*allowed, "gone"]), sorted(allowed, key=lambda number: -indexed.semantic[number] @ semantic)
    assert ids(nearest(index, semantic, 5, among)) == truth[:5]
    found = shortlist(index, semantic, 5, indexed.views[truth[-1], :1], 1, among)
    assert {*truth[:5], truth[-1]} <= set(found) <= set(allowed)
    assert {*found} == {*shortlist(indexed.index("matrix"), semantic, 5, indexed.views[truth[-1], :1], 1, among)}


def test_a_search_finds_every_entry_while_the_index_is_built_again(indexed, kind, monkeypatch):
    monkeypatch.setattr(interface, "BATCH", 10)
    indexed.put(range(40))
    writer, reader = indexed.index(kind), indexed.index(kind)
    writer.catch_up()
    with ThreadPoolExecutor(1) as pool:
        building, counts = pool.submit(writer.rebuild), set()
        while not building.done():
            counts.add(len(nearest(reader, indexed.semantic[0], 50)))
    assert (building.result(), counts | {reader.count()}, writer.differences()) == (None, {40}, set())


def test_an_index_that_the_log_has_left_behind_is_built_again(indexed, kind):
    index = indexed.index(kind)
    indexed.put([0, 1])
    index.catch_up()
    indexed.remove([0])
    while not indexed.catalog.log.is_long():
        indexed.put([2])
    indexed.catalog.log.trim()
    index.catch_up()
    assert sorted(ids(nearest(index, indexed.semantic[0], 9))) == [1, 2]


@pytest.mark.parametrize("built_before", [False, True])
def test_catching_up_that_is_cut_off_is_finished_by_the_next(indexed, kind, built_before, monkeypatch):
    monkeypatch.setattr(interface, "BATCH", 2)
    index = indexed.index(kind)
    indexed.put([0])
    if built_before:
        index.catch_up()
    indexed.put(range(1, 6))
    reads, real = iter(range(3)), index._read
    monkeypatch.setattr(index, "_read", lambda slot: real(slot) if next(reads, None) is not None else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        index.catch_up()
    (again := indexed.index(kind)).catch_up()
    assert sorted(ids(nearest(again, indexed.semantic[0], 9))) == list(range(6))


def test_dropping_other_generations_leaves_other_libraries_alone(new_indexed, kind):
    ours, theirs = new_indexed(), new_indexed()
    for indexed in (ours, theirs):
        indexed.put([0, 1])
        indexed.index(kind).catch_up()
    ours.index(kind, NEXT).catch_up()
    ours.index(kind, NEXT).drop_other_generations()
    assert (ours.index(kind, NEXT).count(), theirs.index(kind).count()) == (2, 2)
    with pytest.raises(SketchshapeError):
        ours.index(kind).check_ready()


def test_an_index_is_compared_with_the_catalog_and_reads_again_what_differs(indexed, kind):
    indexed.put(range(5))
    (index := indexed.index(kind)).catch_up()
    assert index.differences() == set()
    store, slots = indexed.catalog.store, [hashed(str(number)) for number in range(5)]
    store.delete(layout.entry_key(slots[0]))
    store.put(layout.entry_key(slots[1]), layout.encode_record(indexed.catalog.record(slots[1]).with_entry(digest="2")))
    assert index.differences() == set(slots[:2])
    index.catch_up(also=slots[:2])
    assert (index.differences(), index.count()) == (set(), 4)


def test_a_further_channel_finds_only_the_entries_that_it_has_seen(indexed, kind):
    indexed.put(range(20))
    (index := indexed.index(kind)).catch_up()
    index.refresh()
    assert not index.holds("colour")
    painted, wanted = range(10, 30), indexed.semantic[-1]
    indexed.put(painted, painted=painted)
    indexed.put([29])  # its paint is gone
    index.catch_up()
    truth = sorted(painted[:-1], key=lambda number: -indexed.semantic[number, ::-1] @ wanted)
    assert ids(nearest(index, wanted, 50, channel="colour")) == truth and index.holds("colour")
    assert (
        ids(nearest(index, wanted, 3, slots(range(0, 30, 2)), channel="colour")) == [n for n in truth if n % 2 == 0][:3]
    )
    rows = index.load(nearest(index, wanted, 50))
    assert {int(row.id) for row in rows if "colour" in row.features} == set(truth)
    assert index.differences() == set()


def test_an_entry_is_there_once_look_has_seen_it(indexed, kind):
    indexed.put([0], waiting=("kind", "look"))
    indexed.put([1], waiting=("kind",))
    (index := indexed.index(kind)).catch_up()
    [row] = index.load(nearest(index, indexed.semantic[0], 9))
    assert (row.id, row.semantic.any()) == ("1", False)
    np.testing.assert_array_equal(row.views, indexed.views[1])
