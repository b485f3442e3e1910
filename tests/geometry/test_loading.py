"""What a file is beyond its triangles: its size and up axis, and which of them are the model."""

import os
import time

import numpy as np
import pytest
import trimesh

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.files import as_ply
from sketchshape.geometry.loading import load_mesh
from sketchshape.system.isolation import isolated
from tests import mesh_files as saved
from tests.mesh_files import POINTS, TRIANGLES, threemf, threemf_object


@pytest.mark.parametrize(
    ("name", "data", "millimetres", "up"),
    [
        ("a.stl", saved.binary_stl(), None, None),
        ("a.GLB", saved.glb(), 1000, "y"),
        ("a.3mf", threemf(), 1, "z"),
        ("a.3mf", threemf(attributes='unit="inch"'), 25.4, "z"),
        ("a.step", saved.step(), 1, None),
        ("a.STP", saved.step(".CENTI."), 10, None),
        ("a.igs", saved.iges(), 25.4, None),
        ("a.fbx", saved.fbx(), 10, "y"),
        ("a.fbx", saved.fbx(up=2, centimetres=2.54), 25.4, "z"),
        ("a.dae", saved.collada("Z_UP", 0.01), 10, "z"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_size_and_up_are_what_the_file_says_in_its_own_axes(name, data, millimetres, up):
    loaded = load_mesh(MeshFile(name, data))
    assert loaded.size == pytest.approx(np.multiply([4, 3, 2], millimetres or 1), rel=1e-4)
    assert (loaded.up, loaded.in_millimetres) == (up, millimetres is not None)
    assert loaded.triangles == (2 if name == "a.igs" else 3)


def test_units_apply_only_where_the_format_has_none():
    assert load_mesh(MeshFile("a.stl", saved.binary_stl()), units="in").size == (101.6, 76.2, 50.8)
    assert load_mesh(MeshFile("a.3mf", threemf()), units="in").size == (4, 3, 2)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.step", saved.step()[:-300], "cut short"),
        ("a.igs", b"not a drawing", "not a valid IGS"),
        ("a.dae", saved.collada()[:400], "not a valid DAE"),
        ("a.usdc", b"PXR-USDC" + bytes(99), "not a valid USDC"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_what_native_code_cannot_read_is_refused_by_name_and_in_silence(name, data, cause, capfd):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        load_mesh(MeshFile(name, data))
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_crash_or_a_hang_in_native_code_is_only_an_error():
    with pytest.raises(InputError, match="crashed"):
        isolated(60, os.abort)
    with pytest.raises(InputError, match="limit of 1 seconds"):
        isolated(1, time.sleep, 600)


FAR = [(x + 50, y, z) for x, y, z in POINTS]
BOTH, PARTS = '<item objectid="1"/><item objectid="2"/>', '<component objectid="1"/><component objectid="2"/>'
ASSEMBLY = f'<object id="3"><components>{PARTS}</components></object>'
CURA = '<metadatagroup><metadata name="cura:{}">{}</metadata></metadatagroup>'


def bambu(subtype):
    parts = f'<part id="1" subtype="normal_part"/><part id="2" subtype="{subtype}"/>'
    settings = {"Metadata/model_settings.config": f'<config><object id="3">{parts}</object></config>'}
    return threemf('<item objectid="3"/>', threemf_object(2, FAR) + ASSEMBLY, more=settings)


def prusa(key, value):
    volumes = f'<volume firstid="0" lastid="2"/><volume firstid="3" lastid="5"><metadata key="{key}" value="{value}"/>'
    settings = {"Metadata/Slic3r_PE_model.config": f'<config><object id="2">{volumes}</volume></object></config>'}
    both = threemf_object(2, POINTS + FAR, TRIANGLES + (np.array(TRIANGLES) + 5).tolist())
    return threemf('<item objectid="2"/>', both, more=settings)


PROJECTS = {
    **{kind: (bambu(kind), 3) for kind in ("modifier_part", "negative_part", "support_blocker", "support_enforcer")},
    "normal part": (bambu("normal_part"), 6),
    "type other": (threemf('<item objectid="3"/>', threemf_object(2, FAR, attributes='type="other"') + ASSEMBLY), 3),
    "only supports": (threemf('<item objectid="2"/>', threemf_object(2, attributes='type="support"')), 3),
    "negative volume": (prusa("volume_type", "NegativeVolume"), 3),
    "old modifier": (prusa("modifier", "1"), 3),
    "model part": (prusa("volume_type", "ModelPart"), 6),
    "infill mesh": (threemf(BOTH, threemf_object(2, FAR, metadata=CURA.format("infill_mesh", "True"))), 3),
    "switched off": (threemf(BOTH, threemf_object(2, FAR, metadata=CURA.format("support_mesh", "False"))), 6),
    "other setting": (threemf(BOTH, threemf_object(2, FAR, metadata=CURA.format("support_enable", "True"))), 6),
}


@pytest.mark.parametrize("kind", PROJECTS)
def test_only_what_a_slicer_prints_is_the_model(kind):
    data, triangles = PROJECTS[kind]
    loaded = load_mesh(MeshFile("a.3mf", data))
    assert (loaded.triangles, loaded.size[0]) == (triangles, 4 if triangles == 3 else 54)


def test_a_plate_holds_its_own_instances():
    file = MeshFile("a.3mf", saved.project([1, 2, 5]))
    assert [load_mesh(file, plate).size for plate in (1, 2, 3)] == [(4, 3, 2), (4, 3, 4), (4, 3, 10)]
    assert load_mesh(file).triangles == 9
    with pytest.raises(InputError, match="no plate 4"):
        load_mesh(file, 4)


def sheet(side, height, divisions=0):
    square = trimesh.Trimesh([(x * side, y * side, height) for x in (-1, 1) for y in (-1, 1)], [(0, 1, 2), (1, 3, 2)])
    return square.subdivide_to_size(side / divisions) if divisions else square


POST = trimesh.creation.box((1, 1, 4))
SCENES = {
    "a floor": (POST + sheet(9, -2), 12),
    "a fine shadow just below": (POST + sheet(1.2, -2.01, 5), 12),
    "a table's top": (POST + sheet(9, 2), 14),
    "a base that is little wider": (POST + sheet(1, -2), 14),
    "a plinth": (POST + trimesh.creation.box((9, 9, 0.2)).apply_translation((0, 0, -2.1)), 24),
    "a hat's brim": (trimesh.creation.revolve([(5, 0), (1, 0), (1, 2), (0, 2)], sections=4), 20),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_floor_is_left_out_and_what_only_resembles_one_stays(scene):
    mesh, triangles = SCENES[scene]
    assert load_mesh(as_ply(Mesh(mesh.vertices, mesh.faces))).triangles == triangles
