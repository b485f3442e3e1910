"""What every index does: the embedded library's, and the service's on real Milvus Lite."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchshape import SketchshapeError
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.system.vectors import unit
from sketchshape.vectors import interface, milvus
from tests.samples import one_quick
from tests.vectors.conftest import NEXT, VIEWS

pytestmark = pytest.mark.parametrize("kind", ["matrix", "milvus"])

TAGS = ["a", 'b"] or true or ["']
PUT = st.tuples(st.integers(0, 9), st.integers(0, 39), st.lists(st.sampled_from(TAGS), unique=True))
STEP = st.tuples(st.lists(PUT, max_size=6), st.lists(st.integers(0, 9), max_size=3))


def ids(neighbours):
    return [int(neighbour.id) for neighbour in neighbours]


@settings(max_examples=5)
@given(steps=st.lists(STEP, min_size=1, max_size=4))
def test_after_any_changes_it_finds_what_comparing_with_every_entry_does(new_indexed, kind, steps):
    indexed, live = new_indexed(), {}
    writer, reader = indexed.index(kind), indexed.index(kind)  # as in two processes
    semantic, views = indexed.semantic[-1], indexed.views[-1, :2]
    every_pair = interface.ViewQuery(views, *np.indices((2, VIEWS)).reshape(2, -1), np.zeros(2 * VIEWS))
    for puts, removals in steps:
        for entry_id, number, tags in puts:
            number = 10 * number + entry_id  # so that no two entries tie
            indexed.put([number], lambda _, tags=tags: tags, [entry_id])
            live[entry_id] = number, tags
        indexed.remove(removals)
        live = {entry_id: value for entry_id, value in live.items() if entry_id not in removals}
        writer.catch_up()

        assert reader.count() == len(live)
        for wanted in ([], TAGS[1:], TAGS):
            tagged = {entry_id: number for entry_id, (number, tags) in live.items() if set(wanted) <= set(tags)}
            by_kind = sorted(tagged, key=lambda i: -indexed.semantic[tagged[i]] @ semantic)
            by_view = sorted(tagged, key=lambda i: -(indexed.views[tagged[i]] @ views.T).max())
            assert ids(reader.nearest(semantic, 4, wanted, False)) == by_kind[:4]
            shortlist = ids(reader.shortlist(semantic, 2, [every_pair], 3, wanted))
            assert {*by_kind[:2], *by_view[:3]} <= set(shortlist) <= set(tagged)
            assert len(shortlist) == len(set(shortlist))
        for candidate in reader.load(reader.nearest(semantic, 10, [], True)):
            number, _ = live[int(candidate.id)]
            assert candidate.shape.digest == str(number)
            np.testing.assert_array_equal(candidate.views, indexed.views[number])
            np.testing.assert_array_equal(candidate.semantic, indexed.semantic[number])


@pytest.mark.parametrize("every", one_quick(3, 1, 50))
def test_among_given_entries_it_finds_their_nearest(indexed, kind, every, monkeypatch):
    monkeypatch.setattr(milvus, "FEW_SLOTS", 10)
    indexed.put(range(300), lambda number: ["even"] * (number % 2 == 0))
    (index := indexed.index(kind)).catch_up()
    semantic, allowed = indexed.semantic[-1], range(0, 300, every)
    among = frozenset(hashed(str(number)) for number in [*allowed, "gone"])
    nearest = sorted(allowed, key=lambda number: -indexed.semantic[number] @ semantic)
    assert ids(index.nearest(semantic, 5, [], True, among)) == nearest[:5]
    assert ids(index.nearest(semantic, 5, ["even"], True, among)) == [n for n in nearest if n % 2 == 0][:5]
    like_the_last = interface.ViewQuery(indexed.views[nearest[-1], :1], *np.zeros((2, 1), int), np.zeros(1))
    assert (
        {*nearest[:5], nearest[-1]}
        <= set(ids(index.shortlist(semantic, 5, [like_the_last], 3, [], among)))
        <= set(allowed)
    )
    assert index.nearest(semantic, 5, [], True, frozenset()) == []


def test_an_index_that_the_log_has_left_behind_is_built_again(indexed, kind):
    index = indexed.index(kind)
    indexed.put([0, 1])
    index.catch_up()
    indexed.remove([0])
    while not indexed.catalog.log.is_long():
        indexed.put([2])
    indexed.catalog.log.trim()
    index.catch_up()
    assert sorted(ids(index.nearest(indexed.semantic[0], 9, [], True))) == [1, 2]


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
    assert sorted(ids(again.nearest(indexed.semantic[0], 9, [], True))) == list(range(6))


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


def test_equal_views_find_their_entry_and_those_of_its_last_shape_do_not(indexed, kind, monkeypatch):
    views = indexed.views.copy()
    views[1] = views[1, 0]
    monkeypatch.setattr(indexed, "views", views)
    index = indexed.index(kind)

    def found(view):
        index.catch_up()
        wanted = interface.ViewQuery(view[None], np.zeros(VIEWS, int), np.arange(VIEWS), np.zeros(VIEWS))
        return set(ids(index.shortlist(unit(indexed.semantic[2]) / 1000, 1, [wanted], 1, []))) - {by_kind}

    indexed.put(range(2, 30))
    indexed.put([0])
    by_kind = 2 + (indexed.semantic[2:30] @ indexed.semantic[2]).argmax()
    assert found(views[0, 2]) == {0}
    indexed.put([1], ids=[0])
    assert found(views[1, 2]) == {0}
    assert found(views[0, 2]) == {2 + (views[2:30] @ views[0, 2]).max(axis=1).argmax()} - {by_kind}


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
    indexed.put(range(20), lambda number: ["even"] * (number % 2 == 0))
    (index := indexed.index(kind)).catch_up()
    assert not index.holds("colour")
    painted, wanted = range(10, 30), indexed.semantic[-1]
    indexed.put(painted, lambda number: ["even"] * (number % 2 == 0), painted=painted)
    indexed.put([29])  # its paint is gone
    index.catch_up()
    nearest = sorted(painted[:-1], key=lambda number: -indexed.semantic[number, ::-1] @ wanted)
    assert index.holds("colour")
    assert ids(index.nearest_in("colour", wanted, 50, [])) == nearest
    assert ids(index.nearest_in("colour", wanted, 3, ["even"])) == [n for n in nearest if n % 2 == 0][:3]
    rows = index.load(index.nearest(wanted, 50, [], True))
    assert {int(row.id) for row in rows if "colour" in row.features} == set(nearest)
    assert index.differences() == set()


def test_an_entry_is_there_once_look_has_seen_it(indexed, kind):
    indexed.put([0], waiting=("kind", "look"))
    indexed.put([1], waiting=("kind",))
    (index := indexed.index(kind)).catch_up()
    [row] = index.load(index.nearest(indexed.semantic[0], 9, [], True))
    assert (row.id, row.semantic.any()) == ("1", False)
    np.testing.assert_array_equal(row.views, indexed.views[1])
