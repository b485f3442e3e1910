"""Folders as people have them: archives, projects, strays, moves, links that are away, and textures."""

import os
import queue
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from sketchshape import InputError, NotFoundError
from sketchshape.geometry.formats import limits
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.sync import watching
from tests import mesh_files as saved
from tests.samples import SKETCHES, wedges, write_wedge

CHAIR = SKETCHES / "chair.png"


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def fates(results, folder):
    return {Path(result.path).relative_to(folder).as_posix(): result.status for result in results}


def labels(library):
    return {entry.id: (entry.name, entry.tags, entry.metadata, entry.digest, entry.up) for entry in library.list()}


def labelled(library, folder):
    for number, result in enumerate(library.add(folder, up="z")):
        library.update(result.id, name=f"mine {number}", tags=[f"t{number}"], metadata={"k": str(number)})
    return labels(library)


@pytest.fixture
def forbid_embedding(monkeypatch):
    """In this process. A server's stages are in others."""
    return lambda: monkeypatch.setattr(LocalEmbedder, "embed", None)


def test_every_file_that_looks_like_a_model_is_accounted_for(library, tmp_path):
    inner = saved.zipped({"a.off": saved.off(), "deeper.zip": saved.zipped({"deepest.zip": saved.zipped({})})})
    pack = {"files\\b.stl": saved.binary_stl(), "../c.ply": saved.ply(), "bad.stl": b"x", "more.zip": inner}
    files = {
        "pack.zip": saved.zipped(pack | {"__MACOSX/._b.stl": b"x", "readme.txt": b"x", "source.blend": b"x"}),
        "dart.step": saved.step(),
        "broken.fbx": b"x",
        "broken.zip": b"x",
        "pictures.zip": saved.zipped({"a.png": b"x"}),
        "part.SLDPRT": b"x",
        "pack.7z": b"x",
        "$RECYCLE.BIN/S-1/$R0.stl": saved.binary_stl(),
        "notes.txt": b"x",
    }
    results = library.add(folder := write(tmp_path / "in", files))
    added = ["dart.step", "pack.zip/c.ply", "pack.zip/files/b.stl", "pack.zip/more.zip/a.off"]
    skipped = {
        "pack.zip/bad.stl": "cut short",
        "pack.zip/source.blend": "export it as glTF",
        "pack.zip/more.zip/deeper.zip/deepest.zip": "limit of 3 archives",
        "broken.fbx": "not a valid FBX",
        "broken.zip": "not a whole ZIP",
        "pictures.zip": "holds no models",
        "part.SLDPRT": "export it as STEP",
        "pack.7z": "not a whole 7Z",
        "$RECYCLE.BIN/S-1/$R0.stl": "recycle bin",
    }
    assert fates(results, folder) == dict.fromkeys(added, "added") | dict.fromkeys(skipped, "skipped")
    errors = {result.path: result.error for result in results}
    assert all(cause in errors[str(folder / name)] for name, cause in skipped.items())
    assert [entry.name for entry in library.list()] == added
    assert library.files(library.get("a.off").id) == {"a.off": saved.off()}
    assert library.search(like=folder / "pack.zip/more.zip/a.off")[0].score > 0.9
    assert [result.status for result in library.add([folder / "broken.fbx", folder / "pack.7z"])] == ["refused"] * 2


def test_an_archive_is_synced_and_pruned_file_by_file(library, tmp_path):
    folder = write(tmp_path / "in", {"p.zip": saved.zipped({"a.off": saved.off(), "b.ply": saved.ply()})})
    library.add(folder)
    write(folder, {"p.zip": saved.zipped({"a.off": saved.off(), "c.obj": saved.obj()})})
    expected = {"p.zip/a.off": "unchanged", "p.zip/c.obj": "added", "p.zip/b.ply": "removed"}
    assert fates(library.add(folder, prune=True), folder) == expected
    write(folder, {"p.zip": b"half a download", "d.stl": saved.binary_stl()})
    assert fates(library.add(folder, prune=True), folder) == {"d.stl": "added", "p.zip": "skipped"}


