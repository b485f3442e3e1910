"""The embedded library beside crashes, damage and other processes."""

import json
import random
import shutil
import subprocess
import threading
import time

import pytest

import sketchshape
from sketchshape import BusyError, LibraryError
from sketchshape.api.records import hashed
from sketchshape.search.finder import Finder
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.vectors.matrix import MatrixIndex
from tests.commands import COMMAND, json_lines, run_process
from tests.samples import (
    SKETCHES,
    TINY_MODEL,
    TWO_AZIMUTHS,
    one_quick,
    wedges,
    write_model,
    write_two_view_model,
    write_wedge,
)

CHAIR = SKETCHES / "chair.png"


@pytest.fixture
def filled(tmp_path):
    """The folder of a closed library of four shapes, and what a search of it finds."""
    with sketchshape.open(tmp_path / "library", model=TINY_MODEL) as library:
        library.add(wedges(tmp_path / "in", 4))
        return tmp_path / "library", library.search(CHAIR)


@pytest.fixture
def embedded(monkeypatch):
    """The shapes embedded during a test, counted."""
    calls, real = [], LocalEmbedder.embed
    monkeypatch.setattr(LocalEmbedder, "embed", lambda own, *given: calls.extend(given[1]) or real(own, *given))
    return calls


@pytest.mark.parametrize("kills", one_quick(1, 4))
def test_every_shape_reported_before_a_kill_is_found_and_the_add_goes_on(tmp_path, kills):
    files, folder = wedges(tmp_path / "in", 20 + 40 * kills), tmp_path / "library"
    delays, reported = random.Random(0), set()
    command = [*COMMAND, "add", tmp_path / "in", "--library", folder, "--model", TINY_MODEL, "--json"]
    for _ in range(kills):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            lines = [next(line for line in process.stdout if '"added"' in line)]
            time.sleep(delays.uniform(0, 0.15))
            process.kill()
            reported |= {line["id"] for line in json_lines("".join([*lines, *process.stdout]))}
        with sketchshape.open(folder) as library:
            hits = library.search(CHAIR, top_k=1000)
            assert reported <= {hit.id for hit in hits} == {entry.id for entry in library.list() if not entry.waiting}
            assert len(hits) + hits.waiting == len(files)
    with sketchshape.open(folder) as library:
        results = library.add(files)
        assert {result.status for result in results if result.id in reported} == {"unchanged"}
        assert len(reported) < len(library.search(CHAIR, top_k=1000)) == len(files)


def cut_files(pattern):
    return lambda index: [path.write_bytes(path.read_bytes()[:40]) for path in list(index.rglob(pattern))]


def remove_files(pattern):
    return lambda index: [path.unlink() for path in list(index.rglob(pattern))]


def alter_keys(index):
    [path] = index.glob("*/keys.bin")
    path.write_bytes(b"x" + path.read_bytes()[1:])


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        alter_keys,
        *map(cut_files, ["*.vectors.bin", "*.sqlite", "*.json"]),
        remove_files("*.vectors.bin"),
    ],
)
def test_a_lost_or_damaged_index_is_rebuilt_without_embedding(filled, embedded, damage, caplog):
    folder, hits = filled
    damage(folder / "index")
    with sketchshape.open(folder) as library:
        assert library.search(CHAIR) == hits
    assert not embedded
    assert ("is damaged (" in caplog.text) == (damage is not shutil.rmtree)


def test_a_fault_of_our_own_leaves_the_index_as_it_is(filled, monkeypatch):
    folder, _ = filled
    before = {path: path.read_bytes() for path in folder.glob("index/*/*")}
    monkeypatch.setattr(MatrixIndex, "_find_lines", lambda *_: len(None))
    with pytest.raises(TypeError):
        sketchshape.open(folder).search(CHAIR)
    assert before == {path: path.read_bytes() for path in folder.glob("index/*/*")} != {}


@pytest.mark.parametrize("match", ["category", "instance"])
def test_the_next_hit_takes_the_place_of_one_removed_under_a_search(filled, monkeypatch, match):
    folder, real = filled[0], Finder.nearest
    with sketchshape.open(folder) as library:
        best, *others = [hit.id for hit in library.search(CHAIR, match=match)]

    def then_remove(*arguments):
        neighbours = real(*arguments)
        library.remove(best)
        library.engine.live().index.catch_up()  # as another search would
        return neighbours

    monkeypatch.setattr(Finder, "nearest", then_remove)
    with sketchshape.open(folder) as library:
        assert [hit.id for hit in library.search(CHAIR, top_k=2, match=match)] == others[:2]


