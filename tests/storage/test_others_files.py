"""Nothing that sketchshape did not write is deleted or overwritten."""

import pytest

import sketchshape
from tests import mesh_files as saved
from tests.commands import run
from tests.library.test_collections import write
from tests.samples import SKETCHES, TINY_MODEL, wedges, write_two_view_model, write_wedge

CHAIR = SKETCHES / "chair.png"
FOLDERS = "models/chairs", "features/x", "index", "index/matrix-mine", "register", "log", "entries", "trash", ".partial"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "lookalike",
    [
        {},
        {"locks/padlock.stl": b"x"},
        {"locks/writer": b""},
        {"log/head.json": b"{}"},
        {"manifest.json": b'{"format": 1, "generation": "first"}', "locks/a": b""},
    ],
)
def test_a_folder_of_other_files_is_no_library_whatever_it_has_in_common_with_one(tmp_path, lookalike):
    before = contents(mine := write(tmp_path / "mine", {"models/chairs/a.obj": saved.obj()} | lookalike))
    for command in (
        ["add", write_wedge(tmp_path / "a.obj"), "--model", TINY_MODEL],
        ["check", "--repair"],
        ["reindex"],
    ):
        done = run(*command, "--library", mine)
        assert (done.returncode, "holds other files" in done.stderr) == (1, True)
    assert contents(mine) == before


def test_what_someone_puts_in_a_library_outlives_all_that_is_done_to_it(tmp_path):
    (library := sketchshape.open(folder := tmp_path / "library", model=TINY_MODEL)).add(wedges(tmp_path / "in", 2))
    digest, [generation] = library.list()[0].digest, folder.glob("models/*")
    places = [*FOLDERS, f"originals/{digest}", f"meshes/{digest}", f"models/{generation.name}"]
    write(folder, mine := {f"{place}/0 mine.json": b"mine" for place in places})
    library.search(CHAIR)
    library.remove(library.list()[0].id, undoable=False)
    library.reindex(write_two_view_model(tmp_path / "other"))
    assert (library.check(repair=True), len(library.search(CHAIR))) == ([], 1)
    assert {name: (folder / name).read_bytes() for name in mine} == mine


def test_a_library_whose_first_add_was_cut_off_is_still_one(tmp_path):
    write(tmp_path / "library", {"locks/writer": b"", f"models/{'0' * 24}/config.json": b"{", ".keys.json": b"{}"})
    assert sketchshape.open(tmp_path / "library", model=TINY_MODEL).add(write_wedge(tmp_path / "a.obj"))[0].id


@pytest.mark.parametrize(
    ("command", "name", "data"),
    [
        (["export"], "b.stl", saved.binary_stl()),
        (["export"], "pack.zip", saved.zipped({"a.off": saved.off(), "manifest.json": b"{}"})),
        *(
            (["search", CHAIR, "--sheet"], f"a.{suffix}", CHAIR.read_bytes())
            for suffix in ("png", "jpg", "webp", "pdf")
        ),
    ],
    ids=range(6),
)
def test_an_output_replaces_only_an_earlier_one_of_its_kind(tmp_path, command, name, data):
    sketchshape.open(tmp_path / "library", model=TINY_MODEL).add(write_wedge(tmp_path / "a.obj"))
    (path := tmp_path / name).write_bytes(data)
    refused = run(*command, path, "--library", tmp_path / "library")
    assert (bool(refused.returncode), "exists" in refused.stderr, path.read_bytes()) == (True, True, data)
    path.unlink()
    assert [run(*command, path, "--library", tmp_path / "library").returncode for _ in range(2)] == [0, 0]


def test_a_model_is_not_written_over_a_readme_nor_a_stack_over_logs(tmp_path):
    before = contents(write(tmp_path, {"README.md": b"mine", "logs/ray.log": b"mine"}))
    assert "README.md" in run("whiten", tmp_path, "--gallery", tmp_path).stderr
    assert "folder of its own" in run("serve", "--data", tmp_path).stderr
    assert contents(tmp_path) == before
