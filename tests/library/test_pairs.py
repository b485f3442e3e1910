"""This is it: drawings that are kept with the entries that they meant."""

import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sketchshape
from sketchshape import Drawing, InputError, LibraryError, NotFoundError
from sketchshape.api.limits import MAX_PAIRS
from sketchshape.catalog.layout import drawing_key
from tests import drawings
from tests.damage import HARMS, harm
from tests.library.test_drawings import assert_same, kinds
from tests.samples import SKETCHES, TINY_MODEL, one_quick, wedges, write_wedge

CHAIR, LAMP = SKETCHES / "chair.png", SKETCHES / "lamp.png"


def tick(number):
    """Strokes, which differ with the number."""
    return [[[0, 0, 220], [0, 220, 220 - 2 * number]]]


def stored(store):
    return set(store.keys("drawings/"))


def keys(*pairs):
    return {drawing_key(pair.digest) for pair in pairs}


@pytest.mark.served_quickly
def test_a_drawing_is_kept_only_when_asked_and_once_and_goes_with_its_last_pair(library, store, tmp_path):
    a, b = (result.id for result in library.add(wedges(tmp_path, 2)))
    before, start = library.overview().revision, time.time()
    hits = library.search(CHAIR)
    library.read(CHAIR)
    assert (library.pairs(), stored(store), library.overview().revision) == ([], set(), before)

    first, other = library.add_pair(CHAIR, a), library.add_pair(CHAIR, "001.obj")
    assert library.add_pair(CHAIR.read_bytes(), a) == first
    assert (first.entry, other.entry, start < first.time < other.time < time.time()) == (a, b, True)
    assert (library.pairs(), library.pairs(b), stored(store)) == ([first, other], [other], keys(first))
    assert_same(library.search(library.pair_drawing(first.id)), hits)

    with pytest.raises(NotFoundError, match="no pair has the id 'nothing'"):
        library.remove_pairs([first.id, "nothing"])
    library.remove_pairs(first.id)
    assert (library.pairs(), stored(store)) == ([other], keys(other))
    library.remove_pairs([other.id])
    assert (library.pairs(), stored(store)) == ([], set())
    with pytest.raises(NotFoundError):
        library.pair_drawing(first.id)
    told = [(event.action, event.before, event.after) for event in library.history(a, count=2)]
    assert told == [("unpaired", {f"pair.{first.id}": "kept"}, {}), ("paired", {}, {f"pair.{first.id}": "kept"})]


def test_pairs_outlast_all_that_changes_their_entry_and_go_to_the_trash_with_it(library, store, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "in/a.obj"))
    kept, deleted = library.add_pair(CHAIR, added.id), library.add_pair(LAMP, added.id)
    library.update(added.id, name="b", up="z", tags=["new"])
    library.add(write_wedge(path, 2).parent)
    library.add(path.rename(tmp_path / "in/c.obj").parent)
    library.upload("d.obj", write_wedge(tmp_path / "d.obj", 3).read_bytes(), id=added.id)
    assert library.pairs() == [kept, deleted]

    library.remove_pairs(deleted.id)
    assert stored(store) == keys(kept)  # though the trash has versions from before
    library.restore(library.trash()[-1].trashed.key)
    assert library.pairs() == [kept]

    library.remove(added.id)
    assert (library.pairs(), stored(store), library.check()) == ([], keys(kept), [])
    library.restore(added.id)
    assert library.pairs() == [kept]
    library.remove(added.id)
    library.empty_trash()
    assert (stored(store), list(store.keys("holders/"))) == (set(), [])


@pytest.mark.slow
def test_pairs_outlast_a_change_of_model_and_come_back_with_a_pruned_file(library, two_view_model, tmp_path):
    first, _ = wedges(folder := tmp_path / "in", 2)
    pair = library.add_pair(CHAIR, library.add(folder, link=True)[0].id)
    library.reindex()
    library.reindex(two_view_model)
    assert_same(library.search(library.pair_drawing(pair.id)), library.search(CHAIR))
    first.rename(away := tmp_path / "away")
    library.add(folder, link=True, prune=True)
    assert library.pairs() == []
    library.add(away.rename(first).parent, link=True)
    assert (library.pairs(), library.check()) == ([pair], [])


def test_an_export_carries_pairs_to_new_entries_and_to_known_ones(library, tmp_path):
    other = sketchshape.open(tmp_path / "other", model=TINY_MODEL)
    other.add(write_wedge(tmp_path / "a.obj"), id="a")
    first = other.add_pair(CHAIR, "a")
    other.export(export := tmp_path / "export.zip")
    library.import_(export)
    own, second = library.add_pair(tick(0), "a"), other.add_pair(LAMP, "a")
    other.export(export)
    assert [library.import_(export)[0].status for _ in range(2)] == ["updated", "unchanged"]
    assert library.pairs() == [first, own, second]
    library.export(export)
    other.import_(export)
    assert (other.pairs(), other.check()) == ([first, own, second], [])


