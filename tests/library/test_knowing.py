"""Finding entries by what is known of them: names, sizes, duplicates and the parts that they hold."""

import numpy as np
import pytest
import trimesh

from sketchshape import InputError, NotFoundError
from tests import mesh_files as saved
from tests.samples import MODELS, SKETCHES, write_wedge

CHAIR = SKETCHES / "chair.png"


def names(found):
    return [each.name for each in found]


@pytest.mark.served_quickly
def test_a_name_and_a_size_filter_and_leave_scores_alone(library, tmp_path):
    for name, height in {"Bolts/ISO4762_M8x20.obj": 20, "Bolts/ISO4762_M80.obj": 80, "bearing 608-ZZ.obj": 5}.items():
        write_wedge(tmp_path / "Acme" / name, height)
    bearing, long, short = library.add(tmp_path / "Acme", up="y")
    library.update(long.id, name="mine", tags=["Stahl"], metadata={"maker": "Würth"})
    scores = {hit.id: hit.score for hit in library.search(CHAIR, match="instance")}
    for filters, expected in [
        ({"name": "m8"}, [short]),
        ({"name": "608zz"}, [bearing]),
        ({"name": "acme bolt"}, [long, short]),
        ({"name": "wurth STAHL"}, [long]),
        ({"name": "' OR 1 --"}, []),
        ({"size": (5, 20)}, [bearing, short]),
        ({"size": (21, None)}, [long]),
        ({"size": (None, 50), "name": "iso"}, [short]),
        ({"name": "iso", "tags": ["Stahl"]}, [long]),
        ({"not_tags": ["Stahl", "other"]}, [bearing, short]),
        ({"any_tags": ["Stahl", "other"], "units": "none"}, [long]),
        ({"not_name": "m8 wurth"}, [bearing]),
        ({"any_folders": ["Acme/Bolts", "other"], "not_folders": ["other"]}, [long, short]),
        ({"not_folders": "Acme/Bolts", "not_words": ["bolt"]}, [bearing]),
        ({"size": (5, 20), "units": "mm"}, []),
    ]:
        assert {entry.id for entry in library.list(**filters)} == {each.id for each in expected}, filters
        found = {hit.id: hit.score for hit in library.search(CHAIR, match="instance", **filters)}
        assert found == pytest.approx({each.id: scores[each.id] for each in expected}, abs=1e-4), filters
        assert len(library.search(CHAIR, match="category", **filters)) == len(expected)
    [hit] = library.search(CHAIR, name="608")
    assert (hit.size, hit.units, hit.source) == ((2, 5, 1), None, bearing.path)
    assert library.search(CHAIR, top_k=5, offset=1) == library.search(CHAIR)[1:]
    for bad in ({"name": " - "}, {"size": (5, 1)}, {"size": 5}, {"size": (float("nan"), 1)}):
        with pytest.raises(InputError, match=next(iter(bad))):
            library.list(**bad)


def test_units_say_what_a_size_is_in_and_outlast_a_sync(library, tmp_path):
    [added] = library.add(path := write_wedge(tmp_path / "a.obj"))
    assert (library.get(added.id).size, library.get(added.id).units) == ((2, 1, 1), None)
    assert [library.add(path, units=units)[0].status for units in ("in", None)] == ["updated", "unchanged"]
    library.add(write_wedge(path, 10))
    assert (library.get(added.id).size, library.get(added.id).units) == ((50.8, 254, 25.4), "mm")
    assert [hit.units for hit in library.search(CHAIR, units="mm")] == ["mm"]


def test_a_name_that_only_one_entry_has_stands_for_its_id(library, tmp_path):
    for height, name in enumerate(["a/x.obj", "b/x.obj", "b/y.obj"], start=1):
        write_wedge(tmp_path / "in" / name, height)
    first, _, third = library.add(tmp_path / "in")
    assert (library.get("a/x.obj").id, library.get("y.obj").id) == (first.id, third.id)
    assert library.search(like="y.obj") == library.search(like=third.id)
    with pytest.raises(NotFoundError, match=f"2 entries are called 'x.obj'.*{first.id}"):
        library.get("x.obj")


def test_the_up_axis_is_corrected_in_place_even_without_the_file(library, tmp_path):
    trimesh.creation.box((1, 2, 5)).export(path := tmp_path / "post.stl")
    [upright] = library.add(path, up="z", id="upright")
    expected = library.view(upright.id).tobytes()
    library.remove(upright.id)
    [added] = library.add(path, up="-x", link=True, tags=["t"])
    path.unlink()
    entry = library.update(added.id, up="z")
    assert (entry.id, entry.up, entry.tags, entry.size) == (added.id, "z", ("t",), (1, 2, 5))
    assert library.view(added.id).tobytes() == expected
    assert len(library.search(CHAIR)) == 1


def test_suggested_words_are_the_models_and_no_tags(default_library):
    [added] = default_library.add(MODELS / "umbrella_open.glb")
    entry = default_library.get(added.id)
    assert (entry.words[0], len(entry.words), entry.tags) == ("umbrella", 3, ())


def save(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path)
    return path


def turned(mesh, scale=1, place=0):
    turn = trimesh.transformations.rotation_matrix(1 + place, (1, 2, 3))
    return mesh.copy().apply_transform(turn).apply_scale(scale).apply_translation((20 * place, 0, 0))


DART = trimesh.Trimesh(saved.POINTS, saved.TRIANGLES)
PEG, CONE = trimesh.creation.cylinder(1, 5, sections=6), trimesh.creation.cone(2, 3)


@pytest.mark.served_quickly
def test_containing_finds_holders_of_a_part_and_not_its_copies(library, tmp_path):
    kit = PEG + CONE.copy().apply_translation((0, 0, 6))
    meshes = {
        "peg.stl": PEG,
        "kit.stl": kit,
        "plate.stl": turned(PEG, 1, 1) + turned(DART, 1, 2),
        "large.stl": turned(kit, 2, 1) + turned(DART, 1, 3),
        "cones.stl": turned(CONE, 1, 1) + turned(CONE, 1, 2),
    }
    for name, mesh in meshes.items():
        save(mesh, tmp_path / "in" / name)
    library.add(tmp_path / "in")
    for part in ("peg.stl", save(turned(PEG), tmp_path / "elsewhere.ply")):
        hits = library.search(containing=part)
        assert {hit.name: hit.good for hit in hits} == {"kit.stl": True, "plate.stl": True, "large.stl": False}
        assert [hit.scale for hit in hits] == [None, None, pytest.approx(2, 0.01)]
        assert np.all(np.diff([hit.score for hit in hits]) <= 0)
    assert names(library.search(containing="kit.stl")) == ["large.stl"]
    assert names(library.search(containing="peg.stl", name="plate")) == ["plate.stl"]
    assert sorted(names(library.search(CHAIR, containing="peg.stl"))) == ["kit.stl", "large.stl", "plate.stl"]