@pytest.mark.parametrize(
    ("limit", "method", "cause"),
    [
        ("MAX_ARCHIVE_BYTES", zipfile.ZIP_DEFLATED, "limit of 1 bytes of models"),
        ("MAX_ARCHIVE_FILES", zipfile.ZIP_DEFLATED, "limit of 1 files"),
        ("MAX_ARCHIVE_BYTES", zipfile.ZIP_BZIP2, "limit of 1 bytes"),
    ],
)
def test_an_archive_past_a_limit_is_not_unpacked(library, tmp_path, monkeypatch, limit, method, cause):
    monkeypatch.setattr(limits, limit, 1)
    folder = write(tmp_path / "in", {"p.zip": saved.zipped({"a.off": saved.off(), "b.ply": saved.ply()}, method)})
    results = library.add(folder / "p.zip")
    assert (cause in results[0].error, results[-1].status) == (True, "refused")
    assert library.list() == []


def test_each_plate_of_a_project_is_an_entry_that_shares_its_file(library, tmp_path):
    folder = write(tmp_path / "in", {"p.3mf": (data := saved.project([1, 2, 5]))})
    assert [(result.status, result.triangles) for result in library.add(folder)] == [("added", 3)] * 3
    assert [(entry.name, entry.plate, entry.size[2]) for entry in library.list()] == [
        ("p.3mf (plate 1)", 1, 2),
        ("p.3mf (plate 2: lid)", 2, 4),
        ("p.3mf (plate 3)", 3, 10),
    ]
    first, second, third = library.list()
    assert library.view(first.id).tobytes() != library.view(third.id).tobytes()
    assert library.duplicates() == []
    library.remove(first.id)
    assert library.files(second.id) == {"p.3mf": data}
    write(folder, {"p.3mf": saved.project([1, 3])})
    assert [result.status for result in library.add(folder)] == ["skipped", "updated", "removed"]


@pytest.mark.served_quickly
def test_an_upload_may_be_an_archive_or_a_project(library):
    heard, pack = [], {"a.off": saved.off(), "again.off": saved.off(), "b.stl": b"x", "p.3mf": saved.project([1, 2])}
    assert library.upload("in/pack.zip", saved.zipped(pack), on_result=heard.append).name == "in/pack.zip/a.off"
    assert [result.status for result in heard] == ["added", "added", "skipped", "added", "added"]
    before = labels(library)
    library.upload("pack.zip", saved.zipped(pack))
    assert library.upload("p.3mf", pack["p.3mf"]).name == "in/pack.zip/p.3mf (plate 1)"
    assert labels(library) == before
    with pytest.raises(InputError, match=r"^none\.zip: it holds no models"):
        library.upload("none.zip", saved.zipped({}))


@pytest.mark.served_quickly
def test_labels_outlive_a_rename_a_moved_root_and_another_checkout(library, tmp_path, forbid_embedding):
    wedges(tmp_path / "a/sub", 2)
    for twin in ("a/left/x.obj", "a/right/x.obj"):
        write_wedge(tmp_path / twin, 7)
    before = labelled(library, tmp_path / "a")
    sources = {entry.id: Path(entry.source).relative_to(tmp_path / "a") for entry in library.list()}
    forbid_embedding()

    (tmp_path / "a/sub/000.obj").rename(tmp_path / "a/bolt.obj")
    for dry_run in (True, False):
        results = fates(library.add(tmp_path / "a", prune=True, dry_run=dry_run), tmp_path / "a")
        assert sorted(results.values()) == ["moved", "unchanged", "unchanged", "unchanged"]
    [bolt] = library.list(name="bolt")
    assert list(library.files(bolt.id)) == ["bolt.obj"]
    assert {hit.source for hit in library.search(CHAIR, name="bolt")} == {str(tmp_path / "a/bolt.obj")}
    sources[bolt.id] = Path("bolt.obj")

    (tmp_path / "a").rename(tmp_path / "b")
    assert [result.status for result in library.add(tmp_path / "b")] == ["moved"] * 4
    library.export(tmp_path / "all.zip")
    library.remove(list(before))
    library.import_(tmp_path / "all.zip")
    shutil.copytree(tmp_path / "b", tmp_path / "c", copy_function=shutil.copy)
    assert [result.status for result in library.add(tmp_path / "c")] == ["moved"] * 4
    assert [result.status for result in library.add(tmp_path / "c")] == ["unchanged"] * 4
    assert labels(library) == before
    assert {entry.id: Path(entry.source).relative_to(tmp_path / "c") for entry in library.list()} == sources


def test_a_copy_is_no_move_and_a_new_file_may_take_an_old_name(library, tmp_path):
    [first] = library.add(path := write_wedge(tmp_path / "in/a.obj"))
    path.rename(tmp_path / "in/b.obj")
    library.add(tmp_path / "in")
    shutil.copy(tmp_path / "in/b.obj", tmp_path / "in/c.obj")
    write_wedge(path, 3)
    results = library.add(tmp_path / "in")
    assert [(each.status, each.id == first.id) for each in results] == [
        ("added", False),
        ("unchanged", True),
        ("added", False),
    ]


