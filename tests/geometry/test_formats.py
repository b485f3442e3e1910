import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.geometry.formats import limits, text
from sketchshape.geometry.formats.draco import draco_counts
from sketchshape.geometry.loading import parse_mesh
from tests.mesh_files import AREA, POINTS, TRIANGLES, binary_stl, draco_glb, glb, obj, off, ply, text_stl, threemf

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def load(name, data):
    return parse_mesh(MeshFile(name, data))


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def bounds(mesh):
    return [*mesh.vertices.min(axis=0), *mesh.vertices.max(axis=0)]


def sparse_glb():
    """Only the points that are not at the origin are stored."""
    binary = np.array(POINTS, "<f4").tobytes() + np.array(TRIANGLES, "<u4").tobytes() + bytes([1, 2, 3, 4])
    places = {"bufferView": 0, "byteOffset": 96, "componentType": 5121}
    sparse = {"count": 4, "indices": places, "values": {"bufferView": 0, "byteOffset": 12}}
    indices = {"bufferView": 0, "byteOffset": 60, "componentType": 5125, "type": "SCALAR", "count": 9}
    return glb(
        binary=binary, accessors=[{"componentType": 5126, "type": "VEC3", "count": 5, "sparse": sparse}, indices]
    )


def meshopt_glb():
    rows = np.frombuffer(np.array(POINTS, "<f4").tobytes() + np.array(TRIANGLES, "<u4").tobytes(), "<u4").reshape(-1, 3)
    packed = meshopt.encode_gltf_buffer(rows, "ATTRIBUTES")
    place = {"buffer": 0, "byteLength": len(packed), "byteStride": 12, "count": 8, "mode": "ATTRIBUTES"}
    view = {"buffer": 1, "byteLength": 96, "extensions": {"EXT_meshopt_compression": place}}
    return glb(binary=packed, bufferViews=[view], buffers=[{"byteLength": len(packed)}, {"byteLength": 96}])


HIDDEN = {"KHR_node_visibility": {"visible": False}}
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
    "count_low.stl": binary_stl()[:80] + b"\1\0\0\0" + binary_stl()[84:],
    "count_zero.stl": binary_stl()[:80] + bytes(4) + binary_stl()[84:],
    "padded.stl": binary_stl() + bytes(150),
    "trailer.stl": binary_stl() + b"exported by a program that signs its files".ljust(100),
    "keyword_name.stl": text_stl().replace(b"endsolid", b"endsolid frame-vertex"),
    "end_solid.stl": text_stl().replace(b"endsolid", b"end solid part"),
    "decimal_commas.stl": text_stl().replace(b" 2", b" 2,000"),
    "listed_numbers.stl": text_stl().replace(b"vertex 2 1", b"vertex 2.0, 1.0,"),
    "one_line.stl": text_stl().replace(b"\n", b" "),
    "plain.glb": glb(),
    "sparse.glb": sparse_glb(),
    "meshopt.glb": meshopt_glb(),
    "hidden_node.glb": glb([{"mesh": 0, "children": [1]}, {"children": [2], "extensions": HIDDEN}, {"mesh": 0}]),
    "node_of_no_size.glb": glb([{"mesh": 0, "children": [1]}, {"mesh": 0, "scale": [0] * 3, "translation": [9] * 3}]),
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


@pytest.mark.parametrize(("mode", "corners", "expected"), [(6, [1, 2, 3, 0], 4), (5, [0, 1, 3, 2], 4)])
def test_gltf_fans_and_strips_become_their_triangles(mode, corners, expected):
    binary = np.array(POINTS, "<f4").tobytes() + np.array(corners, "<u4").tobytes()
    accessors = [
        {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 5},
        {"bufferView": 0, "byteOffset": 60, "componentType": 5125, "type": "SCALAR", "count": 4},
    ]
    mesh = load("a.glb", glb(primitive={"mode": mode}, binary=binary, accessors=accessors))
    assert (len(mesh.faces), area(mesh)) == (2, expected)


def with_arrays(nodes, arrays, attributes=(), **more):
    """The dart, with further accessors of floats from number 2 on."""
    binary = np.array(POINTS, "<f4").tobytes() + np.array(TRIANGLES, "<u4").tobytes()
    accessors = [
        {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 5},
        {"bufferView": 0, "byteOffset": 60, "componentType": 5125, "type": "SCALAR", "count": 9},
    ]
    for array in (np.array(each, "<f4") for each in arrays):
        kind = {3: "VEC3", 4: "VEC4", 16: "MAT4"}[array.shape[1]]
        accessors.append(accessors[0] | {"byteOffset": len(binary), "type": kind, "count": len(array)})
        binary += array.tobytes()
    primitive = {"attributes": {"POSITION": 0, **dict(attributes)}}
    return load("a.glb", glb(nodes, primitive, binary=binary, accessors=accessors, **more))


def test_gpu_instances_are_placed_within_their_node():
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2, "ROTATION": 3}}}
    turns = [[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]
    mesh = with_arrays([{"mesh": 0, "scale": [2, 2, 2], "extensions": instancing}], [[[0, 0, 0], [0, 0, 5]], turns])
    assert bounds(mesh) == pytest.approx([-6, 0, 0, 8, 8, 14], abs=1e-5)


def test_a_skin_is_placed_by_its_joints_and_not_by_its_node():
    nodes = [{"children": [1, 2, 3], "scale": [0.5] * 3}, {"mesh": 0, "skin": 0, "scale": [9, 1, 1]}]
    joints = [{}, {"translation": [0, 0, 6]}]
    binding = [np.diag([2, 2, 2, 1]).ravel()] * 2
    mesh = with_arrays(
        nodes + joints,
        [[[0, 1, 0, 0]] * 5, [[1, 0, 0, 0]] * 4 + [[0.5, 0.5, 0, 0]], binding],
        {"JOINTS_0": 2, "WEIGHTS_0": 3},
        skins=[{"joints": [2, 3], "inverseBindMatrices": 4}],
    )
    assert bounds(mesh) == pytest.approx([0, 0, 0, 4, 3, 3.5])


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
    "several parents": ("a.glb", glb([{"mesh": 0, "children": [0]}])),
    "past its buffer": ("a.glb", glb(positions={"count": 9})),
    "beamlattice": ("a.3mf", threemf(attributes='xmlns:b="http://example.com/beamlattice" requiredextensions="p b"')),
    "sliced G-code": ("a.3mf", threemf(build="", more={"Metadata/plate_1.gcode": "G28"})),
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
