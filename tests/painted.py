"""One small shape, painted in every way that a format has. Each is red, but for a blue triangle where it can be."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import trimesh
from PIL import Image

from sketchshape.api.files import MeshFile
from sketchshape.geometry.paint import tinted
from tests import mesh_files as saved
from tests.mesh_files import POINTS, TRIANGLES, words
from tests.samples import example_mesh

RED, GREEN, BLUE, YELLOW = (204, 26, 26), (30, 160, 40), (26, 51, 204), (240, 210, 30)
# Of `picture`, counted from the bottom: where it is red, and where blue.
RED_PLACE, BLUE_PLACE = (0.25, 0.75), (0.75, 0.25)


def picture(first=RED, side=8, kind="PNG"):
    """Each quarter has another colour, so that no mirroring goes unseen."""
    quarters = Image.fromarray(np.array([[first, GREEN], [YELLOW, BLUE]], np.uint8))
    quarters.resize((side, side), Image.Resampling.NEAREST).save(data := io.BytesIO(), kind)
    return data.getvalue()


def fractions(colour):
    return [level / 255 for level in colour]


def linear(colour):
    return [((level / 255 + 0.055) / 1.055) ** 2.4 for level in colour]


def in_stripes(mesh):
    return replace(mesh, paint=tinted(np.array([RED, BLUE], np.uint8)[np.arange(len(mesh.faces)) % 2, None]))


def obj(library, textures=(), name="Paint #1"):
    vertices = "".join(f"v {words(point)}\n" for point in POINTS)
    faces = f"usemtl {name}\nf 1/1 2/1 3/1 4/1\nusemtl Paint #2\nf 1/-1/1 3/-1/1 5/-1/1\n"
    data = f"mtllib m/a.mtl\n{vertices}vt {words(RED_PLACE)}\nvt {words(BLUE_PLACE)}\n{faces}"
    return MeshFile("a.obj", data.encode(), attachments={"m/a.mtl": library.encode(), **dict(textures)})


def obj_materials(first=RED, more=""):
    return "".join(f"newmtl Paint #{n}\r\nKd {words(fractions(c))}\r\n{more}" for n, c in ((1, first), (2, BLUE)))


def ply(vertex="", face="", own=lambda number: "", comment=""):
    header = (
        f"ply\nformat ascii 1.0\n{comment}element vertex 9\nproperty float x\nproperty float y\nproperty float z\n"
        f"{vertex}element face 3\nproperty list uchar int vertex_indices\n{face}end_header\n"
    )
    corners = [f"{words(POINTS[n])} {own(place // 3) if vertex else ''}" for place, n in enumerate(np.ravel(TRIANGLES))]
    faces = [f"3 {3 * n} {3 * n + 1} {3 * n + 2} {own(n) if face else ''}" for n in range(3)]
    return (header + "\n".join(corners + faces)).encode()


def of_triangle(number):
    return BLUE if number == 2 else RED


def place_of_triangle(number):
    return BLUE_PLACE if number == 2 else RED_PLACE


def glb(material=None, attribute=None, values=(), **more):
    """With three vertices to each triangle."""
    arrays = [
        np.array(POINTS, "<f4")[np.ravel(TRIANGLES)],
        np.repeat(np.array(values or [[0, 0]] * 3, "<f4"), 3, axis=0),
    ]
    accessors = [
        {"bufferView": 0, "byteOffset": 108 * n, "componentType": 5126, "type": f"VEC{array.shape[1]}", "count": 9}
        for n, array in enumerate(arrays)
    ]
    primitive = {"attributes": {"POSITION": 0} | ({attribute: 1} if attribute else {})} | (
        {"material": 0} if material else {}
    )
    binary = b"".join(array.tobytes() for array in arrays)
    return saved.glb(
        binary=binary, accessors=accessors, meshes=[{"primitives": [primitive]}], materials=[material], **more
    )


def textured_glb(image, shift=0, factor=None):
    use = {"index": 0, "extensions": {"KHR_texture_transform": {"offset": [shift, 0]}}}
    places = [(right - shift, 1 - up) for right, up in map(place_of_triangle, range(3))]
    base = {"baseColorTexture": use} | ({"baseColorFactor": [*linear(factor), 1]} if factor else {})
    return glb({"pbrMetallicRoughness": base}, "TEXCOORD_0", places, textures=[{"source": 0}], images=[image])


def inside(data):
    return {"uri": "data:image/png;base64," + base64.b64encode(data).decode()}


def threemf(resources, attributes, last="", more=()):
    shape = saved.threemf_object(2, attributes=attributes).replace('v3="4"', f'v3="4" {last}')
    extension = 'xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02"'
    return saved.threemf('<item objectid="2"/>', resources + shape, attributes=extension, more=more)


def in_hex(colour):
    return f"#{bytes(colour).hex()}FF"


def fbx(embedded=None):
    colour = f'P: "DiffuseColor", "Color", "", "A",{",".join(map(str, fractions(RED)))}'
    objects = f'Material: 3, "Material::red", "" {{\nProperties70: {{\n{colour}\n}}\n}}\n'
    links, layers = 'C: "OO",3,2\n', ""
    if embedded:
        name = 'RelativeFilename: "..\\far\\a.png"\n'
        objects += f'Video: 5, "Video::a", "Clip" {{\n{name}Content: ,\n"{base64.b64encode(embedded).decode()}"\n}}\n'
        objects += f'Texture: 4, "Texture::a", "" {{\n{name}}}\n'
        links += 'C: "OP",4,3, "DiffuseColor"\nC: "OO",5,4\n'
        layers = (
            'LayerElementUV: 0 {\nMappingInformationType: "ByPolygonVertex"\n'
            'ReferenceInformationType: "IndexToDirect"\n'
            f"UV: *4 {{ a: {','.join(map(str, RED_PLACE + BLUE_PLACE))} }}\nUVIndex: *7 {{ a: 0,0,0,0,1,1,1 }}\n}}\n"
        )
    layers += (
        'LayerElementMaterial: 0 {\nMappingInformationType: "AllSame"\nReferenceInformationType: "IndexToDirect"\n'
        "Materials: *1 { a: 0 }\n}\nLayer: 0 {\n"
    )
    kinds = ["Material", *["UV"] * bool(embedded)]
    layers += "".join(f'LayerElement: {{\nType: "LayerElement{kind}"\nTypedIndex: 0\n}}\n' for kind in kinds) + "}\n"
    text = saved.fbx().decode().replace("}\nModel:", f"{layers}}}\n{objects}Model:")
    return text.replace('C: "OO",1,2\n', f'C: "OO",1,2\n{links}').encode()


def collada():
    colour = f"<lambert><diffuse><color>{words(fractions(RED))} 1</color></diffuse></lambert>"
    libraries = (
        f'<library_effects><effect id="x"><profile_COMMON><technique sid="t">{colour}</technique></profile_COMMON>'
        '</effect></library_effects><library_materials><material id="m"><instance_effect url="#x"/></material>'
        "</library_materials>"
    )
    bound = (
        '<bind_material><technique_common><instance_material symbol="m" target="#m"/></technique_common>'
        "</bind_material>"
    )
    text = saved.collada().decode().replace("<library_geometries>", libraries + "<library_geometries>")
    text = text.replace("<polylist ", '<polylist material="m" ')
    return text.replace('url="#f"/>', f'url="#f">{bound}</instance_geometry>').encode()


def step():
    text = saved.step().decode()
    surface, space = (re.search(rf"(#\d+)=\(?{kind}", text)[1] for kind in ("SHELL_BASED", "GEOMETRIC_REP"))
    entities = [
        f"COLOUR_RGB('',{','.join(f'{each:.4f}' for each in fractions(RED))})",
        "FILL_AREA_STYLE_COLOUR('',#900)",
        "FILL_AREA_STYLE('',(#901))",
        "SURFACE_STYLE_FILL_AREA(#902)",
        "SURFACE_SIDE_STYLE('',(#903))",
        "SURFACE_STYLE_USAGE(.BOTH.,#904)",
        "PRESENTATION_STYLE_ASSIGNMENT((#905))",
        f"STYLED_ITEM('',(#906),{surface})",
        f"MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',(#907),{space})",
    ]
    styles = "".join(f"#{900 + n}={entity};\n" for n, entity in enumerate(entities))
    return text.replace("ENDSEC;END-ISO", styles + "ENDSEC;END-ISO").encode()


def write_example(path, name, colour):
    """An example model in one colour."""
    mesh = example_mesh(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    painted = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    material = trimesh.visual.material.PBRMaterial(baseColorFactor=[*linear(colour), 1.0])
    painted.visual = trimesh.visual.TextureVisuals(material=material)
    painted.export(path)
    return path


def write_obj(folder, colour=RED, name="a.obj"):
    file = obj(obj_materials(colour))
    (folder / "m").mkdir(parents=True, exist_ok=True)
    (folder / "m/a.mtl").write_bytes(file.attachments["m/a.mtl"])
    (folder / name).write_bytes(file.data)
    return folder / name
