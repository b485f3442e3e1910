import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape import Entry
from sketchshape.api.filters import Filter
from sketchshape.api.records import Record, hashed
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.names import search_terms, searchable_text
from sketchshape.catalog.tables import FILE
from sketchshape.store.folder import FolderStore


def record(entry_id, name):
    return Record(Entry(entry_id, name, "", "0", (), {}, 1, "y"), ("a.obj",), (), True)


def matches(words, name):
    return all(term in searchable_text(record("a", name)) for term in search_terms(words))


@pytest.mark.parametrize(
    ("words", "found", "not_found"),
    [
        ("M8", "ISO4762_M8x20.stl", "M80 item8"),
        ("4762", "ISO4762", "47620"),
        ("608-ZZ", "608zz", "1608zz"),
        ("oak chair", "ArmchairOak", "oak table"),
        ("chair_oak", "ChairOak.glb", "oak_chair"),
        ("mobel", "MO\u0308BEL", "mabel"),
        ("椅子", "木の椅子.obj", "机"),
    ],
)
def test_words_and_part_numbers_match_as_people_mean_them(words, found, not_found):
    assert matches(words, found)
    assert not matches(words, not_found)


@given(st.text(min_size=1))
def test_a_name_finds_itself(name):
    assert matches(name, name)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["x", "y", None]), st.booleans()), max_size=14))
def test_the_database_agrees_with_the_catalog_however_much_of_the_log_it_missed(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("library")
    database = CatalogDatabase(catalog := Catalog(FolderStore(folder), folder), folder / "database")
    for entry_id, name, loses_the_log in steps:
        catalog.write({hashed(entry_id): name and record(entry_id, name)})
        if loses_the_log:
            for key in set(catalog.store.keys("log/")) - {"log/head.json"}:
                catalog.store.delete(key)
        else:
            assert database.slots(Filter(name="x")) == {r.slot for r in catalog.records() if r.entry.name == "x"}
    assert database.records(Filter()) == sorted(catalog.records(), key=lambda each: each.slot)


def test_a_damaged_database_is_built_again(tmp_path):
    database = CatalogDatabase(catalog := Catalog(FolderStore(tmp_path), tmp_path), tmp_path / "database")
    catalog.write({hashed("a"): record("a", "x")})
    database.catch_up()
    (tmp_path / "database" / FILE).write_bytes(b"damage" * 1000)
    assert database.records(Filter()) == [record("a", "x")]


def test_a_thread_waits_for_another_even_if_no_process_is_waited_for_and_a_search_waits_for_neither(tmp_path):
    database = CatalogDatabase(catalog := Catalog(FolderStore(tmp_path), tmp_path), tmp_path / "index", wait=0)
    catalog.write({hashed("a"): record("a", "x")})
    database._in_use.acquire()
    assert database.load([hashed("a")]) == {hashed("a"): record("a", "x")}
    threading.Timer(0.1, database._in_use.release).start()
    assert database.count(Filter()) == 1
