"""What is in a file but is not its model, what only resembles that, and models that lie tilted."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from sketchshape.api.files import MeshFile
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.solids import as_solid
from sketchshape.geometry.straightening import QUARTER_TURNS
from tests import scenes
from tests.mesh_files import threemf, threemf_object
from tests.samples import example_mesh
from tests.scenes import binary_fbx, box, fbx_model

BODY, HULL, ASIDE = box((4, 3, 2)).subdivide(), box((4.2, 3.2, 2.2)), box((1, 1, 1), (3, 0, 0))


def loaded(*meshes):
    whole = trimesh.util.concatenate(meshes)
    return load_mesh(as_ply(Mesh(whole.vertices, whole.faces)))


def example(name, height):
    """Standing on Z = 0."""
    mesh = trimesh.Trimesh((given := example_mesh(name)).vertices[:, [2, 0, 1]], given.faces, process=False)
    return mesh.apply_translation(-mesh.bounds[0]).apply_scale(height / mesh.extents[2])


@pytest.mark.parametrize("name", scenes.WRITERS)
def test_collision_meshes_and_coarser_levels_are_left_out_in_every_format(name):
    named = {"Door_LOD1": HULL, "Door_LOD0": BODY, "UCX_Door_01": HULL, "hull-convcolonly.001": HULL, "knob-col": ASIDE}
    mesh = load_mesh(MeshFile(name, scenes.WRITERS[name](named)))
    assert (mesh.triangles, mesh.left_out) == (48 + 12, ("collision meshes", "levels of detail"))


@pytest.mark.parametrize(
    ("named", "triangles"),
    [
        ({"Door": BODY, "Door_LOD1": HULL}, 48),
        ({"Body.lod0": BODY, "Merged.lod2": HULL}, 48),
        ({"Door_LOD1": BODY, "Door_LOD2": HULL}, 48),
        ({"Door_LOD0": BODY, "Knob_LOD1": ASIDE}, 60),
        ({"Explod1": BODY, "Explod2": HULL}, 60),
        ({"Colonly": BODY, "Flux_UBXA": HULL}, 60),
        ({"UCX_alone": BODY, "UCX_too": HULL}, 60),
    ],
)
def test_a_name_counts_only_as_an_engine_means_it(named, triangles):
    assert load_mesh(MeshFile("a.obj", scenes.obj(named, "g"))).triangles == triangles


@pytest.mark.parametrize("version", [7400, 7500])
def test_an_fbx_loses_its_hidden_nodes_lines_and_grouped_levels(version):
    models = [
        fbx_model(1, "group", kind="LodGroup", Lcl_Scaling=(2, 1, 1)),
        fbx_model(2, "fine", BODY, 1, edges=[(0, 1), (2, 3)]),
        fbx_model(3, "rough", HULL, 1),
        fbx_model(4, "backdrop", kind="Null", Visibility=[0]),
        fbx_model(5, "wall", box((99, 1, 99)), 4),
        fbx_model(6, "circle", box((50, 50, 50)), kind="Line"),
    ]
    mesh = load_mesh(MeshFile("a.fbx", binary_fbx(models, version)))
    assert (mesh.triangles, mesh.size, mesh.left_out) == (48, (80, 30, 20), ("hidden parts", "levels of detail"))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(-6, 6), st.floats(1, 1e5), st.integers(1, 5), st.integers(0, 99))
def test_specks_leave_size_alone_at_any_scale_and_distance(power, distance, count, seed):
    ways = Rotation.random(count, seed).apply([1, 0, 0])
    specks = [box((0.02, 0.02, 0.01), way * (3 + 4 * distance)) for way in ways]
    whole = trimesh.util.concatenate([BODY, *specks])
    mesh = load_mesh(MeshFile("a.obj", scenes.obj({"a": whole.apply_scale(10**power)})))
    assert mesh.left_out == ("specks",)
    assert mesh.size == pytest.approx(np.array([4, 3, 2]) * 10**power, 1e-4)


@pytest.mark.parametrize(
    "others",
    [
        [box((0.3, 0.1, 0.1), (40, 0, 0))],
        [box((0.1, 0.1, 0.1), (5, 0, 0))],
        [box((0.01, 0.01, 0.01), (3, 0, 0))],
        [box((30, 0.01, 0.01), (17, 0, 0)), box((0.02, 0.02, 0.02), (32, 0, 0))],
    ],
    ids=["a far screw", "a near bead", "a crumb close by", "the tip of an aerial"],
)
def test_a_small_part_is_no_speck(others):
    assert loaded(BODY, *others).triangles == 48 + 12 * len(others)


def rod(outline, start, end):
    """`outline` has a radius for each share of the way."""
    length = np.linalg.norm(way := np.subtract(end, start))
    rings = [(0, 0), *((radius, share * length) for share, radius in outline.items()), (0, length)]
    mesh = trimesh.creation.revolve(rings, sections=6)
    mesh.fix_normals()
    return mesh.apply_transform(trimesh.geometry.align_vectors([0, 0, 1], way)).apply_translation(start)


def scaffold(model, style):
    points, faces = trimesh.sample.sample_surface(model, 2000, seed=0)
    tips, parts = points[model.face_normals[faces, 2] < -0.6][:25], []
    last = np.zeros(3)
    for number, tip in enumerate(tips):
        knee = tip - [1.5 * np.cos(number), 1.5 * np.sin(number), 2.5]
        if style == "spikes on pads":
            parts += [rod({0: 0.5, 0.6: 0.5, 1: 0.15}, [*tip[:2], 0.3], tip), box((4, 4, 0.5), [*tip[:2], 0.25])]
        else:
            parts += [rod({0: 0.6, 1: 0.6}, [*knee[:2], 1], knee), rod({0: 0.6, 1: 0.2}, knee, tip)]
            parts += [trimesh.creation.icosphere(1, 0.62).apply_translation(knee)]
            if number:  # a brace
                parts += [rod({0: 0.3, 1: 0.3}, [*knee[:2], 3.2], [*last[:2], 3.5])]
            last = knee
    raft = box([*model.extents[:2] + 8, 1.5], [*model.bounds.mean(axis=0)[:2], 0.75])
    return parts + [raft] * (style != "spikes on pads")


@pytest.mark.parametrize("style", ["spikes on pads", "jointed on a raft"])
@pytest.mark.parametrize(
    ("name", "height", "tilt"), [("horse_standing", 40, 20), ("chair_oak", 60, 35), ("barrel_wooden", 30, 0)]
)
def test_a_resin_print_is_its_model(name, height, tilt, style):
    model = example(name, height).apply_transform(trimesh.transformations.euler_matrix(np.radians(tilt), 0, 0))
    model.apply_translation([0, 0, 6 - model.bounds[0, 2]])
    mesh = loaded(model, *scaffold(model, style))
    assert mesh.left_out == ("supports",)
    assert mesh.size == pytest.approx(model.extents, abs=0.03 * height)
    assert mesh.triangles == pytest.approx(len(model.faces), 0.05)


GRID = [(x, y) for x in (-15, -5, 5, 15) for y in (-10, 0, 10)]
BUILDINGS = {
    "tapered columns": [box((40, 30, 6), (0, 0, 33)), *(rod({0: 1, 1: 0.7}, (*at, 1), (*at, 30.2)) for at in GRID)],
    "a wood": [
        part
        for n, at in enumerate(GRID)
        for part in (rod({0: 0.6, 1: 0.1}, (*at, 1), (*at, 15 + n)), box((6, 6, 6), (*at, 18 + n)))
    ],
    "a bed of nails": [rod({0: 0.6, 1: 0.05}, (*at, 1), (*at, 20 + n)) for n, at in enumerate(GRID)],
    "stilts": [trimesh.creation.icosphere(2, 20).apply_translation((0, 0, 30))]
    + [rod({0: 0.5, 1: 0.5}, (*at, 1), (*at, 30 - (400 - at[0] ** 2 - at[1] ** 2) ** 0.5)) for at in GRID],
}


@pytest.mark.parametrize("kind", BUILDINGS)
def test_what_only_stands_on_many_legs_keeps_them(kind):
    assert loaded(box((44, 34, 2), (0, 0, 1)), *BUILDINGS[kind]).left_out == ()


def carved(slicer, tool):
    """A block of 24 with a negative part, and a cube of 1 in its way that is another object."""
    block, cube = box((4, 3, 2)), box((1, 1, 1), (0, 0, 5))
    objects = threemf_object(9, cube.vertices, cube.faces)
    if slicer == "Bambu Studio":
        objects += threemf_object(2, block.vertices, block.faces) + threemf_object(
            3, tool.vertices, tool.faces, 'type="other"'
        )
        parts = '<component objectid="2"/><component objectid="3" transform="-1 0 0 0 1 0 0 0 1 0 0 0"/>'
        objects += f'<object id="4"><components>{parts}</components></object>'
        file, volumes = "model_settings", '<part id="2" subtype="normal_part"/><part id="3" subtype="negative_part"/>'
    else:
        objects += threemf_object(4, (both := block + tool).vertices, both.faces)
        kind = '<metadata key="volume_type" value="NegativeVolume"/>'
        volumes = (
            f'<volume firstid="0" lastid="11"/><volume firstid="12" lastid="{len(both.faces) - 1}">{kind}</volume>'
        )
        file = "Slic3r_PE_model"
    settings = {f"Metadata/{file}.config": f'<config><object id="4">{volumes}</object></config>'}
    return load_mesh(MeshFile("a.3mf", threemf('<item objectid="4"/><item objectid="9"/>', objects, more=settings)))


def volume(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces).volume


@pytest.mark.parametrize("slicer", ["Bambu Studio", "PrusaSlicer"])
def test_a_negative_part_cuts_its_own_object_or_the_entry_says_that_it_could_not(slicer):
    cut = carved(slicer, tool := box((2, 1, 20)))
    assert (volume(cut.original), cut.left_out) == (pytest.approx(24 - 4 + 1), ("negative parts",))
    uncut = carved(slicer, trimesh.Trimesh(tool.vertices, tool.faces[1:]))
    assert (volume(uncut.original), uncut.left_out) == (pytest.approx(24 + 1), ("uncut negative parts",))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.booleans())
def test_a_solid_is_wound_outwards_and_keeps_its_cavity(seed, is_mirrored):
    whole = trimesh.util.concatenate([BODY, box((1, 1, 1)).subdivide().invert(), box((1, 1, 1), (5, 0, 0))])
    corners = whole.vertices[whole.faces] * [-1 if is_mirrored else 1, 1, 1]
    wrong = np.random.default_rng(seed).choice(len(corners), 5, replace=False)
    corners[wrong] = corners[wrong, ::-1]
    solid = as_solid(Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)))
    assert volume(solid) == pytest.approx(24)
    assert trimesh.Trimesh(solid.vertices, solid.faces, process=False).is_volume


@pytest.mark.parametrize("angles", [(30, 20, 50), (35, 0, 0), (0, -25, 0), (100, 40, -70)])
def test_a_tilted_scan_is_straightened_and_a_level_one_is_not(angles):
    scan, tilt = example("chair_oak", 900).subdivide(), Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    scan.vertices += np.random.default_rng(0).normal(0, 1, scan.vertices.shape)
    level, tilted = loaded(scan), loaded(trimesh.Trimesh(scan.vertices @ tilt.T, scan.faces))
    assert level.straightened is None
    assert max(map(np.trace, QUARTER_TURNS @ tilted.straightening @ tilt)) > 1 + 2 * np.cos(np.radians(4))
    assert sorted(tilted.straightened) == pytest.approx(sorted(level.size), abs=25)
    assert tilted.size == pytest.approx(np.ptp(scan.vertices @ tilt.T, axis=0), 1e-4)
