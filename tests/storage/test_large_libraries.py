"""What must not cost more as a library grows. Costs are counted in calls of the store, which no machine changes."""

from collections import Counter

import pytest

import sketchshape
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.catalog.changelog import LONGEST
from sketchshape.store.folder import FolderStore
from tests.samples import SKETCHES, TINY_MODEL, wedges, write_wedge

CHAIR = SKETCHES / "chair.png"


@pytest.fixture
def library(tmp_path):
    return sketchshape.open(tmp_path / "library", model=TINY_MODEL)


@pytest.fixture
def touched(monkeypatch):
    """The keys that are read, listed or written, counted."""
    counts, keys = Counter(), FolderStore.keys

    def counted(real):
        return lambda store, key, *more: counts.update([key]) or real(store, key, *more)

    for method in ("get", "has", "put", "delete"):
        monkeypatch.setattr(FolderStore, method, counted(getattr(FolderStore, method)))
    monkeypatch.setattr(FolderStore, "keys", lambda *asked: (counts.update([key]) or key for key in keys(*asked)))
    return counts


def test_opening_adding_and_searching_touch_only_the_new_entry(library, touched, tmp_path):
    library.add(wedges(tmp_path, 3))
    library.search(CHAIR)
    touched.clear()
    with sketchshape.open(tmp_path / "library") as again:
        again.add(write_wedge(tmp_path / "new.obj", height=9), id="new")
        assert len(again.search(CHAIR)) == 4
    assert {key for key in touched if key.startswith("entries/")} == {layout.entry_key(hashed("new"))}
    assert len({key for key in touched if key.startswith("features/")}) == 2  # its kind and its look


def test_a_copy_among_many_costs_what_one_among_few_does_to_add_and_to_remove(library, touched, tmp_path):
    def costs():
        library.count()  # which reads what the last change wrote
        touched.clear()
        library.add(write_wedge(tmp_path / "one.obj"), id="one", up="y")
        library.remove("one", undoable=False)
        return sum(count for key, count in touched.items() if not key.startswith("log/"))  # which is kept short

    library.add(write_wedge(tmp_path / "first.obj"), up="y")
    among_few = costs()
    library.add([write_wedge(tmp_path / f"{n}.obj") for n in range(100)], up="y")
    assert costs() == among_few


def test_the_trash_is_emptied_at_the_first_change_after_its_time(library, tmp_path, monkeypatch):
    [added] = library.add(write_wedge(tmp_path / "in/a.obj"))
    monkeypatch.setattr("sketchshape.catalog.trash.KEPT_SECONDS", -1)
    library.remove(added.id)
    assert list(tmp_path.glob("library/originals/*/*"))
    assert [result.status for result in library.add(tmp_path / "in")] == ["skipped"]
    assert not [
        path for kind in ("originals", "meshes", "holders", "trash") for path in tmp_path.glob(f"library/{kind}/*")
    ]


def test_churn_keeps_the_log_short_and_never_builds_the_index_again(library, touched, tmp_path):
    steady, changing = library.add(wedges(tmp_path, 2))
    library.search(CHAIR)
    touched.clear()
    for number in range(3 * LONGEST):
        library.update(changing.id, name=str(number))
        assert len(list(tmp_path.glob("library/log/*"))) <= LONGEST
    assert {hit.name for hit in library.search(CHAIR)} == {"000.obj", str(number)}
    assert layout.entry_key(hashed(steady.id)) not in touched
