"""The one write path: batches, reading beside embedding, and what a bad neighbour cannot cost."""

import threading

import numpy as np
import pytest

import sketchshape
from sketchshape.stages.local import LocalEmbedder
from sketchshape.sync import syncing
from sketchshape.writer import preparing
from tests.samples import TINY_MODEL, wedges

BATCH = 4


@pytest.fixture
def library(tmp_path, monkeypatch):
    """However slow the machine is, a batch after the first has four shapes."""
    monkeypatch.setattr(preparing, "BATCH_SECONDS", 3600)
    monkeypatch.setattr(preparing, "MOST_DRAFTS", BATCH)
    return sketchshape.open(tmp_path / "library", model=TINY_MODEL)


@pytest.fixture
def embedding(monkeypatch):
    """Calls a function with the line views of each batch, before it is embedded."""

    def watch(before):
        real = LocalEmbedder.embed
        monkeypatch.setattr(LocalEmbedder, "embed", lambda own, *views: (before(views[0]), real(own, *views))[1])

    return watch


def stored_features(library):
    catalog = library.engine.catalog
    return {r.entry.name: catalog.features(catalog.generation(), r.shape).view_specific for r in catalog.records()}


def test_shapes_are_embedded_and_committed_in_batches_with_the_features_that_each_has_alone(
    library, embedding, tmp_path
):
    files, sizes = wedges(tmp_path / "in", 1 + 2 * BATCH), []
    alone = sketchshape.open(tmp_path / "alone", model=TINY_MODEL)
    for file in files:
        alone.add(file, up="y")  # as the files of a folder would otherwise sway each other
    embedding(lambda lines: sizes.append(len(lines)))
    assert [result.path for result in library.add(files, up="y")] == list(map(str, files))
    assert (sizes, library.engine.catalog.log.head().number) == ([1, BATCH, BATCH], 3)
    for name, features in stored_features(library).items():
        np.testing.assert_allclose(features, stored_features(alone)[name], atol=2e-3)


def test_the_next_batch_is_read_while_one_is_embedded(library, embedding, monkeypatch, tmp_path):
    files, last_is_read, waits = wedges(tmp_path / "in", 1 + 2 * BATCH), threading.Event(), []

    def read(path, *more, real=syncing.read_mesh_file, **how):
        if path == files[-1]:
            last_is_read.set()
        return real(path, *more, **how)

    monkeypatch.setattr(syncing, "read_mesh_file", read)
    embedding(lambda lines: len(lines) == BATCH and waits.append(last_is_read.wait(20)))
    library.add(files)
    assert waits == [True, True]


def test_a_fault_in_one_shape_is_raised_only_once_its_neighbours_are_stored(library, embedding, tmp_path):
    files, seen = wedges(tmp_path / "in", 1 + BATCH), []

    def fail_on_the_second_of_the_batch(lines):
        seen.append(lines)
        if len(seen) > 1 and any(np.array_equal(views, seen[1][1]) for views in lines):
            raise MemoryError

    embedding(fail_on_the_second_of_the_batch)
    with pytest.raises(MemoryError):
        library.add(files)
    assert [entry.name for entry in library.list()] == [file.name for file in files if file != files[2]]


def test_equal_files_in_one_batch_are_embedded_once(library, embedding, tmp_path):
    first, second = wedges(tmp_path / "in", 2)
    copies, sizes = [tmp_path / "in" / f"copy{n}.obj" for n in range(3)], []
    for copy in copies:
        copy.write_bytes(second.read_bytes())
    embedding(lambda lines: sizes.append(len(lines)))
    assert {result.status for result in library.add([first, second, *copies])} == {"added"}
    assert sizes == [1, 1]
