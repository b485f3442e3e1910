"""What every library does with entries, wherever it lives."""

import hashlib
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import sketchshape
from sketchshape import InputError, NotFoundError
from sketchshape.catalog.layout import decode_record, encode_record
from sketchshape.sync import syncing
from tests.samples import SKETCHES, copy_examples, one_quick, write_wedge

CHAIR = SKETCHES / "chair.png"
AWKWARD = 'a"] or true or ["\\ ../椅子'


def statuses(results):
    return {os.path.basename(result.path): result.status for result in results}  # noqa: PTH119


@pytest.mark.served_quickly
def test_an_added_file_is_described_by_its_entry(library, tmp_path):
    path = write_wedge(tmp_path / "in/Möbel 椅子/Wedge.OBJ")
    write_wedge(tmp_path / "in/.hidden/skipped.obj")
    (tmp_path / "in/texture.png").touch()
    [result] = library.add(tmp_path / "in", tags=["b", "a"], metadata={"maker": "x"}, up="y")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert result == sketchshape.AddResult(str(path), "added", result.id, 4)
    expected = sketchshape.Entry(
        result.id, "Möbel 椅子/Wedge.OBJ", str(path), digest, ("a", "b"), {"maker": "x"}, 4, "y"
    )
    assert library.list() == [library.get(result.id)] == [expected]


@pytest.mark.served_quickly
def test_a_bad_file_is_named_and_the_rest_are_added(library, tmp_path):
    write_wedge(tmp_path / "in/a.obj")
    (tmp_path / "in/b.stl").touch()
    (tmp_path / "in/c.obj").write_text("v 0 0 0\n")
    write_wedge(tmp_path / "in/d.obj")
    results = library.add([tmp_path / "in", tmp_path / "absent.obj"])
    assert [result.status for result in results] == ["added", "refused", "refused", "added", "refused"]
    assert "b.stl: it is empty" in results[1].error
    assert "c.obj: it has no faces" in results[2].error
    assert [entry.name for entry in library.list()] == ["a.obj", "d.obj"]


def test_adding_again_reads_only_what_changed(library, tmp_path, monkeypatch):
    same, edited, touched = (write_wedge(tmp_path / f"in/{name}.obj") for name in ("same", "edited", "touched"))
    library.add(tmp_path / "in")
    read, real = [], syncing.read_mesh_file
    monkeypatch.setattr(
        syncing, "read_mesh_file", lambda path, *more, **how: read.append(path) or real(path, *more, **how)
    )
    assert set(statuses(library.add(tmp_path / "in")).values()) == {"unchanged"}
    assert read == []

    write_wedge(edited, height=3.25)
    os.utime(touched, (1, 1))
    after = statuses(library.add(tmp_path / "in"))
    assert after == {same.name: "unchanged", edited.name: "updated", touched.name: "unchanged"}
    library.add(tmp_path / "in")
    assert sorted(read) == [edited, touched]
    assert library.list()[0].digest == hashlib.sha256(edited.read_bytes()).hexdigest()


def test_a_sync_keeps_what_the_user_set_and_a_broken_edit_keeps_the_entry(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "a.obj"))
    library.update(added.id, name="mine", tags=["kept"], metadata={"k": "v"})
    library.add(write_wedge(path, height=2.5), tags=["new"])
    entry = library.get(added.id)
    assert (entry.name, entry.tags, entry.metadata) == ("mine", ("kept", "new"), {"k": "v"})
    path.write_text("broken")
    assert library.add(path)[0].status == "refused"
    assert library.get(added.id) == entry


@pytest.mark.served_quickly
def test_an_own_id_replaces_its_entry_whole(library, tmp_path):
    chair, lamp = copy_examples(tmp_path, "chair_oak", "lamp_shade")
    library.add(chair, id=AWKWARD, tags=["old"])
    assert library.add(lamp, id=AWKWARD)[0].status == "updated"
    assert [(hit.id, hit.name, hit.tags) for hit in library.search(CHAIR)] == [(AWKWARD, lamp.name, ())]


def test_a_gltf_keeps_its_buffers_and_is_updated_when_one_changes(library, tmp_path):
    def write(depth):
        for name, data in trimesh.creation.box((1, 2, depth)).scene().export(file_type="gltf").items():
            if name != "model.gltf" or not (tmp_path / name).exists():
                (tmp_path / name).write_bytes(data)

    write(3)
    [added] = library.add(tmp_path / "model.gltf")
    write(5)
    assert library.add(tmp_path / "model.gltf")[0].status == "updated"
    assert trimesh.load_mesh(library.download(added.id, tmp_path / "out")).extents.tolist() == [1, 2, 5]


