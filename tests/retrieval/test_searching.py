import numpy as np
import pytest

import sketchshape
from sketchshape.sketches.reading import read_sketch
from tests.samples import MODELS, SKETCHES, write_quick_model

KINDS = sorted(SKETCHES.iterdir())


@pytest.mark.parametrize("sketch", KINDS, ids=lambda path: path.name)
def test_an_example_sketch_finds_its_kind_first(gallery, sketch):
    assert gallery.search(sketch)[0].name.startswith(sketch.stem)


def test_a_drawing_of_one_shape_finds_it_and_its_camera(gallery):
    for entry in [entry for entry in gallery.list() if entry.name in ("chair_oak.glb", "piano_grand.glb")]:
        hit = gallery.search(gallery.view(entry.id, 118, 24, style="lines"), match="instance")[0]
        assert (hit.id, hit.azimuth, hit.elevation) == (entry.id, 120, 22)


def test_every_form_of_a_sketch_gives_the_same_hits(gallery):
    path = SKETCHES / "chair.png"
    assert gallery.search(path.read_bytes()) == gallery.search(str(path)) == gallery.search(path)
    assert gallery.search(read_sketch(path))[0].id == gallery.search(path)[0].id


@pytest.mark.parametrize("match", ["category", "instance"])
def test_fewer_hits_are_a_prefix_of_more_even_past_the_shortlist(tmp_path, match):
    model = write_quick_model(tmp_path / "model", search={"shortlist": 5, "expansion_neighbours": 2})
    with sketchshape.open(tmp_path / "library", model=model) as library:
        library.add(sorted(MODELS.iterdir())[::5])
        everything = library.search(KINDS[0], top_k=10_000, match=match)
        assert len({hit.id for hit in everything}) == len(everything) == 12
        assert (np.diff([hit.score for hit in everything]) <= 0).all()
        for count in (1, 4, 5, 6, 11):
            assert library.search(KINDS[0], top_k=count, match=match) == everything[:count]
