import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest

from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.formats import limits
from sketchshape.geometry.loading import parse_mesh

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def write_gltf(folder, uri):
    folder.mkdir(exist_ok=True)
    path = folder / "model.gltf"
    path.write_text(json.dumps({"buffers": [{"uri": uri}], "images": [{"uri": "wood.png"}]}))
    return path


def test_digest_of_a_single_file_is_its_sha256():
    assert MeshFile("a.obj", TRIANGLE).digest == hashlib.sha256(TRIANGLE).hexdigest()


def test_digest_tells_apart_every_split_of_the_same_bytes():
    splits = [(b"ab", {}), (b"a", {"x": b"b"}), (b"ab", {"x": b""}), (b"a", {"xb": b""}), (b"a", {"y": b"b"})]
    assert len({MeshFile("a.gltf", data, sides).digest for data, sides in splits}) == len(splits)


def test_digest_ignores_the_name_and_the_order_of_side_files():
    first = MeshFile("a.gltf", b"{}", {"x": b"1", "y": b"2"})
    assert first.digest == MeshFile("b.gltf", b"{}", {"y": b"2", "x": b"1"}).digest


def test_materials_and_textures_are_found_as_exporters_name_them_and_leave_the_digest_alone(tmp_path):
    (path := tmp_path / "in/a.obj").parent.mkdir()
    path.write_bytes(b"mtllib my wood.mtl gone.mtl\r\n" + TRIANGLE)
    maps = ["-bm 0.5 -clamp on maps\\my oak.png", "C:\\Users\\x\\pine.jpg", "../far.png", "link.png", "notes.txt"]
    (tmp_path / "in/my wood.mtl").write_text("".join(f"\tmap_Kd {name}\n" for name in maps))
    for name in ("in/maps/my oak.png", "in/pine.jpg", "in/notes.txt", "far.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "in/link.png").symlink_to(tmp_path / "far.png")
    file = read_mesh_file(path, attached=True)
    assert list(file.companions) == ["maps/my oak.png", "my wood.mtl", "pine.jpg"]
    assert file.digest == hashlib.sha256(path.read_bytes()).hexdigest()


def test_buffers_are_read_by_their_decoded_path_and_textures_are_not(tmp_path):
    path = write_gltf(tmp_path, "./data/my%20part.bin")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/my part.bin").write_bytes(b"geometry")
    (tmp_path / "wood.png").write_bytes(b"texture")
    assert read_mesh_file(path) == MeshFile("model.gltf", path.read_bytes(), {"data/my part.bin": b"geometry"})


@pytest.mark.parametrize("uri", ["../far.bin", "%2E%2E/far.bin", "..\\far.bin", "{far}", "file://{far}", "link"])
def test_a_buffer_outside_the_folder_is_refused(tmp_path, uri):
    far = tmp_path / "far.bin"
    far.write_bytes(b"geometry")
    path = write_gltf(tmp_path / "model", uri.format(far=far))
    (path.parent / "link").symlink_to(far)
    with pytest.raises(InputError, match=r"model\.gltf: .*outside its folder"):
        read_mesh_file(path)


def test_a_missing_buffer_is_named(tmp_path):
    with pytest.raises(InputError, match=r"model\.gltf: its buffer gone\.bin cannot be read"):
        read_mesh_file(write_gltf(tmp_path, "gone.bin"))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.obj: it cannot be read"):
        read_mesh_file(tmp_path / "a.obj")
    (tmp_path / "a.obj").mkdir()
    with pytest.raises(InputError, match="not a regular file"):
        read_mesh_file(tmp_path / "a.obj")


def test_the_byte_limit_counts_a_file_with_its_buffers(tmp_path, monkeypatch):
    path = write_gltf(tmp_path, "part.bin")
    (tmp_path / "part.bin").write_bytes(bytes(150))
    monkeypatch.setattr(limits, "MAX_MESH_BYTES", 200)
    with pytest.raises(InputError, match="limit of 200 bytes"):
        read_mesh_file(path)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.stl", b"", "empty"),
        ("a.blend", TRIANGLE, "not supported; export it as glTF"),
        ("a.glb", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.obj", b"<!DOCTYPE html><html></html>", "web page"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nl 1 2\n", "no faces"),
        ("a.obj", b"v 0 0 0\nv 1 1 1\nv 2 2 2\nf 1 2 3\n", "area"),
        ("a.obj", TRIANGLE + b"f 1 2 4\n", "vertex that is not there"),
        ("a.obj", TRIANGLE + b"f 0 1 2\n", "vertex that is not there"),
        ("a.obj", TRIANGLE.decode().encode("utf-16"), "UTF-16"),
        ("a.3mf", b"no archive", "not a valid 3MF"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, data, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        parse_mesh(MeshFile(name, data))


def test_stray_vertices_and_faces_on_nan_are_dropped():
    data = b"v 9 9 9\nv nan 0 0\nv -1.#IND00 0 0\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 2 4 5\nf 3 4 5 6\nf 4 5 6\n"
    mesh = parse_mesh(MeshFile("a.obj", data))
    assert mesh.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    assert mesh.faces.tolist() == [[0, 1, 2]]


def test_map_coordinates_keep_their_detail():
    mesh = parse_mesh(MeshFile("a.obj", b"v 5e6 0 0\nv 5000000.001 0 0\nv 5e6 0.001 0\nf 1 2 3"))
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx([0.001, 0.001, 0])


def test_importing_loads_no_heavy_library():
    code = "import sys, sketchshape.geometry.loading; print({'trimesh', 'torch', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