def test_equal_content_outlives_all_but_its_last_entry(library, tmp_path):
    first, second = library.add([write_wedge(tmp_path / "a.obj"), write_wedge(tmp_path / "b.obj")])
    library.remove(first.id)
    assert [hit.id for hit in library.search(CHAIR)] == [second.id]
    assert library.download(second.id, tmp_path / "out").read_bytes() == (tmp_path / "b.obj").read_bytes()
    library.remove([second.id])
    assert library.search(CHAIR) == library.list() == []


def test_removing_an_unknown_id_removes_nothing(library, tmp_path):
    [added] = library.add(write_wedge(tmp_path / "a.obj"))
    with pytest.raises(NotFoundError, match="'nope'"):
        library.remove([added.id, "nope"])
    assert len(library.list()) == 1


def test_a_removal_is_seen_by_nothing_until_it_is_restored_whole(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "a.obj"), tags=["t"])
    before, hits = library.list(), library.search(CHAIR)
    library.remove(added.id)
    assert library.search(CHAIR) == library.list() == []
    assert (library.export(tmp_path / "all.zip"), library.count(), library.labels().tags) == (0, 0, {})
    library.reindex()
    assert library.restore(added.id) == library.list() == before
    assert (library.search(CHAIR), library.files(added.id)) == (hits, {"a.obj": path.read_bytes()})


@pytest.mark.served_quickly
def test_browsing_gives_pages_in_order_and_the_labels_to_filter_by(library, tmp_path):
    for name, height in {"b/M10.obj": 10, "b/c/M8.obj": 30, "m9.obj": 20}.items():
        write_wedge(tmp_path / "in" / name, height)
    library.add(tmp_path / "in", tags=["t"])
    for asked, total, expected in [
        ({}, 3, ["b/c/M8.obj", "m9.obj", "b/M10.obj"]),
        ({"order": "smallest", "offset": 1, "count": 1}, 3, ["m9.obj"]),
        ({"order": "folder", "folder": "in/b"}, 2, ["b/M10.obj", "b/c/M8.obj"]),
    ]:
        page = library.browse(**asked)
        assert (page.total, [entry.name for entry in page.entries]) == (total, expected)
    assert (library.labels().folders, library.labels().tags) == ({"in": 3, "in/b": 2, "in/b/c": 1}, {"t": 3})


def test_prune_drops_only_files_gone_from_that_folder(library, tmp_path):
    _, gone, elsewhere = (write_wedge(tmp_path / name) for name in ("in/kept.obj", "in/gone.obj", "in2/other.obj"))
    library.add([tmp_path / "in", tmp_path / "in2"])
    gone.unlink()
    elsewhere.unlink()
    expected = {"kept.obj": "unchanged", "gone.obj": "removed"}
    assert statuses(library.add(tmp_path / "in", prune=True, dry_run=True)) == expected
    assert statuses(library.add(tmp_path / "in", prune=True)) == expected
    for folder in ("in2", "absent"):
        with pytest.raises(InputError, match="nothing was pruned"):
            library.add(tmp_path / folder, prune=True)
    assert [entry.name for entry in library.list()] == ["kept.obj", "other.obj"]


def test_a_dry_run_checks_files_and_changes_nothing(library, tmp_path):
    (tmp_path / "bad.obj").write_text("v 0 0 0")
    results = library.add([write_wedge(tmp_path / "a.obj"), tmp_path / "bad.obj"], dry_run=True)
    assert [(result.status, result.triangles) for result in results] == [("added", 4), ("refused", None)]
    assert library.list() == []


def test_a_linked_entry_is_searched_without_its_file_but_not_downloaded(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "a.obj"), link=True)
    assert library.download(added.id, tmp_path / "out").read_bytes() == path.read_bytes()
    write_wedge(path, height=2)
    assert len(library.search(CHAIR)) == 1
    with pytest.raises(InputError, match="changed since it was linked"):
        library.download(added.id, tmp_path / "out")


def test_a_download_overwrites_no_other_file(library, tmp_path):
    [added] = library.add(write_wedge(tmp_path / "a.obj"))
    other = write_wedge(tmp_path / "out/a.obj", height=2).read_bytes()
    with pytest.raises(InputError, match="another file"):
        library.download(added.id, tmp_path / "out")
    assert (tmp_path / "out/a.obj").read_bytes() == other


