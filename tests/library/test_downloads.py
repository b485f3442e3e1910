"""Models as they are downloaded, and as they are taken out again."""

import gzip
import io
import unicodedata

import numpy as np
import pytest
import trimesh

from sketchshape import InputError
from sketchshape.api.files import MeshFile
from sketchshape.geometry.credits import noted_credit
from sketchshape.geometry.formats import limits
from sketchshape.geometry.loading import load_mesh
from tests import mesh_files as saved
from tests import painted, scenes
from tests.library.test_collections import fates, write
from tests.packed import PACKERS, by_7zip, rar
from tests.scenes import box

THINGIVERSE = {
    "README.txt": b"Dart by maker_7 on Thingiverse: https://www.thingiverse.com/thing:1\r\n\r\nSummary:\r\nA dart.",
    "LICENSE.txt": b"This thing was created by Thingiverse user maker_7, "
    b"and is licensed under Creative Commons - Attribution",
}
DART = {"author": "maker_7", "licence": "Creative Commons - Attribution", "url": "https://www.thingiverse.com/thing:1"}
DART |= {"from": "LICENSE.txt, README.txt"}
SKETCHFAB = {
    "asset": {
        "version": "2.0",
        "extras": {"author": "someone", "license": "CC-BY-4.0", "source": "https://example.org/1"},
    }
}


def textured(reference):
    """An OBJ and its material, by name."""
    mesh = b"mtllib a.mtl\nusemtl m\nvt 0.25 0.75\n" + saved.obj()
    return {"models/a.obj": mesh, "models/a.mtl": f"newmtl m\nKd 1 1 1\nmap_Kd {reference}\n".encode()}


@pytest.mark.parametrize("name", PACKERS)
def test_every_kind_of_archive_gives_its_models_with_their_names_textures_and_credit(library, tmp_path, name):
    files = textured("..\\maps\\a.png") | {
        "maps/a.png": painted.picture(),
        "Möbel/棋子.stl": saved.text_stl(),
        **THINGIVERSE,
    }
    folder = write(tmp_path / "in", {name: PACKERS[name](files)})
    names = [f"{name}/Möbel/棋子.stl", f"{name}/models/a.obj"]
    assert fates(library.add(folder), folder) == dict.fromkeys(names, "added")
    assert [(entry.name, entry.credit, entry.colours) for entry in library.list()] == [
        (names[0], DART, ()),
        (names[1], DART, ("red",)),
    ]
    assert fates(library.add(folder), folder) == dict.fromkeys(names, "unchanged")
    results = []
    library.upload(name, (folder / name).read_bytes(), on_result=results.append)
    assert [(result.path, result.status) for result in results] == [(each, "unchanged") for each in names]


@pytest.mark.parametrize("name", PACKERS)
def test_no_member_leads_outside_its_archive(library, tmp_path, name):
    files = {f"../../{path}": data for path, data in textured("../../secret.png").items()}
    folder = write(
        tmp_path / "in",
        {name: PACKERS[name](files | {f"{tmp_path}/b.stl": saved.text_stl()}), "secret.png": painted.picture()},
    )
    assert [result.status for result in library.add(folder)] == ["added"] * 2
    assert list(library.files(library.get("a.obj").id)) == ["a.obj", "a.mtl"]
    assert [
        path.name for path in tmp_path.parent.rglob("*") if path.name in ("b.stl", "a.obj") and tmp_path in path.parents
    ] == []


