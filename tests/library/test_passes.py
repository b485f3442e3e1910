"""Adding in passes: every file is listed first, and is reported added only once it can be found."""

import pytest

import sketchshape
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.writer import preparing
from tests.commands import json_lines, run
from tests.samples import SKETCHES, TINY_MODEL, copy_examples, wedges
from tests.stack import eventually

CHAIR = SKETCHES / "chair.png"


class Stopped(Exception):
    pass


def stop(*_):
    raise Stopped


@pytest.mark.served_quickly
def test_all_are_listed_and_can_be_tagged_before_any_is_reported_and_each_is_found_by_then(library, tmp_path):
    files, told = wedges(tmp_path / "in", 4), []

    def meanwhile(waiting):
        if not told:
            told.append([entry.name for entry in library.list(size=(1, 9))])
            library.update(library.get("003.obj").id, add_tags=["early"])

    def found(result):
        told.append(result.status)
        assert result.id in {hit.id for hit in library.search(CHAIR)}

    results = library.add(files, on_waiting=meanwhile, on_result=found)
    assert told == [[file.name for file in files], *["added"] * 4]
    assert [result.path for result in results] == list(map(str, files))
    assert (library.get("003.obj").tags, library.search(CHAIR).waiting, library.overview().waiting) == (
        ("early",),
        0,
        {},
    )


def test_an_upload_that_nobody_waits_for_is_listed_at_once_and_found_later(library, tmp_path):
    [file], told = wedges(tmp_path, 1), []
    entry = library.upload("a.obj", file.read_bytes(), wait=False, on_result=told.append)
    assert (told[0].status, entry.size) == ("listed", (2, 1, 1))
    assert eventually(lambda: library.search(CHAIR))[0].id == entry.id


def test_an_add_that_is_stopped_goes_on_without_reading_or_embedding_anything_twice(library, tmp_path, monkeypatch):
    files = wedges(tmp_path / "in", 3)
    with pytest.raises(Stopped):
        library.add(files, on_waiting=stop)
    assert len(library.list()) == 3
    monkeypatch.setattr("sketchshape.sync.syncing.read_mesh_file", None)
    assert {result.status for result in library.add(files)} <= {"added", "unchanged"}  # a server goes on by itself
    assert (len(library.search(CHAIR)), library.check()) == (3, [])


@pytest.fixture
def listed(tmp_path):
    """An embedded library, and the files that an add had listed when it was stopped."""
    library, files = sketchshape.open(tmp_path / "library", model=TINY_MODEL), wedges(tmp_path / "in", 3)
    with pytest.raises(Stopped):
        library.add(files, on_waiting=stop)
    return library, files


def test_entries_that_wait_are_counted_by_a_search_and_are_no_damage(listed, tmp_path):
    library, files = listed
    assert (library.search(CHAIR), library.search(CHAIR, name="001").waiting, library.check()) == ([], 1, [])
    assert library.overview().waiting == {"kind": 3, "look": 3}
    done = run("search", CHAIR, "--library", tmp_path / "library", "--json")
    assert (json_lines(done.stdout)[0]["waiting"], "3 entries were not searched" in done.stderr) == (3, True)
    library.export(tmp_path / "all.zip")
    other = sketchshape.open(tmp_path / "other")
    assert ({result.status for result in other.import_(tmp_path / "all.zip")}, len(other.search(CHAIR))) == (
        {"added"},
        3,
    )
    assert [result.status for result in library.add(files[0])] == ["added"]
    library.reindex()
    assert len(library.search(CHAIR)) == 3


def test_a_pass_yields_to_what_was_done_to_its_entry_while_it_was_embedded(listed, monkeypatch):
    (library, files), real = listed, LocalEmbedder.embed
    removed, turned, replaced = (library.get(file.name).id for file in files)

    def embed(*given):
        monkeypatch.setattr(LocalEmbedder, "embed", real)
        library.remove(removed)
        library.update(turned, up="-x")
        library.upload("b.obj", files[0].read_bytes(), replaces=replaced)
        return real(*given)

    monkeypatch.setattr(preparing.Preparer, "_is_full", lambda *_: False)
    monkeypatch.setattr(LocalEmbedder, "embed", embed)
    assert [result.status for result in library.add(files)] == ["skipped", "added", "added"]
    assert (library.get(turned).up, library.get(replaced).size, library.check()) == ("-x", (2, 1, 1), [])
    assert library.search(like=files[0])[0].score == pytest.approx(1, abs=0.01)


def test_a_file_that_is_edited_is_found_all_through_its_sync(listed, monkeypatch):
    library, files = listed
    library.add(files)
    files[1].write_bytes(files[1].read_bytes().replace(b"v 2 0 0", b"v 5 0 0"))
    assert [result.status for result in library.add(files, on_waiting=stop)] == ["unchanged", "updated", "unchanged"]


def test_with_the_default_model_drawings_find_all_after_the_look_pass_which_also_stands_them_up(tmp_path, monkeypatch):
    library, seen = sketchshape.open(tmp_path / "library"), []
    files = [*copy_examples(tmp_path / "in", "chair_oak", "lamp_shade"), *wedges(tmp_path / "in", 1)]

    def meanwhile(waiting):
        if waiting.get("look") == 3:
            assert len(library.engine.catalog.find(library.get("000.obj").id).doubts) > 1
        if waiting == {"kind": 3}:
            drawn, worded = library.search(CHAIR), library.search(text="chair")
            seen.append((drawn[0].name, len(drawn), drawn.waiting, worded, worded.waiting))
            assert len(library.search(like="lamp_shade.glb")) == 2

    library.add(files, on_waiting=meanwhile)
    assert seen == [("chair_oak.glb", 3, 0, [], 3)]
    assert library.get("chair_oak.glb").words[0] == "chair"
    alone = sketchshape.open(tmp_path / "alone")
    alone.add(files[2])
    assert (library.get("000.obj").up, library.check()) == (alone.get("000.obj").up, [])
