"""The store stays whole whichever of its writes is the last."""

import itertools
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape import Entry
from sketchshape.api.files import MeshFile
from sketchshape.api.records import Record, hashed
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import KEPT, LONGEST, LogPosition
from sketchshape.store.folder import FolderStore

GENERATION = "0" * 24


class Died(BaseException):
    pass


class DyingStore(FolderStore):
    """A real folder, whose process stops writing for good after a number of writes."""

    writes_left = float("inf")

    def _count(self):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise Died

    def put(self, key, data):
        self._count()
        super().put(key, data)

    def delete(self, key):
        self._count()
        super().delete(key)


def put(catalog, entry_id, content, up="y", linked=False):
    if content is None:
        return catalog.write({hashed(entry_id): None})
    file = MeshFile("a.obj", content)
    record = Record(Entry(entry_id, "a", "/a", file.digest, (), {}, 1, up), ("a.obj",), (), linked)
    with catalog.writing({record.slot: record}):
        catalog.store.put(layout.normal_form_key(record.shape), content)
        catalog.store.put(layout.features_key(GENERATION, record.shape), content)
        if not linked:
            catalog.put_original(record, file)
    return None


def contents(catalog):
    """Each id's content, having checked that the store holds just what the entries need."""
    needed, found = set(), {}
    for record in catalog.records():
        needed |= {layout.normal_form_key(record.shape), layout.features_key(GENERATION, record.shape)}
        needed |= {layout.holder_key(record.entry.digest, record.slot)}
        needed |= set() if record.linked else {layout.original_key(record.entry.digest, 0)}
        found[record.entry.id] = catalog.require(layout.normal_form_key(record.shape))
    prefixes = ("meshes/", "features/", "holders/", "originals/")
    assert {key for prefix in prefixes for key in catalog.store.keys(prefix)} == needed
    return found


def new_catalog(folder):
    catalog = Catalog(DyingStore(folder), folder)
    catalog.store.put(layout.model_key(GENERATION, "config.json"), b"")
    return catalog


@pytest.mark.parametrize(("entry_id", "content"), [("new", b"3"), ("a", b"3"), ("a", b"2"), ("a", None)])
def test_a_change_cut_off_at_any_write_is_done_or_undone_whole(tmp_path, entry_id, content):
    before = {"a": b"1", "b": b"2"}
    after = {key: value for key, value in (before | {entry_id: content}).items() if value}
    outcomes = []
    for writes in itertools.count():
        catalog = new_catalog(tmp_path / str(writes))
        for key, value in before.items():
            put(catalog, key, value)
        told = set(catalog.keys("history/"))
        before_it, catalog.store.writes_left = catalog.log.head(), writes
        with suppress(Died):
            put(catalog, entry_id, content)
        finished, catalog.store.writes_left = catalog.store.writes_left >= 0, float("inf")
        catalog.recover()
        outcomes.append(contents(catalog))
        assert len(set(catalog.keys("history/")) - told) == (outcomes[-1] == after)
        if outcomes[-1] == after:
            assert hashed(entry_id) in catalog.log.touched(before_it, catalog.log.head())
        if finished:
            break
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [before, after]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from([b"1", b"2", None]), st.sampled_from("yz"), st.booleans()),
        max_size=8,
    )
)
def test_shared_bytes_go_with_the_last_entry_that_needs_them(tmp_path_factory, steps):
    catalog, expected = new_catalog(tmp_path_factory.mktemp("store")), {}
    for entry_id, content, up, linked in steps:
        put(catalog, entry_id, content, up, linked)
        expected[entry_id] = content
        assert contents(catalog) == {key: value for key, value in expected.items() if value}


def test_the_log_knows_a_position_from_another_history(tmp_path):
    catalog = new_catalog(tmp_path)
    put(catalog, "a", b"1")
    put(catalog, "b", b"1")
    head = catalog.log.head()
    assert catalog.log.touched(catalog.log.read(1).position, head) == {hashed("b")}
    assert catalog.log.touched(LogPosition(1, "another"), head) is None
    assert catalog.log.touched(LogPosition(3, "later"), head) is None


def test_the_log_is_not_trimmed_past_a_change_that_is_kept(tmp_path):
    catalog = new_catalog(tmp_path)
    for number in range(LONGEST + KEPT):
        put(catalog, str(number), b"1")
    catalog.log.kept_from = 3
    catalog.log.trim()
    assert (catalog.log.numbers()[0], catalog.log.is_long()) == (3, False)


def test_a_long_log_is_trimmed_to_its_last_changes(tmp_path):
    catalog, positions = new_catalog(tmp_path), []
    while not catalog.log.is_long():
        put(catalog, str(len(positions)), b"1")
        positions.append(catalog.log.head())
    assert len(positions) == LONGEST
    catalog.log.trim()
    assert (len(list(catalog.store.keys("log/"))), catalog.log.is_long()) == (KEPT + 1, False)
    assert len(catalog.log.touched(positions[-KEPT], positions[-1])) == KEPT - 1
    assert catalog.log.touched(positions[-KEPT - 1], positions[-1]) is None
    assert catalog.log.touched(LogPosition(), positions[-1]) is None
