import io
import json
import struct
import zipfile

import DracoPy
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchshape.errors import InputError
from sketchshape.geometry.files import MeshFile, parse_mesh
from sketchshape.geometry.formats import limits, text
from sketchshape.geometry.formats.draco import draco_counts

# A dart, whose fan from the first corner would cover its notch, and a triangle above it.
POINTS = [(0, 0, 0), (2, 1, 0), (4, 0, 0), (2, 3, 0), (0, 0, 2)]
POLYGONS = [(0, 1, 2, 3), (0, 2, 4)]
TRIANGLES = [(0, 1, 3), (1, 2, 3), (0, 2, 4)]
AREA = 8

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def words(values):
    return " ".join(map(str, values))


def obj(points=POINTS, faces=POLYGONS):
    lines = [f"v {words(p)}" for p in points] + [f"f {words(f'{i + 1}/1/1' for i in f)}" for f in faces]
    return "\n".join(lines).encode()


def off(header="OFF\n5 2 0", extra=""):
    lines = [words(p) + extra for p in POINTS] + [f"{len(f)} {words(f)}{extra}" for f in POLYGONS]
    return "\n".join([header, *lines]).encode()


def ply(order="", faces=POLYGONS):
    layout = {"": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = (
        f"ply\nformat {layout} 1.0\nelement vertex 5\nproperty uchar red\nproperty float x\n"
        f"property float y\nproperty double z\nelement face {len(faces)}\n"
        "property list uchar int vertex_indices\nproperty short label\nend_header\n"
    )
    rows = [("Bffd", (7, *p)) for p in POINTS] + [(f"B{len(f)}ih", (len(f), *f, 9)) for f in faces]
    body = [struct.pack(order + kinds, *row) if order else f"{words(row)}\n".encode() for kinds, row in rows]
    return header.encode() + b"".join(body)


def binary_stl(header=b""):
    rows = [struct.pack("<12fH", 0, 0, 0, *np.array(POINTS)[list(f)].ravel(), 0) for f in TRIANGLES]
    return header.ljust(80) + struct.pack("<I", 3) + b"".join(rows)


def text_stl():
    loops = ["".join(f"  vertex {words(POINTS[i])}\n" for i in face) for face in TRIANGLES]
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid my vertex test\n{facets}endsolid\n".encode()


def glb(nodes=({"mesh": 0},), primitive=(), positions=(), binary=None, **more):
    binary = binary or np.array(POINTS, "<f4").tobytes() + np.array(TRIANGLES, "<u4").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(binary)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(binary)}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 5, **dict(positions)},
            {"bufferView": 0, "byteOffset": 60, "componentType": 5125, "type": "SCALAR", "count": 9},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, **dict(primitive)}]}],
        "nodes": nodes,
        "scenes": [{"nodes": [0]}],
    }
    header = json.dumps(document | more).encode()
    chunks = struct.pack("<I4s", len(header), b"JSON") + header + struct.pack("<I4s", len(binary), b"BIN") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def draco_glb(binary=None):
    binary = binary or DracoPy.encode(np.array(POINTS, float), np.array(TRIANGLES), quantization_bits=20)
    extension = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
    return glb(primitive={"extensions": extension}, binary=binary)