def test_entries_go_with_files_that_exchange_names_and_stay_with_one_that_is_backed_up(library, tmp_path):
    first, second, edited = wedges(tmp_path / "in", 3)
    os.utime(edited, (1, 1))
    before = labelled(library, tmp_path / "in")
    for old, new in [(first, tmp_path / "spare"), (second, first), (tmp_path / "spare", second)]:
        old.rename(new)
    assert [result.status for result in library.add(tmp_path / "in")] == ["moved", "moved", "unchanged"]
    assert labels(library) == before
    shutil.copy(edited, tmp_path / "in/old.obj")
    write_wedge(edited, 9)
    assert [result.status for result in library.add(tmp_path / "in")][2:] == ["updated", "added"]


def test_uploading_known_content_keeps_its_entry(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "a.obj"), tags=["old"], metadata={"k": "v"})
    library.update(added.id, name="mine")
    entry = library.upload("other.obj", path.read_bytes(), tags=["new"])
    assert (entry.id, entry.name, entry.tags, entry.metadata) == (added.id, "mine", ("new", "old"), {"k": "v"})
    assert library.add(path)[0].status == "unchanged"
    assert library.upload("other.obj", path.read_bytes(), id="own").tags == ()
    assert len(library.list()) == 2


@pytest.mark.parametrize("away", ["link", "mount"])
def test_prune_holds_back_what_is_only_away(library, tmp_path, away):
    wedges(disk := tmp_path / ("disk" if away == "link" else "in/disk"), 2)
    _, gone = (write_wedge(tmp_path / name, 5 + len(name)) for name in ("in/kept.obj", "in/sub/gone.obj"))
    if away == "link":
        (tmp_path / "in/disk").symlink_to(disk)
    library.add(tmp_path / "in")
    disk.rename(tmp_path / "unplugged")
    if away == "mount":
        disk.mkdir()
    gone.unlink()
    results = library.add(tmp_path / "in", prune=True)
    assert fates(results, tmp_path / "in") == {"kept.obj": "unchanged", "sub/gone.obj": "removed", "disk": "skipped"}
    assert "2 entries from there were not pruned" in results[-1].error
    (tmp_path / "in/disk").unlink() if away == "link" else disk.rmdir()
    assert [result.status for result in library.add(tmp_path / "in", prune=True)][1:] == ["removed"] * 2


@pytest.mark.served_quickly
def test_a_download_brings_materials_and_textures_which_entries_share(library, tmp_path):
    files = {"a.obj": b"mtllib a.mtl\n" + saved.obj(), "a.mtl": b"map_Kd maps/oak.png\n", "maps/oak.png": b"oak"}
    other = b"mtllib a.mtl\n" + saved.obj(faces=saved.TRIANGLES)
    folder = write(tmp_path / "in", {"a.obj": files["a.obj"], "b.obj": other, "a.mtl": files["a.mtl"]})
    first, second = library.add(folder)
    write(folder, {"maps/oak.png": b"oak"})
    assert [result.status for result in library.add(folder)] == ["updated"] * 2
    library.remove(second.id)
    library.export(tmp_path / "all.zip")
    library.remove(first.id)
    library.import_(tmp_path / "all.zip")
    library.download(first.id, tmp_path / "out")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in files} == files == library.files(first.id)


def test_watching_keeps_a_folder_in_step_and_tells_only_news(library, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    path, heard, stop = write_wedge(tmp_path / "in/a.obj"), queue.Queue(), threading.Event()
    write_wedge(tmp_path / "in/kept.obj", 3)
    write(tmp_path / "in", {"z.blend": b"x"})
    options = {"stop": stop, "on_result": heard.put, "prune": True}
    (watcher := threading.Thread(target=library.watch, args=[tmp_path / "in"], kwargs=options)).start()
    try:
        assert [heard.get(timeout=120).status for _ in range(3)] == ["added", "added", "skipped"]
        path = path.rename(tmp_path / "in/b.obj")
        assert heard.get(timeout=120).status == "moved"
        path.unlink()
        assert heard.get(timeout=120).status == "removed"
    finally:
        stop.set()
        watcher.join()
    assert heard.empty()
    with pytest.raises(NotFoundError):
        library.get("a.obj")