def test_a_search_by_category_fetches_whole_rows_only_for_its_hits_and_only_once(filled, monkeypatch):
    folder, fetched, real = filled[0], [], MatrixIndex.rows
    monkeypatch.setattr(MatrixIndex, "rows", lambda own, slots: fetched.extend(slots) or real(own, slots))
    with sketchshape.open(folder) as library:
        [first], both = (library.search(CHAIR, top_k=count, match="category") for count in (1, 2))
    assert first == both[0]
    assert fetched == [hashed(hit.id) for hit in both]


def test_an_index_ahead_of_a_restored_store_is_rebuilt(filled, tmp_path):
    folder, hits = filled
    shutil.copytree(folder, tmp_path / "backup", ignore=shutil.ignore_patterns("index"))
    with sketchshape.open(folder) as library:
        library.remove(hits[0].id)
        library.search(CHAIR)
    shutil.move(folder / "index", tmp_path / "backup")
    with sketchshape.open(tmp_path / "backup") as library:
        library.update(hits[1].id, metadata={})
        assert library.search(CHAIR) == hits


def test_another_process_searches_during_an_add_and_another_writer_is_told_to_wait(filled, tmp_path):
    folder, hits = filled

    def meanwhile(result):
        found = json_lines(run_process("search", CHAIR, "--library", folder, "--json").stdout)[0]["hits"]
        assert {hit["id"] for hit in found} == {result.id, *(hit.id for hit in hits)}
        with pytest.raises(BusyError, match="another process is changing"):
            sketchshape.open(folder, wait=0.1).remove(result.id)

    with sketchshape.open(folder) as library:
        library.search(CHAIR)  # so that this process has the index mapped, and must see it grow
        assert len(library.add(write_wedge(tmp_path / "late.obj", height=9), on_result=meanwhile)) == 1
        assert len(library.search(CHAIR)) == 5


def test_threads_share_a_library(filled):
    folder, hits = filled
    found = []
    with sketchshape.open(folder) as library:
        threads = [threading.Thread(target=lambda: found.append(library.search(CHAIR))) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert found == [hits] * 4


def test_equal_content_and_an_import_are_not_embedded_again(filled, tmp_path, embedded):
    folder, _ = filled
    with sketchshape.open(folder) as library, sketchshape.open(tmp_path / "copy") as copy:
        library.add(wedges(tmp_path / "again", 2))
        library.export(tmp_path / "all.zip")
        copy.import_(tmp_path / "all.zip")
        assert copy.search(CHAIR) == library.search(CHAIR)
    assert not embedded


def test_a_move_to_another_model_keeps_the_old_one_until_it_is_complete(filled, tmp_path, embedded):
    folder, hits = filled
    model = write_two_view_model(tmp_path / "other")

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with sketchshape.open(folder) as library, sketchshape.open(folder) as reader:
        with pytest.raises(KeyboardInterrupt):
            library.reindex(model, progress=interrupt)
        assert reader.search(CHAIR) == hits
        library.reindex(model)
        shutil.rmtree(model)
        assert len(embedded) == 4
        moved = reader.search(CHAIR)
    assert {hit.id for hit in moved} == {hit.id for hit in hits}
    assert {hit.azimuth for hit in moved} <= TWO_AZIMUTHS
    assert len(list(folder.glob("features/*/*"))) == 2 * 4
    assert len(list(folder.glob("models/*"))) == 1


def test_a_model_with_broken_weights_never_goes_live(filled, tmp_path):
    folder, hits = filled
    (write_model(tmp_path / "broken") / "weights.safetensors").write_bytes(b"cut short")
    with sketchshape.open(folder) as library:
        with pytest.raises(sketchshape.InputError, match="do not fit"):
            library.reindex(tmp_path / "broken")
        assert library.search(CHAIR) == hits


def test_two_models_never_share_a_library(filled):
    with pytest.raises(LibraryError, match="reindex --model"):
        sketchshape.open(filled[0], model="untrained")


def test_a_newer_format_is_refused_by_name(filled):
    (filled[0] / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(LibraryError, match=r"format 99.*upgrade"):
        sketchshape.open(filled[0])


def test_reading_makes_no_library(tmp_path):
    with sketchshape.open(tmp_path / "new") as library:
        assert library.list() == library.search(CHAIR) == []
        library.add(write_wedge(tmp_path / "a.obj"), dry_run=True)
    assert not (tmp_path / "new").exists()
