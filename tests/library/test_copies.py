"""A copy is the same part. One that is mirrored, of another size or nearly the same is a variant, and is not hidden."""

import pytest

from tests import mesh_files as saved
from tests.damage import harm, keys_of
from tests.library.test_knowing import CHAIR, CONE, DART, PEG, names, save, turned
from tests.parts import bracket, disc, moved, plate
from tests.samples import one_quick


def add(library, folder, meshes, **options):
    """Their ids are their names."""
    for name, mesh in meshes.items():
        library.add(save(mesh, folder / name), id=name, up="z", **options)


def grouped(library, **options):
    return [(group.kind, group.names, group.differences) for group in library.duplicates(**options)]


@pytest.mark.served_quickly
def test_duplicates_are_grouped_and_shown_once(library, tmp_path):
    for name, mesh in {"dart.ply": turned(DART).subdivide(), "peg.stl": PEG, "cone.stl": CONE}.items():
        save(mesh, tmp_path / "in" / name)
    save(PEG, tmp_path / "in/peg (1).stl")
    (tmp_path / "in/dart.step").write_bytes(saved.step())
    library.add(tmp_path / "in")
    groups = library.duplicates()
    assert grouped(library) == [("shape", ("dart.ply", "dart.step"), ()), ("file", ("peg (1).stl", "peg.stl"), ())]
    assert [library.get(entry_id).name for entry_id in groups[0].ids] == list(groups[0].names)
    assert library.duplicates(name="peg") == groups[1:]
    everything = names(library.search(CHAIR))
    firsts = [name for n, name in enumerate(everything) if name[:3] not in [other[:3] for other in everything[:n]]]
    for count in (1, 2, 10):
        assert names(library.search(CHAIR, distinct=True, top_k=count)) == firsts[:count]


def test_other_holes_sizes_and_hands_are_variants_and_are_all_shown(library, tmp_path):
    meshes = {f"disc{hole}.stl": disc(hole) for hole in (3, 4, 5)} | {"fine4.stl": moved(disc(4, 64))}
    meshes |= {"left.stl": bracket(), "right.stl": moved(bracket(), scale=-1), "tall.stl": moved(bracket(), scale=-2)}
    meshes |= {"washer M8.stl": disc(8.4, 32, 16, 1.6), "washer ten.stl": disc(10.5, 32, 20, 2)}
    add(library, tmp_path, meshes)
    copies, detail = ("shape", ("disc4.stl", "fine4.stl"), ()), ("", "differs in detail", "differs in detail")
    assert grouped(library) == [
        copies,
        ("variant", ("disc3.stl", "disc4.stl", "disc5.stl"), detail),
        ("variant", ("left.stl", "right.stl", "tall.stl"), ("", "mirrored", "mirrored, 2 times the size")),
        ("variant", ("washer M8.stl", "washer ten.stl"), ("", "1.25 times the size")),
    ]
    assert grouped(library, of="fine4.stl") == [copies, ("variant", ("fine4.stl", "disc3.stl", "disc5.stl"), detail)]
    assert set(meshes) - set(names(library.search(CHAIR, distinct=True, top_k=20))) in ({"disc4.stl"}, {"fine4.stl"})


def test_units_decide_the_size_and_a_bare_number_joins_no_two_sizes(library, tmp_path):
    add(library, tmp_path, {"bare.ply": plate(), "metres.glb": plate()})
    assert grouped(library) == [("shape", ("bare.ply", "metres.glb"), ())]
    add(library, tmp_path, {"a.stl": plate()}, units="mm")
    add(library, tmp_path, {"b.stl": plate()}, units="in")
    assert grouped(library) == [
        ("shape", ("a.stl", "bare.ply"), ()),
        ("variant", ("a.stl", "b.stl", "metres.glb"), ("", "25.4 times the size", "1000 times the size")),
    ]
    assert len(library.search(CHAIR, distinct=True, name="stl")) == 2


@pytest.mark.slow
def test_a_series_of_near_sizes_does_not_chain_into_one_group(library, tmp_path):
    add(library, tmp_path, {f"{n}.stl": plate([], length=60 + n / 50) for n in range(8)})
    assert max(len(group.ids) for group in library.duplicates() if group.kind == "shape") <= 4


@pytest.mark.parametrize("how", one_quick("flip", "delete"))
def test_a_verdict_on_a_damaged_mesh_is_not_remembered(library, store, tmp_path, how):
    add(library, tmp_path, {"a.stl": PEG, "b.stl": turned(PEG, place=len(how))})  # a pair that no server has judged
    harm(store, keys_of(store, "a.stl")["mesh"], how)
    assert grouped(library) == []
    library.check(repair=True)
    assert grouped(library) == [("shape", ("a.stl", "b.stl"), ())]