def test_a_given_up_axis_stands_a_shape_upright(library, tmp_path):
    trimesh.creation.box((1, 1, 5)).export(path := tmp_path / "post.stl")
    [added] = library.add(path, up="z")
    rows, columns = np.nonzero(np.asarray(library.view(added.id, 0, 0, size=100)) < 255)
    assert np.ptp(rows) / np.ptp(columns) == pytest.approx(5, rel=0.1)
    assert library.add(path)[0].status == "unchanged"
    assert library.add(path, up="x")[0].status == "updated"


@pytest.mark.served_quickly
def test_tags_filter_as_text_and_change_without_a_new_shape(library, tmp_path):
    chair, lamp = library.add(copy_examples(tmp_path, "chair_oak", "lamp_shade"), tags="all")
    before = {hit.id: hit.score for hit in library.search(CHAIR, match="instance")}
    library.update(lamp.id, tags=["all", AWKWARD], metadata={AWKWARD: "\0"})
    [hit] = library.search(CHAIR, match="instance", tags=["all", AWKWARD])
    assert (hit.id, hit.score, hit.metadata) == (lamp.id, pytest.approx(before[lamp.id]), {AWKWARD: "\0"})
    assert [entry.id for entry in library.list(tags=[AWKWARD])] == [lamp.id]
    assert library.search(CHAIR, tags=["al"]) == []
    assert library.get(chair.id).tags == ("all",)


@pytest.mark.parametrize(
    "arguments", [{"top_k": 0}, {"top_k": 10_001}, {"match": "kind"}, {"tags": [""]}, {"tags": ["x" * 129]}]
)
def test_a_bad_search_argument_is_refused(library, arguments):
    with pytest.raises(InputError, match=next(iter(arguments)).rstrip("s")):
        library.search(CHAIR, **arguments)


@pytest.mark.parametrize(
    "arguments", [{"id": ""}, {"up": "w"}, {"metadata": {"n": 1}}, {"metadata": {"k": "v" * 5000}}]
)
def test_a_bad_add_argument_adds_nothing(library, tmp_path, arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        library.add(write_wedge(tmp_path / "a.obj"), **arguments)
    assert library.list() == []


@pytest.mark.served_quickly
def test_an_export_restores_entries_files_and_rankings(library, tmp_path):
    added = library.add(copy_examples(tmp_path, "chair_oak", "lamp_shade"), tags=["t"], metadata={"k": "v"})
    entries, hits = library.list(), library.search(CHAIR)
    assert library.export(tmp_path / "all.zip") == 2
    library.remove([result.id for result in added])
    assert [result.status for result in library.import_(tmp_path / "all.zip")] == ["added", "added"]
    assert [result.status for result in library.import_(tmp_path / "all.zip")] == ["unchanged", "unchanged"]
    library.reindex()
    assert (library.list(), library.search(CHAIR)) == (entries, hits)
    assert library.download(added[0].id, tmp_path / "out").read_bytes() == (tmp_path / "chair_oak.glb").read_bytes()


def altered_export(library, folder, prefix, change):
    """Of one entry, which is then removed."""
    [added] = library.add(write_wedge(folder / "a.obj"))
    library.export(folder / "good.zip")
    library.remove(added.id, undoable=False)
    with zipfile.ZipFile(folder / "good.zip") as good, zipfile.ZipFile(folder / "bad.zip", "w") as bad:
        for key in good.namelist():
            bad.writestr(key, change(good.read(key)) if key.startswith(prefix) else good.read(key))
    return folder / "bad.zip"


@pytest.mark.parametrize("prefix", one_quick("features/", "meshes/"))
def test_an_import_makes_again_what_is_damaged_and_can_be_derived(library, tmp_path, prefix):
    [result] = library.import_(altered_export(library, tmp_path, prefix, lambda data: data[:-9]))
    assert [hit.id for hit in library.search(CHAIR)] == [result.id]
    assert library.check() == []


@pytest.mark.parametrize(
    ("prefix", "change", "message"),
    [
        ("originals/", lambda data: data + b" ", "the copy of a.obj"),
        ("entries/", lambda data: data.replace(b"a.obj", b"b.obj"), "missing or damaged"),
        (
            "entries/",
            lambda data: encode_record(replace(decode_record(data), files=("../a.obj",))),
            "outside its own folder",
        ),
    ],
)
def test_an_altered_export_is_refused(library, tmp_path, prefix, change, message):
    assert message in library.import_(altered_export(library, tmp_path, prefix, change))[0].error
    assert library.list() == []
    with pytest.raises(InputError, match="not a whole sketchshape export"):
        library.import_(tmp_path / "a.obj")
