"""A library of an earlier format gains what later ones add."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from filelock import FileLock

import sketchshape
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.geometry import loading
from sketchshape.models.loading import Networks
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.store.folder import FolderStore
from sketchshape.writer import drafts, upgrading
from tests import mesh_files as saved
from tests.geometry.test_loading import POST, SCENES
from tests.painted import BLUE, RED, write_example
from tests.released.test_released import FIRST, PINS, SECOND, check_holds, each_release, model_called, unpack_library
from tests.samples import SKETCHES, TINY_MODEL, wedges
from tests.storage.test_catalog import Died, DyingStore

FIRST_KEYS = ("id", "name", "source", "digest", "tags", "metadata", "triangles", "up")


def as_format_1(catalog):
    for record in catalog.records():
        old = {"entry": {key: getattr(record.entry, key) for key in FIRST_KEYS}, "linked": record.linked}
        old |= {"files": record.files, "stamps": [stamp[:2] for stamp in record.stamps[: len(record.files)]]}
        catalog.store.put(layout.entry_key(record.slot), json.dumps(old).encode())
    catalog.store.put(layout.MANIFEST, json.dumps({"format": 1, "generation": catalog.generation()}).encode())


def as_format_2(catalog):
    """Its entries, without their paint."""
    for record in catalog.records():
        old = json.loads(layout.encode_record(replace(record.with_entry(colours=(), family=""), paint="")))
        old = {key: its for key, its in old.items() if key not in ("format", "checksum", "paint", "doubts")}
        old["stamps"] = [stamp[:2] for stamp in record.stamps]
        catalog.store.put(layout.entry_key(record.slot), json.dumps(old).encode())
        if record.painted:
            catalog.store.delete(layout.normal_form_key(record.painted))


def sizes(library):
    return {entry.name: entry.size for entry in library.list()}


def test_the_released_library_gains_sizes_words_and_signatures_without_embedding(tmp_path, monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "embed", None)
    library = sketchshape.open(unpack_library(FIRST, tmp_path))
    assert [name for name, size in sizes(library).items() if size is None] == ["linked.obj", "photo.jpg"]
    assert library.get("umbrella_open.glb").words[0] == "umbrella"
    assert [group.names for group in library.duplicates()] == [("chair_arms.glb", "copy.glb")]
    assert [entry.name for entry in library.list(name="lamp_desk")] == ["my lamp"]
    assert json.loads((tmp_path / "manifest.json").read_text())["format"] == 3
    assert not library.engine.catalog.needs_upgrade()


def test_the_released_export_gains_them_as_it_is_imported(tmp_path, monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "embed", None)
    (library := sketchshape.open(tmp_path)).import_(FIRST / "export.zip")
    assert [entry.name for entry in library.list() if entry.triangles and not entry.size] == ["linked.obj"]
    assert {result.status for result in library.import_(FIRST / "export.zip")} == {"unchanged"}


@each_release
def test_an_upgrade_that_dies_at_any_write_ends_whole(release, tmp_path, monkeypatch):
    folder = unpack_library(release, tmp_path)
    monkeypatch.setattr("sketchshape.embedded.FolderStore", DyingStore)
    for last in count():  # each attempt gets one write further than the one before
        monkeypatch.setattr(DyingStore, "writes_left", last)
        with suppress(Died):
            sketchshape.open(folder)
            break
    monkeypatch.undo()
    library = sketchshape.open(folder)
    assert (last > 2, library.engine.catalog.needs_upgrade(), library.check()) == (True, False, [])
    check_holds(library, PINS[release]["library"])


def test_format_2_keeps_its_trash_and_its_corrected_up_axes_and_follows_its_plates(tmp_path, monkeypatch):
    monkeypatch.setattr("sketchshape.catalog.trash.KEPT_SECONDS", 10**10)
    library = sketchshape.open(unpack_library(SECOND, tmp_path))
    assert [(entry.id, entry.tags) for entry in library.restore("binned")] == [("binned", ("t",))]
    assert library.upload("painted.obj", saved.obj(faces=saved.TRIANGLES[1:]), edits="replace").up == "-x"
    library.upload("project.3mf", saved.project([2, 1, 5]), edits="replace")
    assert [entry.plate for entry in library.list(tags=["second plate"])] == [1]


def test_an_upgrade_that_is_cut_off_goes_on_where_it_stopped_and_a_busy_library_is_read_as_it_is(tmp_path, monkeypatch):
    folder, read = tmp_path / "library", []
    (library := sketchshape.open(folder, model=TINY_MODEL)).add(wedges(tmp_path / "in", 5))
    expected = sizes(library)
    as_format_1(library.engine.catalog)
    library.engine.database.drop()
    with FileLock(folder / "locks/writer"):
        assert sizes(sketchshape.open(folder)) == dict.fromkeys(expected)

    def die_at_the_third(file, *more):
        read.append(file.name)
        if len(read) == 3:
            raise KeyboardInterrupt
        return loading.load_mesh(file, *more)

    monkeypatch.setattr(upgrading, "STEP", 2)
    monkeypatch.setattr(drafts, "load_mesh", die_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        sketchshape.open(folder)
    assert Catalog(FolderStore(folder), folder).needs_upgrade()
    assert sizes(sketchshape.open(folder)) == expected
    assert len(read) == 6


def test_what_was_misread_is_read_again_and_a_sync_brings_what_was_not_kept(tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    SCENES["a floor"][0].export(folder / "scene.stl")
    (folder / "a.obj").write_bytes(b"mtllib a.mtl\n" + saved.obj())
    (folder / "p.3mf").write_bytes(saved.project([1, 2]))
    with monkeypatch.context() as first_release:
        first_release.setattr(loading, "without_extras", lambda geometry: geometry)
        first_release.setattr("sketchshape.sync.sources.plate_names", lambda file: {})
        _, project, scene = (library := sketchshape.open(tmp_path / "library", model=TINY_MODEL)).add(folder, up="z")
        [linked] = library.add(wedges(tmp_path / "linked", 1), link=True)
    as_format_1(library.engine.catalog)
    (folder / "a.mtl").write_text("newmtl oak")

    library = sketchshape.open(tmp_path / "library")
    alone = library.upload("post.stl", POST.export(file_type="stl"), up="z")
    [post] = library.search(like=alone.id, top_k=1)
    assert (post.id, post.score, post.size) == (scene.id, pytest.approx(1, abs=0.01), (1, 1, 4))
    results = library.add(folder) + library.add(linked.path, link=True)
    assert [result.status for result in results] == ["updated", "updated", "added", "unchanged", "updated"]
    assert results[1] == replace(project, status="updated", triangles=3)
    assert list(library.files(results[0].id)) == ["a.obj", "a.mtl"]
    assert library.get(linked.id).size == (2, 1, 1)


def test_a_sync_takes_the_speck_out_of_an_entry_of_format_2_and_keeps_its_labels(tmp_path, monkeypatch):
    (POST + POST.copy().apply_scale(0.01).apply_translation((99, 0, 0))).export(path := tmp_path / "post.stl")
    with monkeypatch.context() as second_release:
        second_release.setattr(loading, "without_extras", lambda geometry: geometry)
        [added] = (library := sketchshape.open(tmp_path / "library", model=TINY_MODEL)).add(path, tags=["mine"])
    as_format_2(library.engine.catalog)
    library = sketchshape.open(tmp_path / "library")
    assert library.get(added.id).size[0] > 99
    assert [library.add(path)[0].status for _ in range(2)] == ["updated", "unchanged"]
    entry = library.get(added.id)
    assert (entry.size, entry.left_out, entry.tags) == ((1, 1, 4), ("specks",), ("mine",))


def test_one_reindex_gives_colour_from_the_stored_files_keeps_kind_and_names_the_links_it_could_not_read(
    tmp_path, monkeypatch
):
    kept = [write_example(tmp_path / f"{name}.glb", "chair_oak", c) for name, c in (("red", RED), ("blue", BLUE))]
    links = [write_example(tmp_path / f"{name}.glb", "lamp_shade", c) for name, c in (("here", RED), ("gone", BLUE))]
    library = sketchshape.open(tmp_path / "library", model=model_called(SECOND, "default", tmp_path))
    library.add(kept)
    library.add(links, link=True)
    as_format_2(library.engine.catalog)
    library.engine.database.drop()
    for file in [*kept, links[1]]:
        file.unlink()
    library = sketchshape.open(tmp_path / "library")
    assert library.labels().colours == {}
    assert sorted(group.differences[1] for group in library.duplicates()) == ["differs in paint", "paint unknown"]

    described, real = [], Networks.describe
    monkeypatch.setattr(Networks, "describe", lambda own, *given: described.append(own.channel) or real(own, *given))
    [unread] = library.reindex("default")
    assert (set(described), unread.path, "cannot be read" in unread.error) == ({"look"}, str(links[1]), True)
    assert [entry.name for entry in library.list(colour="red")] == ["here.glb", "red.glb"]
    assert library.search(SKETCHES / "chair.png", text="blue")[0].name == "blue.glb"
    assert library.check() == []
