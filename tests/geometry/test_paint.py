"""Colour, as each format has it."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from sketchshape.api.files import MeshFile
from sketchshape.api.shapes import Mesh
from sketchshape.geometry import palettes
from sketchshape.geometry.files import as_ply, gather_mesh_file
from sketchshape.geometry.formats import textures
from sketchshape.geometry.loading import load_mesh, read_given_shape
from sketchshape.geometry.mesh import decode_mesh, encode_mesh, is_drawable, normalise, simplify
from sketchshape.geometry.paint import TEXTURE_SIDE, colours_at, tinted
from tests import mesh_files as saved
from tests import painted
from tests.mesh_files import words
from tests.painted import BLUE, BLUE_PLACE, GREEN, RED, RED_PLACE, fractions, in_hex, linear, of_triangle, picture
from tests.samples import example_mesh, one_quick

RGB = "property {0} red\nproperty {0} green\nproperty {0} blue\n".format
MAPPED = painted.obj_materials(GREEN, "map_Kd -s 1 1 1 C:\\far\\a b.png\n")
PLACES = "".join(f'<m:tex2coord u="{right}" v="{up}"/>' for right, up in (RED_PLACE, BLUE_PLACE))
BASES = "".join(f'<base displaycolor="{in_hex(colour)}"/>' for colour in (BLUE, RED))
TWO_COLOURS = {
    "OBJ materials": painted.obj(painted.obj_materials()),
    "an OBJ's texture": painted.obj(MAPPED, {"m/a b.png": picture()}),
    "a TGA texture": painted.obj(MAPPED.replace("png", "tga"), {"m/a b.tga": picture(kind="TGA")}),
    "PLY vertices": MeshFile("a.ply", painted.ply(RGB("uchar"), own=lambda n: words(of_triangle(n)))),
    "PLY fractions": MeshFile("a.ply", painted.ply(RGB("float"), own=lambda n: words(fractions(of_triangle(n))))),
    "PLY faces": MeshFile("a.ply", painted.ply(face=RGB("uchar"), own=lambda n: words(of_triangle(n)))),
    "a PLY's texture": gather_mesh_file(
        "a.ply",
        painted.ply(
            face="property list uchar float texcoord\n",
            own=lambda n: f"6 {words(painted.place_of_triangle(n) * 3)}",
            comment="comment TextureFile a.png\n",
        ),
        {"a.png": picture()},
    ),
    "glTF vertices": MeshFile("a.glb", painted.glb(None, "COLOR_0", [linear(of_triangle(n)) for n in range(3)])),
    "a texture in a glTF": MeshFile("a.glb", painted.textured_glb(painted.inside(picture()))),
    "a shifted one beside it": gather_mesh_file(
        "a.glb", painted.textured_glb({"uri": "a%20b.png"}, 2.5), {"a b.png": picture()}
    ),
    "3MF base materials": MeshFile(
        "a.3mf",
        painted.threemf(
            f'<basematerials id="7">{BASES}</basematerials>',
            'pid="7" pindex="1"',
            'p1="0"',
        ),
    ),
    "3MF colour groups": MeshFile(
        "a.3mf",
        painted.threemf(
            "".join(
                f'<m:colorgroup id="{n}"><m:color color="{in_hex(c)}"/></m:colorgroup>'
                for n, c in ((7, RED), (8, BLUE))
            ),
            'pid="7" pindex="0"',
            'pid="8" p1="0" p2="0" p3="0"',
        ),
    ),
    "a 3MF's texture": MeshFile(
        "a.3mf",
        painted.threemf(
            f'<m:texture2d id="6" path="/3D/a.png"/><m:texture2dgroup id="7" texid="6">{PLACES}</m:texture2dgroup>',
            'pid="7" pindex="0"',
            'p1="1"',
            {"3D/a.png": picture()},
        ),
    ),
    "a texture in an FBX": MeshFile("a.fbx", painted.fbx(picture())),
}
ONE_COLOUR = {
    "a glTF's factor": MeshFile("a.glb", painted.glb({"pbrMetallicRoughness": {"baseColorFactor": [*linear(RED), 1]}})),
    "OBJ vertices": MeshFile("a.obj", saved.obj([(*point, *fractions(RED)) for point in saved.POINTS])),
    "FBX": MeshFile("a.fbx", painted.fbx()),
    "COLLADA": MeshFile("a.dae", painted.collada()),
    "STEP": MeshFile("a.step", painted.step()),
}


def colours(mesh):
    """Of each face's middle: those of the dart, and then that of the triangle above it."""
    is_above = np.ptp(mesh.vertices[mesh.faces], axis=1)[:, 2] > 1e-3
    middles = colours_at(mesh.paint, np.argsort(is_above, kind="stable"), np.full(mesh.faces.shape, 1 / 3))
    return 255 * middles


