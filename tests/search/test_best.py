"""The default ranking, on things that no word fits and that lie any way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sketchshape
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import normalise, turn
from sketchshape.models.folder import SHIPPED, find_model
from sketchshape.search.scoring import look_share
from sketchshape.stages.local import Networks
from sketchshape_services.cli.sheet import CELL, GAP
from sketchshape_training.data.solids import circle, extruded, joined, placed, rectangle
from sketchshape_training.evaluation.turning import ORIENTATIONS
from tests import drawings
from tests.commands import json_lines, run
from tests.samples import SKETCHES, example_mesh, write_model

PLAIN = np.zeros(1024)  # a query that says nothing of how it is meant
TEETH = circle(np.tile([0.8, 0.8, 1, 1], 10), sides=40)
HOOK = np.array([[0, 0], [3, 0], [3, 1], [1, 1], [1, 4], [2, 4], [2, 5], [0, 5]])
OUTLINES = {
    "gear": [TEETH, circle(0.25)],
    "washer": [circle(1), circle(0.5)],
    "plate": [rectangle(3, 1), circle(0.25, (-1, 0)), circle(0.25, (1, 0))],
    "hook": [HOOK],
}


def part(name, thickness=0.3):
    outline, *holes = OUTLINES[name]
    return extruded(outline, thickness, holes)


def drawing(loops, degrees=0):
    """Strokes, a little wider than the thing and turned clockwise."""
    turned = ((np.vstack([loop, loop[:1]]) @ [1.08, -1j]) * np.exp(1j * np.radians(degrees)) for loop in loops)
    return [[z.real.tolist(), z.imag.tolist()] for z in turned]


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Each lies another way, and the shortlist by kind has one place."""
    folder = tmp_path_factory.mktemp("parts")
    search = find_model("default").config.search.model_dump(mode="json") | {"shortlist": 1}
    library = sketchshape.open(folder / "library", model=write_model(folder / "m", SHIPPED / "default", search=search))
    meshes = {name: part(name) for name in OUTLINES} | {"long washer": part("washer", 5)}
    meshes["washer on a foot"] = joined([part("washer"), placed(extruded(circle(0.45), 2), (0, 0, -2))])
    for (name, mesh), rotation in zip(meshes.items(), ORIENTATIONS[1::4], strict=True):
        library.upload("part.ply", as_ply(turn(normalise(mesh), rotation)).data, id=name)
    library.upload("chair.ply", as_ply(example_mesh("chair_oak")).data, id="chair")
    return library


