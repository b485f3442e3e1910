"""Damage is named, stops no work on other entries, and is mended as far as it can be, wherever a library lives."""

import zipfile

import pytest

import sketchshape
from sketchshape import Damage, LibraryError
from sketchshape.catalog import layout
from tests.damage import HARMS, harm, keys_of
from tests.samples import SKETCHES, one_quick, wedges, write_wedge

CHAIR = SKETCHES / "chair.png"


@pytest.fixture
def files(library, tmp_path):
    """Two are in the library, as "0" and "1". A test must leave it sound."""
    paths = wedges(tmp_path / "in", 2)
    for number, path in enumerate(paths):
        library.add(path, id=str(number), tags=["mine"], up="y")
    yield paths
    assert library.check() == []


def found_by_search(library):
    return sorted(hit.id for hit in library.search(CHAIR))


@pytest.mark.parametrize("how", one_quick(*HARMS))
@pytest.mark.served_quickly
def test_each_object_is_named_and_comes_back_with_its_labels(library, store, files, how):
    before, keys, other = library.search(CHAIR), keys_of(store, "0"), keys_of(store, "1")
    outcomes = {keys["original"]: "restored", keys["features"]: "rebuilt", other["mesh"]: "rebuilt"}
    for key in outcomes:
        harm(store, key, how)
    store.delete(other["holder"])
    found = {damage.key: (damage.problem, damage.names, damage.outcome) for damage in library.check()}
    names = {key: ("001.obj" if key in other.values() else "000.obj",) for key in [*outcomes, other["holder"]]}
    assert found == {key: (HARMS[how] if key in outcomes else "missing", names[key], "found") for key in names}
    repaired = {damage.key: damage.outcome for damage in library.check(repair=True)}
    assert repaired == outcomes | {other["holder"]: "rebuilt"}
    assert (library.search(CHAIR), library.files("0")) == (before, {"000.obj": files[0].read_bytes()})


def test_a_cut_short_original_is_not_downloaded_or_exported_and_adding_it_again_mends_it(
    library, store, files, tmp_path
):
    library.export(backup := tmp_path / "backup.zip")
    whole = backup.read_bytes()
    harm(store, keys_of(store, "0")["original"])
    harm(store, keys_of(store, "1")["mesh"])
    with pytest.raises(LibraryError, match=r"000\.obj.*damaged.*check --repair"):
        library.download("0", tmp_path / "out")
    with pytest.raises(LibraryError, match=r"incomplete\.zip has 1 entries, and lacks 1 .*000\.obj"):
        library.export(backup)
    assert (backup.read_bytes(), (tmp_path / "out").exists()) == (whole, False)
    with sketchshape.open(tmp_path / "copy") as copy:
        assert [result.status for result in copy.import_(tmp_path / "backup.incomplete.zip")] == ["added"]
    assert [result.status for result in library.add(tmp_path / "in")] == ["updated", "updated"]
    assert [entry.tags for entry in library.list()] == [("mine",)] * 2


@pytest.mark.slow
def test_an_upload_or_an_import_mends_what_it_has_the_bytes_for(library, store, files, tmp_path):
    library.export(tmp_path / "backup.zip")
    for entry_id in "01":
        harm(store, keys_of(store, entry_id)["original"], "flip")
    assert library.upload("again.obj", files[0].read_bytes()).id == "0"
    assert {result.id: result.status for result in library.import_(tmp_path / "backup.zip")}["1"] == "updated"


def test_what_is_lost_for_good_is_set_aside_and_the_rest_stays(library, store, files):
    first, second = keys_of(store, "0"), keys_of(store, "1")
    for key in (first["original"], second["original"], second["mesh"]):
        harm(store, key)
    write_wedge(files[0], height=7)
    files[1].unlink()
    remains = store.get(second["original"]), store.get(second["entry"])
    assert {damage.outcome for damage in library.check(repair=True)} == {"set aside"}
    assert [entry.id for entry in library.list()] == found_by_search(library) == ["0"]
    assert tuple(store.get(layout.SET_ASIDE + second[kind]) for kind in ("original", "entry")) == remains


@pytest.mark.parametrize("how", one_quick("cut", "flip", "delete"))
def test_one_bad_entry_stops_nothing_else(library, store, files, tmp_path, how):
    assert found_by_search(library) == ["0", "1"]
    keys = keys_of(store, "0")
    harm(store, keys["entry"], how)
    assert library.add(write_wedge(tmp_path / "new.obj", 9), id="2")[0].status == "added"
    assert {"1", "2"} <= {entry.id for entry in library.list()}
    if how != "delete":
        with pytest.raises(LibraryError, match="has 2 entries, and lacks 1"):
            library.export(tmp_path / "all.zip")
        assert zipfile.is_zipfile(tmp_path / "all.zip")
    [found] = library.check()
    assert (found.key, found.problem) == (keys["entry"], HARMS[how])
    [mended] = library.check(repair=True)
    is_back = mended.outcome != "set aside"  # if the database had read it
    assert [entry.id for entry in library.list()] == sorted(found_by_search(library)) == ["0"] * is_back + ["1", "2"]
    assert is_back or store.get(layout.SET_ASIDE + keys["original"]) == files[0].read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["cut", "delete"])
def test_the_manifest_is_made_again(library, store, files, how):
    harm(store, layout.MANIFEST, how)
    with pytest.raises(LibraryError, match=r"manifest\.json.*check --repair"):
        library.search(CHAIR)
    assert library.check(repair=True) == [Damage(layout.MANIFEST, HARMS[how], outcome="rebuilt")]
    assert found_by_search(library) == ["0", "1"]


@pytest.mark.parametrize("name", one_quick("\\lead.obj", "..\\up.obj", "C:\\drive.obj"))
def test_a_name_with_a_backslash_is_downloaded_and_imported(library, tmp_path, name):
    [added] = library.add(path := write_wedge(tmp_path / "in" / name))
    assert library.download(added.id, tmp_path / "out") == tmp_path / "out" / name
    library.export(tmp_path / "all.zip")
    with sketchshape.open(tmp_path / "copy") as copy:
        copy.import_(tmp_path / "all.zip")
        assert copy.files(added.id) == {name: path.read_bytes()}