@pytest.mark.parametrize("name", [*TWO_COLOURS, *ONE_COLOUR])
def test_each_format_gives_its_colours_and_they_are_stored_whole(name):
    loaded = load_mesh((TWO_COLOURS | ONE_COLOUR)[name])
    stored = encode_mesh(loaded.painted)
    assert is_drawable(stored)
    np.testing.assert_allclose(colours(decode_mesh(stored)), [RED, RED, BLUE if name in TWO_COLOURS else RED], atol=2)
    assert (loaded.mesh.paint, loaded.mesh.faces.tolist()) == (None, loaded.painted.faces.tolist())


@pytest.mark.parametrize(
    "file",
    [
        *one_quick(
            MeshFile("a.glb", saved.glb()),
            MeshFile("a.fbx", saved.fbx()),
            MeshFile("a.dae", saved.collada()),
            MeshFile("a.step", saved.step()),
        ),
        MeshFile("a.3mf", saved.threemf()),
        MeshFile("a.ply", saved.ply()),
        MeshFile("a.glb", painted.glb({"pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.8, 0.8, 1]}})),
        MeshFile("a.glb", painted.glb(None, "COLOR_0", [(1, 1, 1)] * 3)),
        painted.obj("newmtl Paint #1\nKd 0.64 0.64 0.64\nnewmtl Paint #2\nKd 0.64\n"),
        replace(painted.obj(""), attachments={"m/a.mtl": None}),
    ],
    ids=lambda file: file.name,
)
def test_no_colour_or_only_an_exporters_grey_is_no_paint(file):
    assert load_mesh(file).painted is None


@pytest.mark.parametrize(
    "texture", [None, b"not a picture", picture(side=64)[:70], picture(side=300)], ids=lambda _: ""
)
def test_a_texture_that_is_missing_damaged_or_past_the_limit_leaves_the_materials_colour(texture, monkeypatch):
    monkeypatch.setattr(textures, "MAX_TEXTURE_PIXELS", 256**2)
    np.testing.assert_allclose(
        colours(load_mesh(painted.obj(MAPPED, {"m/a b.png": texture})).painted), [GREEN, GREEN, BLUE], atol=1
    )
    gltf = MeshFile("a.glb", painted.textured_glb({"uri": "a.png"}, factor=GREEN), attachments={"a.png": texture})
    np.testing.assert_allclose(colours(load_mesh(gltf).painted), [GREEN] * 3, atol=1)


def test_a_texture_past_the_limit_is_not_decoded_and_a_large_one_is_shrunk(monkeypatch):
    mesh = load_mesh(painted.obj(MAPPED, {"m/a b.png": picture(side=2048)})).painted
    assert [Image.open(io.BytesIO(png)).size for png in mesh.paint.textures] == [(TEXTURE_SIDE,) * 2]
    Image.new("1", (8193, 8192)).save(huge := io.BytesIO(), "PNG")
    monkeypatch.setattr(textures, "_shrunk_once", lambda *_: pytest.fail("it was decoded"))
    assert textures.Textures({}).of(huge.getvalue()) is None


@pytest.mark.parametrize(
    "file",
    [
        MeshFile("a.glb", painted.glb({"pbrMetallicRoughness": {"baseColorTexture": {"index": 5}}})),
        MeshFile("a.glb", painted.glb({"pbrMetallicRoughness": {"baseColorFactor": "red"}})),
        MeshFile(
            "a.3mf",
            painted.threemf('<basematerials id="7"><base displaycolor="red"/></basematerials>', 'pid="7" pindex="9"'),
        ),
        MeshFile(
            "a.ply",
            painted.ply(
                face="property list uchar float texcoord\n", own=lambda n: "1 0", comment="comment TextureFile a\n"
            ),
            attachments={"a": picture()},
        ),
    ],
    ids=lambda file: file.name,
)
def test_damaged_paint_never_costs_the_geometry(file):
    assert (load_mesh(file).triangles, load_mesh(file).painted) == (3, None)


@given(st.integers(0, 2**32 - 1), st.sampled_from([10_000, 300]))
def test_paint_follows_its_corners_through_welding_and_simplifying(seed, most):
    random = np.random.default_rng(seed)
    vertices, faces = random.uniform(-1, 1, (60, 3)), random.integers(60, size=(400, 3))
    whole = normalise(Mesh(vertices, faces))
    by_place = np.rint(127 * (whole.vertices[whole.faces] + 1)).astype(np.uint8)
    simpler = simplify(normalise(replace(whole, paint=tinted(by_place))), most)
    gaps = np.abs(simpler.paint.tints / 127 - 1 - simpler.vertices[simpler.faces])
    assert np.median(gaps) < (0.02 if most > 400 else 0.15)


def test_a_query_mesh_keeps_its_colours_on_its_way_to_a_server():
    given = read_given_shape(TWO_COLOURS["an OBJ's texture"]).mesh
    np.testing.assert_allclose(colours(read_given_shape(as_ply(given)).mesh), [RED, RED, BLUE], atol=1)


def test_paint_from_elsewhere_that_could_not_be_drawn_is_refused():
    mesh = load_mesh(TWO_COLOURS["an OBJ's texture"]).painted
    for wrong in ({"textures": (b"no picture",)}, {"texture": mesh.paint.texture + 1}, {"tints": mesh.paint.tints[1:]}):
        assert not is_drawable(encode_mesh(replace(mesh, paint=replace(mesh.paint, **wrong))))


@pytest.mark.parametrize(
    ("name", "levels"),
    dict(
        zip(
            palettes.COLOURS,
            [
                RED,
                (250, 130, 10),
                painted.YELLOW,
                GREEN,
                BLUE,
                (130, 40, 170),
                (255, 140, 190),
                (110, 70, 35),
                (250,) * 3,
                (128,) * 3,
                (15,) * 3,
            ],
            strict=True,
        )
    ).items(),
)
def test_a_colour_gets_the_name_that_people_give_it(name, levels):
    assert palettes.main_colours(palettes.palette(np.array([levels]) / 255))[0] == name


def test_words_name_colours_by_their_shades_too():
    assert palettes.colours_named("A golden, dark RED one") == (["red", "yellow"], False)
    assert palettes.colours_named("bored gray cat") == (["grey"], True)


def test_paint_is_the_same_when_turned_and_differs_when_one_face_does_or_its_colours_change_places():
    mesh = example_mesh("chair_oak")
    is_high = mesh.vertices[mesh.faces][:, :, 1].mean(axis=1) > 0

    def signature(is_red, turn=(0, 0, 0), spot=None):
        tints = np.where(is_red[:, None, None], RED, BLUE).astype(np.uint8).repeat(3, axis=1)
        tints[:1] = spot or tints[:1]
        return palettes.paint_signature(
            Mesh(Rotation.from_rotvec(turn).apply(mesh.vertices), mesh.faces, tinted(tints))
        )

    own = signature(is_high)
    assert palettes.is_same_paint(own, signature(is_high, (0.3, 1, 2)))
    assert not palettes.is_same_paint(own, signature(~is_high))
    assert not palettes.is_same_paint(own, signature(is_high, spot=GREEN))