def threemf(build='<item objectid="1"/>', objects="", prologue=""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in POINTS)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in TRIANGLES)
    model = (
        '<model xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
        'xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06"><resources>'
        f'<object id="1"><mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh></object>'
        f"{objects}</resources><build>{build}</build></model>"
    )
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in ("3D/3dmodel.model", "3D/Other.model"):
            archive.writestr(zipfile.ZipInfo(name), prologue + model, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def load(name, data):
    return parse_mesh(MeshFile(name, data))


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def bounds(mesh):
    return [*mesh.vertices.min(axis=0), *mesh.vertices.max(axis=0)]


SAVED = {
    "plain.obj": obj(),
    "tabs_and_bom.obj": b"\xef\xbb\xbf" + obj().replace(b" ", b"\t"),
    "latin1_and_returns.obj": b"# caf\xe9\r" + obj().replace(b"\n", b" # note\r"),
    "continued.obj": b"mtllib C:\\materials\\\n" + obj().replace(b"f 1/1/1 ", b"f 1/1/1 \\\r\n"),
    "negative.obj": obj(POINTS[:4], []) + b"\nf -4 -3 -2 -1\nv 0 0 2 1 1 1\nf -5 -3 -1\n",
    "plain.off": off(),
    "glued.off": off("OFF5 2 0"),
    "comments_and_colours.off": off("# a\nCOFF\n# b\n5 2 0\n# c\n", " .5 .5 .5 1"),
    "text.ply": ply(),
    "little.ply": ply("<"),
    "big.ply": ply(">"),
    "triangles.ply": ply("<", TRIANGLES),
    "binary.stl": binary_stl(),
    "solid_header_and_spare_bytes.stl": binary_stl(b"solid part") + b"\r\n",
    "text.stl": text_stl(),
    "capitals.STL": text_stl().upper(),
    "plain.glb": glb(),
    "no_scene.glb": glb(scenes=[]),
    "camera_on_the_node.glb": glb([{"mesh": 0, "camera": 0}], cameras=[{}]),
    "draco.glb": draco_glb(),
    "plain.3mf": threemf(),
    "other_part.3mf": threemf('<item objectid="1" p:path="/3D/other.model"/>'),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_to_save_a_shape_gives_that_shape(name):
    mesh = load(name, SAVED[name])
    assert mesh.vertices.dtype == np.float64
    assert len(mesh.faces) == 3
    assert area(mesh) == pytest.approx(AREA, abs=1e-4)
    assert bounds(mesh) == pytest.approx([0, 0, 0, 4, 3, 2], abs=1e-4)


@pytest.mark.parametrize("name", ["negative.obj", "comments_and_colours.off", "text.ply", "text.stl"])
def test_text_reads_the_same_across_blocks(name, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    assert area(load(name, SAVED[name])) == pytest.approx(AREA)


@pytest.mark.parametrize("name", ["plain.off", "text.ply", "big.ply", "binary.stl", "text.stl", "plain.glb"])
def test_a_file_that_was_cut_short_is_refused(name):
    with pytest.raises(InputError, match="cut short"):
        load(name, SAVED[name][:-10] if name != "plain.off" else off().rpartition(b"\n")[0])


@pytest.mark.parametrize("name", SAVED)
def test_the_triangle_limit_holds_in_every_format(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 2)
    with pytest.raises(InputError, match="limit of 2 triangles"):
        load(name, SAVED[name])


def test_gltf_instances_follow_nested_transforms():
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    nodes = [{"children": [1, 2], "scale": [2, 2, 2]}, {"mesh": 0}]
    mesh = load("a.glb", glb([*nodes, {"mesh": 0, "rotation": quarter_turn, "translation": [0, 0, 5]}]))
    assert area(mesh) == pytest.approx(8 * AREA)
    assert bounds(mesh) == pytest.approx([-6, 0, 0, 8, 8, 14])


def test_normalised_gltf_positions_become_fractions():
    binary = (np.array(POINTS, "u1") * 51).tobytes().ljust(60) + np.array(TRIANGLES, "<u4").tobytes()
    mesh = load("a.glb", glb(positions={"componentType": 5121, "normalized": True}, binary=binary))
    assert bounds(mesh) == pytest.approx([0, 0, 0, 0.8, 0.6, 0.4])


def test_3mf_components_follow_nested_transforms():
    parts = '<component objectid="1"/><component objectid="1" transform="0 1 0 -1 0 0 0 0 1 0 0 5"/>'
    build = '<item objectid="2" transform="2 0 0 0 2 0 0 0 2 0 0 0"/>'
    mesh = load("a.3mf", threemf(build, f'<object id="2"><components>{parts}</components></object>'))
    assert area(mesh) == pytest.approx(8 * AREA)
    assert bounds(mesh) == pytest.approx([-6, 0, 0, 8, 8, 14])


REFUSED = {
    "triangle fans": ("a.glb", glb(primitive={"mode": 6})),
    "sparse": ("a.glb", glb(positions={"sparse": {}})),
    "several parents": ("a.glb", glb([{"mesh": 0, "children": [0]}])),
    "gpu_instancing": ("a.glb", glb([{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {}}}])),
    "meshopt": ("a.glb", glb(extensionsRequired=["EXT_meshopt_compression"])),
    "version 1": ("a.glb", glb(asset={"version": "1.0"})),
    "a.bin is missing": ("a.glb", glb(buffers=[{"uri": "a.bin"}])),
    "not a valid GLB": ("a.glb", draco_glb(b"DRACO, but damaged")),
    "limit of .* vertices": ("a.glb", glb(positions={"count": 10**12})),
    "limit of .* triangles": ("a.off", off("OFF 5 99999999999 0")),
    "triangle strips": ("a.ply", ply().replace(b"face", b"tristrips")),
    "document type": ("a.3mf", threemf(prologue="<!DOCTYPE model>")),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_right_is_refused_by_name_and_in_silence(cause, caplog, capfd):
    with pytest.raises(InputError, match=cause):
        load(*REFUSED[cause])
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")


def test_instances_count_towards_the_triangle_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 5)
    for name, data in [
        ("a.glb", glb([{"mesh": 0, "children": [1]}, {"mesh": 0}])),
        ("a.3mf", threemf('<item objectid="1"/>' * 2)),
    ]:
        with pytest.raises(InputError, match="limit of 5 triangles"):
            load(name, data)


@pytest.mark.parametrize("options", [{}, {"preserve_order": True}, {"create_metadata": True}])
def test_a_draco_stream_is_measured_by_its_own_header_before_it_is_decoded(options, monkeypatch):
    ball = trimesh.creation.icosphere(2)
    packed = DracoPy.encode(ball.vertices, ball.faces, **options)
    assert draco_counts(packed) == (320, 162)
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 319)
    with pytest.raises(InputError, match="limit of 319 triangles"):
        load("a.glb", draco_glb(packed[: len(packed) // 2]))


def test_a_face_whose_halves_cancel_keeps_its_corners_and_has_no_area():
    square = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]
    mesh = load("a.obj", obj(square, [(0, 1, 2, 3), (0, 1, 2)]))
    assert (area(mesh), len(mesh.vertices), len(mesh.faces)) == (0.5, 4, 3)


def test_a_3mf_object_that_holds_itself_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INSTANCES", 100)
    loop = '<object id="2"><components><component objectid="2"/></components></object>'
    with pytest.raises(InputError, match="placed parts"):
        load("a.3mf", threemf('<item objectid="2"/>', loop))


def test_a_3mf_is_measured_unzipped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MESH_BYTES", 5000)
    with pytest.raises(InputError, match="limit of 5,000 bytes"):
        load("a.3mf", threemf(objects=" " * 5000))


@quick
@given(st.lists(st.integers(1, 9), min_size=4, max_size=16), st.integers(0, 99))
def test_a_star_shaped_face_in_any_plane_keeps_its_area(radii, seed):
    step = 2 * np.pi / len(radii)
    angles = step * np.arange(len(radii))
    plane = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0][:2]
    points = (np.array([np.cos(angles), np.sin(angles)]) * radii).T @ plane
    mesh = load("a.obj", obj(points.tolist(), [range(len(radii))]))
    assert area(mesh) == pytest.approx(np.dot(radii, np.roll(radii, 1)) * np.sin(step) / 2)


@pytest.mark.filterwarnings("error")
@settings(quick, max_examples=400)
@given(st.sampled_from(list(SAVED)), st.integers(0, 9999), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_file_gives_a_sound_mesh_or_an_input_error(name, place, patch, removed):
    data, place = SAVED[name], place % len(SAVED[name])
    try:
        mesh = load(name, data[:place] + patch + data[place + removed :])
    except InputError as error:
        assert str(error).startswith(name)
    else:
        assert np.isfinite(mesh.vertices).all()
        assert np.unique(mesh.faces).tolist() == list(range(len(mesh.vertices)))
