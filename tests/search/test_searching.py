import numpy as np
import pytest

import sketchshape
from sketchshape.sketches.reading import read_sketch
from sketchshape.stages.local import LocalRenderer
from sketchshape_training.evaluation.viewpoints import angle_between
from tests.samples import MODELS, SKETCHES, copy_examples, one_quick, write_model

KINDS = sorted(SKETCHES.iterdir())


@pytest.mark.parametrize("sketch", KINDS, ids=lambda path: path.name)
@pytest.mark.parametrize("library", one_quick("gallery", "whole_gallery"))
def test_an_example_sketch_finds_its_kind_first(request, library, sketch):
    kinds = ("cup", "glass") if sketch.stem == "cup" else sketch.stem  # the beer glass has a handle
    assert request.getfixturevalue(library).search(sketch)[0].name.startswith(kinds)


@pytest.mark.parametrize("library", one_quick("gallery", "whole_gallery"))
def test_a_drawing_of_one_shape_finds_it_and_its_camera(request, library):
    gallery = request.getfixturevalue(library)
    for entry in [entry for entry in gallery.list() if entry.name in ("chair_oak.glb", "piano_grand.glb")]:
        hit = gallery.search(gallery.view(entry.id, 118, 24, style="lines"), match="instance")[0]
        assert (hit.id, hit.azimuth, hit.elevation, hit.roll) == (entry.id, 115, 20, 0)


def test_every_form_of_a_sketch_gives_the_same_hits(gallery):
    path = SKETCHES / "chair.png"
    assert gallery.search(path.read_bytes()) == gallery.search(str(path)) == gallery.search(path)
    assert gallery.search(read_sketch(path))[0].id == gallery.search(path)[0].id


@pytest.mark.parametrize("match", ["category", "instance", "best"])
def test_fewer_hits_are_a_prefix_of_more_even_past_the_shortlist(tmp_path, match):
    model = write_model(tmp_path / "model", search={"shortlist": 5, "expansion_neighbours": 2})
    with sketchshape.open(tmp_path / "library", model=model) as library:
        library.add(sorted(MODELS.iterdir())[::5])
        everything = library.search(KINDS[0], top_k=10_000, match=match)
        assert len({hit.id for hit in everything}) == len(everything) == 12
        assert (np.diff([hit.score for hit in everything]) <= 0).all()
        for count in (1, 4, 5, 6, 11):
            assert library.search(KINDS[0], top_k=count, match=match) == everything[:count]


def test_refined_mode_renders_from_nearer_the_true_camera_than_the_best_fixed_view(gallery, monkeypatch):
    rendered, real, errors = [], LocalRenderer.render, []

    def record(self, meshes, angles, *rest, **more):
        rendered.append(angles[0, -1, :2])  # the viewer's comes after the best fixed ones
        return real(self, meshes, angles, *rest, **more)

    monkeypatch.setattr(LocalRenderer, "render", record)
    for entry in gallery.list():
        for truth in (45, 35), (75, 10):
            drawing = gallery.view(entry.id, *truth, style="lines")
            rendered.clear()
            [fixed] = gallery.search(drawing, match="instance", name=entry.name)
            assert rendered == []
            gallery.search(drawing, match="instance", name=entry.name, mode="refined")
            errors.append(angle_between(np.array([(fixed.azimuth, fixed.elevation), *rendered]), [truth] * 2))
    before, after = np.mean([pair for pair in errors if pair[0] < 40], axis=0)  # a round thing matches from any side
    assert after < 0.9 * before


@pytest.mark.parametrize("match", one_quick("best", "category", "instance"))
def test_refined_hits_are_the_fast_ones_with_the_best_reordered(gallery, match, monkeypatch):
    monkeypatch.setitem(vars(gallery.engine.live().pipeline.model.config.search.refinement), "count", 8)
    fast, refined = (gallery.search(KINDS[1], top_k=20, match=match, mode=mode) for mode in ("fast", "refined"))
    assert {hit.id for hit in refined[:8]} == {hit.id for hit in fast[:8]}
    assert refined[8:] == fast[8:]
    assert gallery.search(KINDS[1], top_k=2, match=match, mode="refined") == refined[:2]


@pytest.mark.slow
def test_a_library_of_the_untrained_model_searches_and_moves_to_the_default(tmp_path):
    with sketchshape.open(tmp_path / "library", model="untrained") as library:
        library.add(copy_examples(tmp_path / "in", "chair_oak", "lamp_shade", "umbrella_open"))
    with sketchshape.open(tmp_path / "library") as library:
        assert library.search(SKETCHES / "lamp.png")[0].name == "lamp_shade.glb"
        with pytest.raises(sketchshape.InputError, match="viewpoint predictor"):
            library.search(SKETCHES / "lamp.png", mode="refined")
        library.reindex("default")
        assert library.search(SKETCHES / "lamp.png", mode="refined")[0].name == "lamp_shade.glb"
