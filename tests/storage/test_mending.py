"""What can befall only a library in a folder, or the machine around it."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape import Damage, InputError, LibraryError, Runtime
from sketchshape.api.records import Record, hashed
from sketchshape.catalog import layout
from sketchshape.catalog.changelog import LONGEST
from sketchshape.models.runtime import devices
from sketchshape.store.folder import FolderStore
from sketchshape.system import tensors
from sketchshape_services.ports import free_port
from tests.commands import COMMAND, json_lines, run, run_process
from tests.damage import HARMS, harm, keys_of
from tests.samples import SKETCHES, TINY_MODEL, one_quick, wedges, write_wedge

CHAIR = SKETCHES / "chair.png"


@pytest.fixture
def folder(tmp_path):
    """Of a library with the entries "0" to "2", which has been searched and listed."""
    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as library:
        for number, path in enumerate(wedges(tmp_path / "in", 3)):
            library.add(path, id=str(number), up="y")
        assert ids(library) == ["0", "1", "2"]
    return tmp_path / "library"


def ids(library):
    """Those that are listed, if they are just those that are found."""
    found = sorted((hit.id, hit.name) for hit in library.search(CHAIR, top_k=100))
    assert found == sorted((entry.id, entry.name) for entry in library.list())
    return [entry_id for entry_id, _ in found]


@given(st.data())
def test_no_cut_and_no_flipped_bit_changes_an_object_unseen(data):
    arrays = {"a": np.arange(6, dtype=np.int16).reshape(2, 3), "b": np.ones(3, np.float16)}
    record = Record(sketchshape.Entry("id", "name", "/a", "0" * 64, ("t",), {"k": "v"}, 4, "y"), ("a",), (), False)

    def spoiled(whole):
        place = data.draw(st.integers(0, len(whole) - 1))
        flipped = whole[:place] + bytes([whole[place] ^ 1 << data.draw(st.integers(0, 7))]) + whole[place + 1 :]
        return data.draw(st.sampled_from([whole[:place], flipped]))

    saved = tensors.save(arrays)
    assert tensors.is_whole(saved) and tensors.promised_length(saved[: tensors.HEADER_BYTES]) == len(saved)
    if tensors.is_whole(changed := spoiled(saved)):
        assert changed[-18:] == saved[-18:]
    with pytest.raises((ValueError, TypeError, KeyError, AttributeError)):
        layout.decode_record(spoiled(layout.encode_record(record)))


def test_the_command_names_damage_and_ends_with_1_until_it_is_mended(folder):
    assert (run("check", "--library", folder).returncode, run("check", "--library", folder, "--json").stdout) == (0, "")
    harm(FolderStore(folder), key := keys_of(FolderStore(folder), "1")["mesh"])
    refined = run("search", CHAIR, "--library", folder, "--mode", "refined")
    assert (refined.returncode, "check --repair" in refined.stderr) == (1, True)
    found = run("check", "--library", folder)
    assert (found.returncode, key in found.stdout, "001.obj" in found.stdout) == (1, True, True)
    mended = run("check", "--library", folder, "--repair", "--json")
    expected = {"key": key, "problem": "corrupt", "ids": ["1"], "names": ["001.obj"], "outcome": "rebuilt"}
    assert (mended.returncode, json_lines(mended.stdout)) == (0, [expected])


def test_an_entry_that_is_deleted_by_hand_is_no_longer_found_even_after_another_change(folder, tmp_path):
    (folder / keys_of(FolderStore(folder), "0")["entry"]).unlink()
    with sketchshape.open(folder) as library:
        library.add(write_wedge(tmp_path / "new.obj", 9), id="3")
        assert ids(library) == ["1", "2", "3"]


def test_a_damaged_record_comes_back_from_the_database(folder):
    harm(FolderStore(folder), key := keys_of(FolderStore(folder), "0")["entry"])
    with sketchshape.open(folder) as library:
        assert library.check(repair=True) == [Damage(key, "corrupt", ("0",), ("000.obj",), "rebuilt")]
        assert library.get("0").name == "000.obj"


@pytest.mark.parametrize("how", one_quick("cut", "empty", "delete"))
def test_a_damaged_head_of_the_log_is_named_and_stops_nothing(folder, tmp_path, how):
    harm(FolderStore(folder), layout.HEAD, how)
    with sketchshape.open(folder) as library:
        assert library.check() == [Damage(layout.HEAD, HARMS[how])]
        assert ids(library) == ["0", "1", "2"]
        library.add(write_wedge(tmp_path / "new.obj", 9), id="3")
        assert (ids(library), library.check()) == (["0", "1", "2", "3"], [])


@pytest.mark.parametrize(
    ("later", "whole"), one_quick((3, True), (1, True), (1, False), (3, False), (2 * LONGEST, True))
)
def test_after_an_older_copy_is_restored_over_a_library_all_that_is_listed_is_found(folder, tmp_path, later, whole):
    shutil.copytree(folder, tmp_path / "older", ignore=None if whole else shutil.ignore_patterns("index"))
    with sketchshape.open(folder) as library:
        for number in range(later - 1):
            library.add(write_wedge(tmp_path / "new.obj", 9), id="new", tags=[str(number)], up="y")
        library.update("0", name="renamed")
        ids(library)
        shutil.copytree(tmp_path / "older", folder, dirs_exist_ok=True)
    with sketchshape.open(folder) as library:
        assert ids(library) == ["0", "1", "2"] + ["new"] * (later > 1)
        assert (library.list()[0].name, library.check()) == ("000.obj", [])


def test_a_wrong_vector_in_the_index_and_a_wrong_row_in_the_database_are_found(folder):
    [matrix] = folder.glob("index/*/kind.vectors.bin")
    hits = sketchshape.open(folder).search(CHAIR)
    matrix.write_bytes(bytes(8) + matrix.read_bytes()[8:])
    with closing(sqlite3.connect(next(folder.glob("index/*.sqlite")))) as database, database:
        database.execute("DELETE FROM entries WHERE slot = ?", [hashed(max("012", key=hashed))])
    with sketchshape.open(folder) as library:
        found = library.check()
        assert [(each.key, each.problem, len(each.ids)) for each in found] == [("index", "outdated", 2)]
        assert {each.outcome for each in library.check(repair=True)} == {"rebuilt"}
        assert (library.check(), library.search(CHAIR), len(library.list())) == ([], hits, 3)


@pytest.mark.parametrize("name", one_quick("weights.safetensors", "config.json"))
def test_a_shipped_model_is_restored_and_another_is_taken_back_by_a_reindex(folder, tmp_path, name):
    with sketchshape.open(tmp_path / "shipped", model="edgemac") as library:
        library.add(write_wedge(tmp_path / "a.obj"))
    for place, outcome in ((tmp_path / "shipped", "rebuilt"), (folder, "found")):
        [path] = place.glob(f"models/*/{name}")
        harm(FolderStore(place), key := str(path.relative_to(place)))
        with pytest.raises(LibraryError, match="check --repair"):
            sketchshape.open(place).export(tmp_path / "all.zip")
        assert sketchshape.open(place).check(repair=True) == [Damage(key, "corrupt", outcome=outcome)]
    sketchshape.open(folder).reindex(TINY_MODEL)
    assert sketchshape.open(folder).check() == sketchshape.open(tmp_path / "shipped").check() == []


@pytest.mark.slow
def test_a_cut_short_export_in_the_cache_is_made_again(folder, tmp_path):
    runtime = Runtime(cache=tmp_path / "cache")
    hits = sketchshape.open(folder, runtime=runtime).search(CHAIR)
    for path in (paths := list(tmp_path.glob("cache/exports/*.onnx"))):
        harm(FolderStore(path.parent), path.name)
    assert paths and sketchshape.open(folder, runtime=runtime).search(CHAIR) == hits


@pytest.mark.parametrize("has_index", one_quick(True, False))
def test_a_library_that_cannot_be_written_is_searched_listed_checked_and_exported(folder, tmp_path, has_index):
    wrapper = ["unshare", "--user"] if os.getuid() == 0 else []  # in which root's rights are gone
    if wrapper and subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("root can write anywhere")
    (cache := tmp_path / "cache").mkdir()
    (cache / "exports").symlink_to(Runtime().cache / "exports")
    for name in () if has_index else ("index", "locks"):
        shutil.rmtree(folder / name)

    def cli(*arguments):
        command, variables = [*wrapper, *COMMAND, *arguments, "--library", folder], {"SKETCHSHAPE_CACHE": str(cache)}
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)

    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        assert len(json_lines(cli("search", CHAIR, "--json", "--name", "obj").stdout)[0]["hits"]) == 3
        assert ("3 entries" in cli("export", tmp_path / "all.zip").stderr, cli("check").returncode) == (True, 0)
        assert "cannot be written" in cli("remove", "0").stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def test_an_export_that_is_told_to_end_leaves_no_file(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("sketchshape.catalog.archive.read_contents", lambda *_: signal.raise_signal(signal.SIGTERM))
    (tmp_path / "out").mkdir()
    assert run("export", tmp_path / "out/all.zip", "--library", folder).returncode == 128 + signal.SIGTERM
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("flags", one_quick("--top-k=3", "--json"))
def test_the_sheet_is_written_though_nobody_reads_the_hits(folder, tmp_path, flags):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "search", CHAIR, CHAIR, "--library", folder, "--sheet", tmp_path / "sheet.png", flags]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr.strip()) == (0, f"Wrote {tmp_path / 'sheet.png'}")


@pytest.mark.slow
def test_a_first_run_without_a_network_says_so_once_and_refuses_no_file(tmp_path):
    variables = {"HF_HOME": tmp_path / "hub", "HF_HUB_CACHE": tmp_path / "hub", "SKETCHSHAPE_CACHE": tmp_path / "cache"}
    variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "NO_PROXY": "127.0.0.1"}
    arguments = "add", *wedges(tmp_path / "in", 3), "--library", tmp_path / "library", "--json"
    done = run_process(*arguments, env=os.environ | {name: str(value) for name, value in variables.items()})
    assert (done.returncode, done.stdout, done.stderr.count("could not be downloaded")) == (1, "", 1)
    assert "Retrying" not in done.stderr


def test_a_gpu_is_looked_for_by_its_driver_and_its_absence_is_never_silent(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(devices, "DRIVERS", [tmp_path])
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert devices.resolve_device("auto") == "cuda"
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert (devices.resolve_device("auto"), "torch sees no GPU" in caplog.text) == ("cpu", True)
    library = sketchshape.open(tmp_path / "library", model=TINY_MODEL, runtime=Runtime(device="cuda"))
    with pytest.raises(InputError, match="a GPU is asked for"):
        library.add(wedges(tmp_path, 2))