@pytest.mark.parametrize(
    ("name", "pack", "cause"),
    [
        ("a.7z", lambda files: by_7zip(files, "-t7z", "-psecret"), "encrypted"),
        ("a.7z", lambda files: by_7zip(files, "-t7z", "-psecret", "-mhe=on"), "encrypted"),
        ("a.7z", lambda files: by_7zip(files, "-t7z")[:-20], "not a whole"),
        ("a.rar", lambda files: rar(files).replace(b"vertex", b"vortex"), "not a whole"),
        ("a.rar", lambda files: rar(files, stated=9), "not a whole"),
        ("a.rar", lambda files: rar(files, stated=9 << 30), "limit of 8,589,934,592 bytes"),
        ("a.stl.gz", lambda files: gzip.compress(files["a.stl"])[:-9], "ended before"),
        ("a.stl.gz", lambda _: gzip.compress(bytes(2 << 20)) + gzip.compress(b"x"), "limit of 1,048,576 bytes"),
        ("a.stpZ", lambda _: saved.zipped({"a.stp": bytes(2 << 20)}), "limit of 1,048,576 bytes"),
    ],
)
def test_a_bad_archive_is_refused_with_its_cause(library, tmp_path, monkeypatch, name, pack, cause):
    if "1,048,576" in cause and not hasattr(library, "engine"):
        pytest.skip("the limit is lowered in this process only")
    monkeypatch.setattr(limits, "MAX_MESH_BYTES", 1 << 20)
    results = library.add(write(tmp_path / "in", {name: pack({"a.stl": saved.text_stl()})}) / name)
    assert (cause in results[0].error, results[-1].status, library.count()) == (True, "refused", 0), results


