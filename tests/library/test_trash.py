"""Nothing that a user made is lost: labels stay with their shapes, and what is displaced can be had back."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import trimesh

from sketchshape import ConflictError, InputError, NotFoundError
from sketchshape.sync import syncing
from tests import mesh_files as saved
from tests.library.test_collections import fates, labelled, labels, write
from tests.samples import SKETCHES, one_quick, wedges, write_wedge

CHAIR = SKETCHES / "chair.png"
BALL = trimesh.creation.icosphere(1).export(file_type="obj").encode()


def content(library, entry):
    return next(iter(library.files(entry.trashed.key if entry.trashed else entry.id).values()))


@pytest.mark.served_quickly
def test_differences_that_are_sent_at_once_all_stay_and_a_stale_whole_value_is_refused(library, tmp_path):
    [added] = library.add(write_wedge(tmp_path / "a.obj"), tags=["old"], metadata={"k": "v"})
    seen, marks = library.get(added.id), list("abcdef")
    with ThreadPoolExecutor(len(marks)) as pool:
        list(pool.map(lambda mark: library.update(added.id, add_tags=[mark], set_metadata={mark: "1"}), marks))
    with pytest.raises(ConflictError, match="has changed since"):
        library.update(added.id, tags=["mine"], revision=seen.revision)
    now = library.update(added.id, remove_tags=["old"], unset_metadata=["k"], revision=library.get(added.id).revision)
    assert (now.tags, now.metadata) == (tuple(marks), dict.fromkeys(marks, "1"))


def test_a_sync_that_was_planned_before_an_update_does_not_undo_it(served, tmp_path, monkeypatch):
    [added] = served.add(path := write_wedge(tmp_path / "a.obj"))
    real = syncing.read_mesh_file

    def update_first(*given, **options):
        served.update(added.id, name="mine", add_tags=["theirs"], up="-z")
        return real(*given, **options)

    monkeypatch.setattr(syncing, "read_mesh_file", update_first)
    served.add(write_wedge(path, 5), tags=["ours"])
    entry = served.get(added.id)
    assert (entry.name, entry.tags, entry.up, entry.size) == ("mine", ("ours", "theirs"), "-z", (2, 5, 1))


@pytest.mark.slow
def test_two_syncs_that_meet_a_new_file_together_give_it_one_entry(served, tmp_path, monkeypatch):
    path, real = write_wedge(tmp_path / "a.obj"), syncing.read_mesh_file

    def add_first(*given, **options):
        monkeypatch.undo()
        served.add(path, tags=["theirs"])
        return real(*given, **options)

    monkeypatch.setattr(syncing, "read_mesh_file", add_first)
    [added] = served.add(path, tags=["ours"])
    assert [entry.tags for entry in served.list()] == [served.update(added.id).tags] == [("ours", "theirs")]


@pytest.mark.parametrize(
    ("heights", "statuses"),
    one_quick(
        ([5, 2], ["updated", "updated", "removed"]),
        ([2, 5, 1], ["updated"] * 3),
        ([5], ["updated", "removed", "removed"]),
        ([1, 2, 9], ["updated", "updated", "added", "removed"]),
        ([1, 2, 5.1], ["updated"] * 3),
    ),
)
@pytest.mark.served_quickly
def test_labels_follow_their_plates_when_a_project_is_rearranged(library, tmp_path, heights, statuses):
    for result, height in zip(
        library.add(write(tmp_path / "in", {"p.3mf": saved.project([1, 2, 5])})), (1, 2, 5), strict=True
    ):
        library.update(result.id, tags=[str(height)])
    results = library.add(write(tmp_path / "in", {"p.3mf": saved.project(heights)}))
    assert [result.status for result in results] == statuses
    found = [(entry.name.partition(":")[0].rstrip(")"), entry.size[2] / 2, entry.tags) for entry in library.list()]
    assert found == [
        ("p.3mf" + f" (plate {n}" * (len(heights) > 1), pytest.approx(its), (str(int(its)),) * (its != 9))
        for n, its in enumerate(heights, start=1)
    ]
    assert {result.status for result in library.add(tmp_path / "in")} == {"unchanged"}
    library.add(write(tmp_path / "in", {"p.3mf": saved.project([1, 2, 5])}))
    assert [entry.tags for entry in library.list()] == [("1",), ("2",), ("5",)]


@pytest.mark.parametrize(
    "half",
    one_quick(
        BALL[: BALL.rindex(b"\nf", 0, -400) + 1], BALL[:-401], BALL[:-401] + bytes(401), b"# new\n" + BALL[:-401]
    ),
    ids=range(4),
)
def test_a_half_copied_file_does_not_replace_a_whole_one(library, tmp_path, half):
    [added] = library.add(write(tmp_path / "in", {"ball.obj": BALL}), up="y")
    [result] = library.add(write(tmp_path / "in", {"ball.obj": half}))
    assert (result.status, library.files(added.id)) == ("refused", {"ball.obj": BALL})
    assert library.add(write(tmp_path / "in", {"ball.obj": half.rstrip(b"\0").rpartition(b"\n")[0] + b"\n# end\n"}))[
        0
    ].id


@pytest.mark.served_quickly
def test_an_edit_that_keeps_size_and_time_is_seen_and_its_earlier_version_can_be_had_back(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "in/a.obj", 3), up="-x")
    first, status = path.read_bytes(), path.stat()
    os.utime(write_wedge(path, 4), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert library.add(path.parent)[0].status == "updated"
    library.update(added.id, add_tags=["since"])
    [earlier] = library.trash()
    assert (earlier.trashed.reason, content(library, earlier), library.get(added.id).up) == ("replaced", first, "-x")
    [back] = library.restore(earlier.trashed.key)
    path.touch()
    assert library.add(path.parent)[0].status == "unchanged"
    assert (content(library, back), library.get(added.id).tags) == (first, ("since",))
    assert [content(library, entry) for entry in library.trash()] == [path.read_bytes()]
    assert library.add(write_wedge(path, 5))[0].status == "updated"


@pytest.mark.served_quickly
def test_a_removed_file_stays_out_of_its_folders_sync_and_comes_back_with_its_labels(library, tmp_path):
    wedges(tmp_path / "in", 2)
    before = labelled(library, tmp_path / "in")
    library.remove("mine 0")
    assert [hit.name for hit in library.search(CHAIR)] == ["mine 1"]
    folder = (tmp_path / "in").rename(tmp_path / "moved")
    left_out, kept = library.add(folder)
    assert (left_out.status, "was removed" in left_out.error, kept.status) == ("skipped", True, "moved")
    library.restore("mine 0")
    assert (labels(library), library.trash()) == (before, [])
    library.add(folder)
    library.remove(left_out.id)
    assert library.add(folder / "000.obj")[0].status == "added"
    assert (labels(library), library.trash()) == (before, [])


def test_what_is_dropped_for_good_leaves_no_bytes_and_still_stays_out(library, store, tmp_path):
    first, second = library.add(wedges(tmp_path / "in", 2), tags=["secret"])
    library.add(write_wedge(tmp_path / "in/000.obj", 7))
    library.remove(first.id, undoable=False)
    library.remove(second.id)
    assert [entry.id for entry in library.trash()] == [second.id]
    assert (library.empty_trash(), library.trash(), library.check()) == (1, [], [])
    assert not [key for kind in ("originals/", "meshes/", "features/", "holders/") for key in store.keys(kind)]
    assert not any(b"secret" in store.get(key) for key in store.keys("left-out/"))
    with pytest.raises(NotFoundError):
        library.restore(second.id)
    assert [result.status for result in library.add(tmp_path / "in")] == ["skipped"] * 2
    assert [result.status for result in library.add(tmp_path / "in", include_removed=True)] == ["added"] * 2


@pytest.mark.slow
def test_a_pruned_entry_comes_back_with_its_file_and_not_with_another_of_its_name(library, tmp_path):
    *paths, _ = wedges(tmp_path / "in", 3)
    before = labelled(library, tmp_path / "in")
    away = [shutil.move(path, tmp_path) for path in paths]
    library.add(tmp_path / "in", prune=True)
    shutil.move(away[0], tmp_path / "in/back.obj")
    write_wedge(paths[1], 9)
    assert fates(library.add(tmp_path / "in"), tmp_path / "in")["back.obj"] == "added"
    assert sorted(entry.name for entry in library.list()) == ["001.obj", "mine 0", "mine 2"]
    library.restore("mine 1")
    assert before.items() <= labels(library).items()


@pytest.mark.served_quickly
def test_an_older_export_undoes_nothing_and_a_later_one_counts(library, tmp_path):
    first, second = library.add(wedges(tmp_path / "in", 2), tags=["old"], metadata={"k": "old"})
    library.export(tmp_path / "older.zip")
    library.update(first.id, name="mine", tags=["new"], metadata={"k": "new"})
    library.add(edited := write_wedge(tmp_path / "in/001.obj", 7))
    results = {result.id: result.status for result in library.import_(tmp_path / "older.zip")}
    entry = library.get(first.id)
    assert (entry.name, entry.tags, entry.metadata) == ("mine", ("new", "old"), {"k": "new"})
    assert (results[second.id], library.files(second.id)) == ("skipped", {"001.obj": edited.read_bytes()})
    library.export(tmp_path / "later.zip")
    expected = labels(library)
    library.remove(list(expected), undoable=False)
    for name in ("older.zip", "later.zip"):
        library.import_(tmp_path / name)
    assert labels(library) == expected


@pytest.mark.slow
def test_labels_that_an_own_id_overwrites_are_in_the_trash(library, tmp_path):
    library.add(path := write_wedge(tmp_path / "a.obj"), id="own", tags=["first"])
    library.add(path, id="own", tags=["second"])
    [earlier] = library.trash()
    assert (library.get("own").tags, earlier.trashed.reason) == (("second",), "overwritten")
    assert library.restore(earlier.trashed.key)[0].tags == ("first", "second")


@pytest.mark.slow
def test_a_removed_file_does_not_take_back_an_id_that_another_has_now(library, tmp_path):
    first, second = wedges(tmp_path, 2)
    library.remove(library.add(first, id="own")[0].id)
    library.add(second, id="own")
    assert (library.add(first)[0].id != "own", library.get("own").source) == (True, str(second))


def test_an_upload_asks_about_every_namesake_and_a_replacement_outlasts_a_sync(library, tmp_path):
    files = [write_wedge(tmp_path / f"in/{folder}/clip.obj", height) for height, folder in enumerate("ab", start=1)]
    first, second = library.add(tmp_path / "in", tags=["t"])
    library.update(second.id, up="-z")
    new, heard = write_wedge(tmp_path / "new.obj", 9).read_bytes(), []
    for name, edits in [("elsewhere/clip.obj", "ask"), ("clip.obj", "replace")]:
        with pytest.raises(InputError, match="another file of its name"):
            library.upload(name, new, edits=edits, on_result=heard.append)
    assert [result.namesakes for result in heard] == [(first.id, second.id)] * 2
    entry = library.upload("elsewhere/clip.obj", new, replaces=second.id)
    assert (entry.id, entry.name, entry.tags, entry.up) == (second.id, "b/clip.obj", ("t",), "-z")
    assert [result.status for result in library.add(tmp_path / "in")] == ["unchanged"] * 2
    assert [content(library, each) for each in (entry, *library.trash())] == [new, files[1].read_bytes()]


@pytest.mark.slow
def test_an_uploaded_project_replaces_each_plate_by_its_shape(library):
    library.upload("p.3mf", saved.project([1, 2, 5]))
    for entry in library.list():
        library.update(entry.id, tags=[str(round(entry.size[2] / 2))])
    library.upload("p.3mf", saved.project([5, 2, 1]), edits="replace")
    assert [(entry.size[2] / 2, entry.tags) for entry in library.list()] == [(5, ("5",)), (2, ("2",)), (1, ("1",))]