@pytest.mark.parametrize("how", one_quick("delete", "flip"))
def test_a_damaged_drawing_is_named_and_can_be_brought_again_or_set_aside(library, store, tmp_path, how):
    library.add(write_wedge(tmp_path / "in/a.obj"))
    pair, sound = library.add_pair(CHAIR, "a.obj"), library.add_pair(LAMP, "a.obj")
    library.export(backup := tmp_path / "backup.zip")
    harm(store, key := drawing_key(pair.digest), how)
    assert [(each.key, each.problem, each.names) for each in library.check()] == [(key, HARMS[how], ("a.obj",))]
    assert [result.status for result in library.add(tmp_path / "in")] == ["unchanged"]
    with pytest.raises(LibraryError, match="check --repair"):
        library.pair_drawing(pair.id)
    with pytest.raises(LibraryError, match=f"the pair {pair.id} of a.obj"):
        library.export(tmp_path / "part.zip")
    (other := sketchshape.open(tmp_path / "other")).import_(tmp_path / "part.zip")
    assert (other.pairs(), other.check()) == ([sound], [])

    for mend in (lambda: library.import_(backup), lambda: library.add_pair(CHAIR, "a.obj")):
        mend()
        assert (library.pairs(), library.check()) == ([pair, sound], [])
        harm(store, key, how)
    assert [each.outcome for each in library.check(repair=True)] == ["set aside"]
    assert (library.pairs(), stored(store), library.check()) == ([sound], keys(sound), [])
    assert library.files(pair.entry)


@pytest.mark.slow
def test_an_export_with_an_altered_drawing_is_refused(library, tmp_path):
    (other := sketchshape.open(tmp_path / "other", model=TINY_MODEL)).add(write_wedge(tmp_path / "a.obj"), id="a")
    other.add_pair(CHAIR, "a")
    other.export(tmp_path / "export.zip")
    with zipfile.ZipFile(tmp_path / "export.zip") as whole, zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        for key in whole.namelist():
            bad.writestr(key, b"P4" if key.startswith("drawings/") else whole.read(key))
    [result] = library.import_(tmp_path / "bad.zip")
    assert (result.status, "a drawing of a.obj" in result.error) == ("refused", True)


def test_pairs_that_are_kept_at_once_all_stay_and_bad_ones_are_refused(library, tmp_path):
    library.add(write_wedge(tmp_path / "a.obj"), id="a")
    revision = library.get("a").revision
    with ThreadPoolExecutor(4) as pool:
        kept = set(pool.map(lambda number: library.add_pair(tick(number), "a"), range(8)))
    library.update("a", name="b", revision=revision)  # which a pair does not make stale
    with pytest.raises(NotFoundError):
        library.add_pair(CHAIR, "nothing")
    for wrong in (None, b"junk", Drawing(np.full((256, 256), 255, np.uint8)), Drawing(np.zeros((9, 9), np.uint8))):
        with pytest.raises(InputError):
            library.add_pair(wrong, "a")
    with pytest.raises(InputError, match="at most 4 sketches"):
        library.add_pair(CHAIR, "a", other_sides=[LAMP] * 4)
    assert (len(kept), set(library.pairs())) == (8, kept)


@pytest.mark.slow
def test_an_entry_has_a_limited_number_of_pairs(library, store, tmp_path):
    library.add(write_wedge(tmp_path / "a.obj"), id="a")
    pairs = [library.add_pair(tick(number), "a") for number in range(MAX_PAIRS)]
    with pytest.raises(InputError, match="101 kept drawings, and the limit is 100; delete some first"):
        library.add_pair(CHAIR, "a")
    assert (library.add_pair(tick(0), "a"), stored(store)) == (pairs[0], keys(*pairs))


@pytest.mark.slow
def test_a_kept_page_searches_as_it_did(default_library):
    library, sheet = drawings.add_parts(default_library), drawings.plate_sheet(10)
    book, views = drawings.pdf_of(drawings.text_page(), drawings.bush_section()), library.read(sheet)
    for sketch, options, kept in [
        (sheet, {}, ["view"] * 3),
        (sheet, {"as_drawn": True}, ["sketch"]),
        (views[0], {"other_sides": views[2:]}, ["view"] * 2),
        (sheet, {"other_sides": [CHAIR, LAMP]}, ["view", "sketch", "sketch", "view"]),
        (book, {"page": 2}, ["section"]),
        (book, {"page": 1}, ["sketch"]),
    ]:
        drawing = library.pair_drawing((pair := library.add_pair(sketch, "plate", **options)).id)
        assert kinds(library.read(drawing)) == kinds(drawing.views) == kept
        assert library.add_pair(drawing, "plate") == pair
        for mode in ("fast", "refined"):
            assert_same(library.search(drawing, mode=mode), library.search(sketch, mode=mode, **options))