@pytest.mark.parametrize(
    ("name", "data", "size"),
    [
        ("a.STL.gz", gzip.compress(saved.binary_stl()), (4, 3, 2)),
        ("a.obj.gz", saved.obj(), (4, 3, 2)),
        ("a.stpZ", gzip.compress(saved.step()), (4, 3, 2)),
        ("a.stpz", saved.zipped({"a.stp": saved.step()}), (4, 3, 2)),
        ("a.vrm", saved.glb(extensions={"VRMC_vrm": {}}), (4000, 3000, 2000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_compressed_file_is_its_model_and_is_kept_as_it_came(library, tmp_path, name, data, size):
    [result] = library.add(write(tmp_path / "in", {name: data}))
    assert (library.get(name).size, library.files(result.id)) == (pytest.approx(size), {name: data})


@pytest.mark.served_quickly
def test_a_texture_in_a_sibling_folder_counts_only_within_the_folder_that_was_added(library, tmp_path):
    texture = unicodedata.normalize("NFD", "maps/grün.png")
    folder = write(tmp_path / "pack", textured("../maps/grün.png") | {texture: painted.picture()})
    [result] = library.add(folder / "models")
    assert library.get(result.id).colours == ("white",)  # its material's own
    assert [library.add(each)[0].status for each in (folder, folder / "models")] == ["updated", "unchanged"]
    write(folder, {texture: painted.picture(painted.GREEN)})
    assert (library.add(folder)[0].status, library.get(result.id).colours) == ("updated", ("green",))
    library.export(tmp_path / "all.zip")
    library.remove(result.id, undoable=False)
    library.import_(tmp_path / "all.zip")
    mesh = library.download(result.id, tmp_path / "out")
    assert mesh == tmp_path / "out/model/a.obj"
    assert (mesh.parent / "../maps/grün.png").read_bytes() == painted.picture(painted.GREEN)


def test_a_name_from_a_mac_is_found_as_a_keyboard_types_it(library, tmp_path):
    library.add(write(tmp_path / "in", {unicodedata.normalize("NFD", "Möbel/Rückwand.stl"): saved.text_stl()}))
    [entry] = library.list(folder="in/Möbel", name="the Rückwand")
    assert entry.name == "Möbel/Rückwand.stl"
    for form in ("NFC", "NFD"):
        assert library.get(unicodedata.normalize(form, "Rückwand.stl")) == entry


def test_a_folder_is_known_by_its_end_unless_one_has_just_that_path(library, tmp_path):
    library.add(
        write(tmp_path / "in", {"seats/a.stl": saved.text_stl(), "seats/low/b.off": saved.off(), "c.ply": saved.ply()})
    )
    assert [entry.title for entry in library.list(folder="seats")] == ["a.stl", "b.off"]
    assert [entry.title for entry in library.list(not_folders=["seats/low"])] == ["c.ply", "a.stl"]
    library.add(write(tmp_path / "seats", {"d.obj": saved.obj()}))
    assert [entry.title for entry in library.list(folder="seats")] == ["d.obj"]
    renamed = library.update(library.get("a.stl").id, name="seats/bench 1/2 scale")
    assert (renamed.folder, renamed.title, library.get("bench 1/2 scale")) == ("in/seats", "bench 1/2 scale", renamed)


def test_a_files_own_licence_outweighs_its_folders_and_a_later_note_is_seen(library, tmp_path):
    folder = write(tmp_path / "in", {"files/a.stl": saved.text_stl(), "files/b.glb": saved.glb(**SKETCHFAB)})
    own = {"author": "someone", "licence": "CC-BY-4.0", "url": "https://example.org/1"}
    library.add(folder)
    assert [entry.credit for entry in library.list()] == [{}, own]
    assert [result.status for result in library.add(write(folder, THINGIVERSE))] == ["updated", "unchanged"]
    assert [result.status for result in library.add(folder / "files")] == ["unchanged"] * 2
    assert [entry.credit for entry in library.list()] == [DART, own]


@pytest.mark.parametrize(
    ("notes", "credit"),
    [
        (
            {"license.txt": b"* source:\thttps://example.org/a\n* author:\tB\n* license type:\tCC-BY-4.0"},
            {"url": "https://example.org/a", "author": "B", "licence": "CC-BY-4.0", "from": "license.txt"},
        ),
        (
            {
                "License.txt": b"\xef\xbb\xbf\tKit\n\tCreated/distributed by C\n\tLicense: (CC0)\n\thttp://creativecommons.org/zero"
            },
            {"author": "C", "licence": "(CC0)", "from": "License.txt"},
        ),
        ({"LICENSE": b"\nMIT License\n\nPermission"}, {"licence": "MIT License", "from": "LICENSE"}),
        (
            {"a.url": b"[InternetShortcut]\r\nURL=https://example.org/a\r\n"},
            {"url": "https://example.org/a", "from": "a.url"},
        ),
        ({"README.md": b"Print it at 0.2 mm. See https://example.org/shop"}, {}),
    ],
)
def test_notes_give_only_what_they_say(notes, credit):
    assert noted_credit(notes) == credit


@pytest.mark.served_quickly
@pytest.mark.parametrize("format", ["stl", "3mf"])
def test_any_model_is_taken_ready_for_a_slicer(library, tmp_path, format):
    meshes = {"post": box((0.02, 0.09, 0.04), (3, -1, 2)).invert(), "UCX_post": box((1, 1, 1))}
    entry = library.upload("post.glb", scenes.glb(meshes), side_files={"LICENSE": b"CC0 <&>"})
    assert entry.left_out == ("collision meshes",)
    path = library.download(entry.id, tmp_path / "out", format)
    mesh = load_mesh(MeshFile(path.name, path.read_bytes()))
    solid = trimesh.Trimesh(mesh.original.vertices, mesh.original.faces)
    assert (path.name, solid.is_volume) == (f"post.{format}", True)
    assert solid.bounds == pytest.approx(np.array([[0, 0, 0], [20, 40, 90]]), abs=1e-3)
    assert mesh.credit == ({"licence": "CC0 <&>"} if format == "3mf" else {})
    with pytest.raises(InputError, match="format must be one of stl, 3mf"):
        library.files(entry.id, "obj")


def test_a_turned_copy_is_still_a_copy_once_it_is_straightened(library):
    part = box((40, 10, 5)) + box((8, 20, 5), (16, 15, 0))
    turned = part.copy().apply_transform(trimesh.transformations.euler_matrix(0.5, 0.3, 0.7))
    first, second = (library.upload(f"{n}.stl", mesh.export(file_type="stl")) for n, mesh in enumerate([part, turned]))
    assert first.straightened is None and sorted(second.straightened) == pytest.approx([5, 30, 40], abs=1)
    assert [(group.kind, set(group.ids)) for group in library.duplicates()] == [("shape", {first.id, second.id})]
    assert sorted(trimesh.load(io.BytesIO(library.files(second.id, "stl")["1.stl"]), "stl").extents) == pytest.approx(
        [5, 30, 40], abs=1
    )
