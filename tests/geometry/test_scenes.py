"""FBX and USD, whose scenes are put together here."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.geometry.files import gather_mesh_file, read_mesh_file
from sketchshape.geometry.formats import fbx_records
from sketchshape.geometry.loading import load_mesh, parse_mesh
from sketchshape.geometry.paint import by_face
from tests import mesh_files as saved
from tests.library.test_collections import write
from tests.scenes import binary_fbx, box, fbx_model, usd_mesh, usda

BLOCK = box((4, 3, 2))
PART = usda(f'def Xform "part" {{\n{usd_mesh("block", BLOCK)}}}', 'defaultPrim = "part"')


def using(path, place=(0, 0, 0), name="a"):
    moved = f'double3 xformOp:translate = {place}\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    return f'def Xform "{name}" (\ninstanceable = true\nreferences = @{path}@\n) {{\n{moved}\n}}\n'


@pytest.mark.parametrize(("order", "axes"), [*enumerate(["xyz", "xzy", "yzx", "yxz", "zxy", "zyx"])])
def test_an_fbx_node_turns_about_its_pivot_and_keeps_its_geometric_shift_to_itself(order, axes):
    angles, pivot = {"x": 10, "y": 30, "z": 70}, np.array([1, 2, 3])
    turning = {
        "Lcl_Rotation": angles.values(),
        "RotationPivot": pivot,
        "PreRotation": (90, 0, 0),
        "RotationOrder": [order],
    }
    models = [
        fbx_model(1, "a", kind="Null", GeometricTranslation=(9, 9, 9), **turning),
        fbx_model(2, "b", BLOCK, 1, GeometricScaling=(2, 1, 1)),
    ]
    rotation = Rotation.from_euler("x", 90, True) * Rotation.from_euler(axes, [angles[axis] for axis in axes], True)
    expected = rotation.apply(BLOCK.vertices * [2, 1, 1] - pivot) + pivot
    assert parse_mesh(MeshFile("a.fbx", binary_fbx(models))).vertices == pytest.approx(expected)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (binary_fbx([fbx_model(1, "a", BLOCK)])[:-60], "cut short"),
        (saved.fbx()[:-5], "cut short"),
        (saved.fbx().replace(b"7400", b"6100"), "version 6.1"),
        (saved.fbx() + b"A: 1\n" * 999, "limit of 999 records"),
    ],
    ids=["binary", "text", "old", "long"],
)
def test_a_bad_fbx_is_refused_with_its_cause(data, cause, monkeypatch):
    monkeypatch.setattr(fbx_records, "MAX_FBX_RECORDS", 999)
    with pytest.raises(InputError, match=f"^a.fbx: .*{cause}"):
        load_mesh(MeshFile("a.fbx", data))


def test_a_usd_stage_brings_its_layers_loose_or_in_a_package(tmp_path):
    files = {"a.usda": usda(using("parts/two.usda")), "parts/one.usda": PART}
    files["parts/two.usda"] = usda(
        f'def Xform "two" {{\n{using("./one.usda")}{using("one.usda", (10, 0, 0), "b")}}}', 'defaultPrim = "two"'
    )
    loose = read_mesh_file(write(tmp_path, files) / "a.usda")
    assert list(loose.side_files) == ["parts/one.usda", "parts/two.usda"]
    for file in (loose, MeshFile("a.usdz", saved.zipped(files))):
        mesh = load_mesh(file)
        assert (mesh.size, mesh.up, mesh.triangles, mesh.in_millimetres) == ((14, 3, 2), "z", 24, True)


def test_a_usd_stage_reads_no_layer_that_did_not_come_with_it(tmp_path):
    stage = usda(using(write(tmp_path, {"secret.usda": PART}) / "secret.usda"))
    with pytest.raises(InputError, match="outside its folder"):
        gather_mesh_file("a.usda", stage, {})
    with pytest.raises(InputError, match="is missing"):
        load_mesh(MeshFile("a.usdz", saved.zipped({"a.usda": stage})))


def test_a_usd_stage_has_its_primitives_and_instances_and_not_what_it_hides():
    body = 'def Cylinder "rod" {\ndouble radius = 1\ndouble height = 30\nuniform token axis = "X"\n}\n'
    body += usd_mesh("stand_in", box((99, 99, 99)), 'uniform token purpose = "proxy"')
    body += 'def PointInstancer "row" {\nrel prototypes = </row/cube>\nint[] protoIndices = [0, 0]\n'
    body += 'point3f[] positions = [(0, 10, 0), (0, 0, 20)]\ndef Cube "cube" {\ndouble size = 4\n}\n}\n'
    mesh = load_mesh(MeshFile("a.usd", usda(body, 'customLayerData = {\nstring author = "Kenney"\n}')))
    assert (mesh.size, mesh.left_out, mesh.credit) == ((30, 14, 24), ("hidden parts",), {"author": "Kenney"})


def test_a_usd_has_the_colours_of_its_materials_textures_and_primvars():
    def material(name, colour, more=""):
        shader = (
            f'uniform token info:id = "UsdPreviewSurface"\ncolor3f inputs:diffuseColor{colour}\ntoken outputs:surface'
        )
        output = f"token outputs:surface.connect = </{name}/s.outputs:surface>"
        return f'def Material "{name}" {{\n{output}\ndef Shader "s" {{\n{shader}\n}}\n{more}}}\n'

    texture = 'def Shader "t" {\nuniform token info:id = "UsdUVTexture"\n'
    texture += "asset inputs:file = @maps/a.png@\nfloat3 outputs:rgb\n}\n"
    body = material("red", " = (1, 0, 0)") + material("wood", ".connect = </wood/t.outputs:rgb>", texture)
    body += usd_mesh("a", BLOCK, "rel material:binding = </red>")
    body += usd_mesh(
        "b", box((4, 3, 2), (5, 0, 0)), "rel material:binding = </wood>\ntexCoord2f[] primvars:st = [(0.5, 0.5)]"
    )
    body += usd_mesh("c", box((4, 3, 2), (10, 0, 0)), "color3f[] primvars:displayColor = [(0, 0, 1)]")
    Image.new("RGB", (4, 4), (0, 255, 0)).save(png := io.BytesIO(), "PNG")
    files = {"a.usda": usda(body), "maps/a.png": png.getvalue()}
    for file in (MeshFile("a.usdz", saved.zipped(files)), gather_mesh_file("a.usda", files["a.usda"], files)):
        colours = np.unique(by_face(load_mesh(file).painted.paint).tints.reshape(-1, 3), axis=0)
        assert colours.tolist() == [[0, 0, 255], [0, 255, 0], [255, 0, 0]]