@pytest.mark.parametrize("name", ["gear", "plate", "hook"])
def test_a_part_that_is_drawn_face_on_is_found_by_its_look_with_no_flags(parts, name):
    best, *others = parts.search(drawing(OUTLINES[name]))
    assert (best.id, best.good) == (name, True)
    assert not next(hit for hit in others if hit.id == "chair").good


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_hit_is_shown_turned_as_it_was_drawn(parts, degrees):
    hit = parts.search(drawing([HOOK], degrees))[0]
    shown = np.asarray(parts.view(hit.id, hit.azimuth, hit.elevation, roll=hit.roll, size=32)) < 250
    level = parts.search(drawing([HOOK]))[0]
    upright = np.asarray(parts.view("hook", level.azimuth, level.elevation, roll=level.roll, size=32)) < 250
    assert hit.id == "hook"
    assert upright[16, 10] and upright[27, 22] and not upright[16, 20] and not upright[4, 22]
    assert np.mean(shown != np.rot90(upright, -degrees // 90)) < 0.03


def test_a_second_side_tells_apart_things_that_look_the_same_from_the_first(parts):
    front = drawing(OUTLINES["washer"])
    for name, side in {"washer": rectangle(0.3, 2), "long washer": rectangle(5, 2)}.items():
        assert parts.search(front, other_sides=[drawing([side])])[0].id == name


def test_a_hit_that_stands_out_by_look_is_not_good_below_a_better_one_that_is_not(gallery):
    first, *others = gallery.search(SKETCHES / "table.svg")
    assert first.name == "table_round.glb" and not any(hit.good for hit in others)


def test_a_doodle_of_something_that_the_library_lacks_has_no_good_match(parts):
    assert [hit.good for hit in parts.search(SKETCHES / "umbrella.png")] == [False] * 7
    assert [hit.id for hit in parts.search(SKETCHES / "chair.png") if hit.good] == ["chair"]
    assert [hit.id for hit in parts.search(text="a chair") if hit.good] == ["chair"]


def test_the_command_line_takes_up_to_four_sketches_together(gallery_folder, gallery):
    sketches = [SKETCHES / f"{name}.png" for name in ("chair", "lamp", "cup", "umbrella")]
    [found] = json_lines(run("search", *sketches[:3], "--together", "--library", gallery_folder, "--json").stdout)
    assert [hit["id"] for hit in found["hits"]] == [
        h.id for h in gallery.search(sketches[0], other_sides=sketches[1:3])
    ]
    refused = run("search", *sketches, sketches[0], "--together", "--library", gallery_folder)
    assert (refused.returncode, "at most 4 sketches" in refused.stderr) == (1, True)


@pytest.mark.slow
def test_the_command_line_reads_each_page_of_a_pdf_and_draws_the_views_that_it_found(tmp_path):
    library = drawings.add_parts(sketchshape.open(tmp_path / "library"))
    book, sheet = tmp_path / "book.pdf", tmp_path / "sheet.png"
    book.write_bytes(drawings.pdf_of(drawings.text_page(), drawings.plate_sheet(10), drawings.bush_section()))
    asked = "search", book, "--library", tmp_path / "library", "--json", "--top-k", 2
    done = run(*asked, "--sheet", sheet, "--not-like", "thick plate")
    assert [(found["query"], found["views"], found["hits"][0]["id"]) for found in json_lines(done.stdout)] == [
        (f"{book}:2", ["view"] * 3, "plate"),
        (f"{book}:3", ["section"], "stepped bush"),
    ]
    assert (done.returncode, "shows no part" in done.stderr, "thick plate" in done.stdout) == (0, True, False)
    assert Image.open(sheet).width == (3 + 2) * (CELL + GAP) + GAP
    [found] = json_lines(run(*asked, "--page", 3, "--as-drawn").stdout)
    assert (found["views"], found["hits"][0]["score"]) == ([], library.search(book, page=3, as_drawn=True)[0].score)


def test_hits_stand_unless_the_drawing_is_turned(gallery):
    chair = gallery.get("chair_oak.glb").id
    for asked in ({"like": chair}, {"sketch": SKETCHES / "chair.png"}, {"sketch": SKETCHES / "cup.png"}):
        assert all(hit.roll == 0 or hit.elevation == 90 for hit in gallery.search(**asked, top_k=13)), asked
    best = gallery.search(gallery.view(chair, 25, 20, roll=180, style="lines"), match="instance")[0]
    assert (best.id, abs(best.roll)) == (chair, 180)


def test_the_view_that_decides_which_way_is_up_is_not_described_again(tmp_path, monkeypatch):
    described, real = [], Networks.describe

    def record(self, pictures, style):
        described.extend(picture.tobytes() for picture in pictures if style == "shaded")
        return real(self, pictures, style)

    monkeypatch.setattr(Networks, "describe", record)
    sketchshape.open(tmp_path / "library").upload("hook.ply", as_ply(normalise(part("hook", 2))).data)
    assert len(described) == len(set(described)) > 4


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.7)), min_size=1, max_size=30))
def test_look_has_more_say_the_surer_it_is(scores):
    blend, (kinds, looks) = find_model("default").config.search.blend, np.array(scores).round(3).T
    assert 0 < look_share(PLAIN, kinds, looks, blend) < look_share(PLAIN, kinds, looks + 0.25, blend) < 1


def test_look_has_more_say_where_the_shapes_that_look_alike_are_of_the_right_kind():
    blend, looks = find_model("default").config.search.blend, np.linspace(0.6, 0.4, 100)
    mixed, all_cameras = np.where(np.arange(100) < 90, 0.1, 0.7), np.full(100, 0.7)
    assert look_share(PLAIN, mixed, looks, blend) < 0.5 < look_share(PLAIN, all_cameras, looks, blend)
