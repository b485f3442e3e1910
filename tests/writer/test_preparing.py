"""The one write path: batches, reading beside embedding, and what a bad neighbour cannot cost."""

import threading

import numpy as np
import pytest

import sketchshape
from sketchshape.local import embedding as local_embedding
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.writer import passes, preparing
from tests.samples import TINY_MODEL, features_of, wedges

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
        monkeypatch.setattr(LocalEmbedder, "embed", lambda own, *given: (before(given[1]), real(own, *given))[1])

    return watch


def stored_features(library):
    return {entry.name: features_of(library, entry.id)["look"].vectors for entry in library.list()}


def test_shapes_are_embedded_and_committed_in_batches_with_the_features_that_each_has_alone(
    library, embedding, tmp_path
):
    files, sizes = wedges(tmp_path / "in", 1 + 2 * BATCH), []
    alone = sketchshape.open(tmp_path / "alone", model=TINY_MODEL)
    for file in files:
        alone.add(file, up="y")  # as the files of a folder would otherwise sway each other
    embedding(lambda lines: sizes.append(len(lines)))
    assert [result.path for result in library.add(files, up="y")] == list(map(str, files))
    assert (sizes, library.engine.catalog.log.head().number) == ([1, BATCH, BATCH], 3 + 3)  # listing, and embedding
    for name, features in stored_features(library).items():
        np.testing.assert_allclose(features, stored_features(alone)[name], atol=2e-3)


def test_the_next_batch_is_read_while_one_is_embedded(library, embedding, monkeypatch, tmp_path):
    files, last_is_read, waits = wedges(tmp_path / "in", 1 + 2 * BATCH), threading.Event(), []

    def read(entry_id, *more, real=passes.next_pass):
        if library.get(entry_id).name == files[-1].name:
            last_is_read.set()
        return real(entry_id, *more)

    monkeypatch.setattr(local_embedding, "next_pass", read)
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
    assert [bool(entry.waiting) for entry in library.list()] == [file == files[2] for file in files]


def test_equal_files_in_one_batch_are_embedded_once(library, embedding, tmp_path):
    first, second = wedges(tmp_path / "in", 2)
    copies, sizes = [tmp_path / "in" / f"copy{n}.obj" for n in range(3)], []
    for copy in copies:
        copy.write_bytes(second.read_bytes())
    embedding(lambda lines: sizes.append(len(lines)))
    assert {result.status for result in library.add([first, second, *copies])} == {"added"}
    assert sizes == [1, 1]
