"""One small shape, saved in every format."""

import io
import json
import struct
import zipfile

import DracoPy
import numpy as np

# A dart, whose fan from the first corner would cover its notch, and a triangle above it.
POINTS = [(0, 0, 0), (2, 1, 0), (4, 0, 0), (2, 3, 0), (0, 0, 2)]
POLYGONS = [(0, 1, 2, 3), (0, 2, 4)]
TRIANGLES = [(0, 1, 3), (1, 2, 3), (0, 2, 4)]
AREA = 8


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


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return stream.getvalue()


def threemf_object(number, points=POINTS, triangles=TRIANGLES, attributes="", metadata=""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in points)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in triangles)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"
    return f'<object id="{number}" {attributes}>{metadata}{mesh}</object>'


def threemf(build='<item objectid="1"/>', objects="", prologue="", attributes="", more=()):
    model = (
        '<model xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
        f'xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06" {attributes}>'
        f"<resources>{threemf_object(1)}{objects}</resources><build>{build}</build></model>"
    )
    return zipped(dict.fromkeys(["3D/3dmodel.model", "3D/Other.model"], prologue + model) | dict(more))


def project(heights):
    """As Bambu Studio lays one out: a plate for each height, with the dart stretched by that."""
    build = "".join(f'<item objectid="1" transform="1 0 0 0 1 0 0 0 {h} {300 * h} 0 0"/>' for h in heights)
    plates = "".join(
        f'<plate><metadata key="plater_id" value="{n + 1}"/><metadata key="plater_name" value="{"lid" * (n == 1)}"/>'
        f'<model_instance><metadata key="object_id" value="1"/><metadata key="instance_id" value="{n}"/>'
        "</model_instance></plate>"
        for n in range(len(heights))
    )
    return threemf(build, more={"Metadata/model_settings.config": f"<config>{plates}</config>"})


def fbx(up=1, centimetres=1, node="dart"):
    axes = {"UpAxis": up, "FrontAxis": 3 - up, "CoordAxis": 0, "UpAxisSign": 1, "FrontAxisSign": 3 - 2 * up}
    settings = "".join(f'P: "{name}", "int", "Integer", "",{value}\n' for name, value in axes.items())
    corners = [index if n < len(face) - 1 else -1 - index for face in POLYGONS for n, index in enumerate(face)]
    return (
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\nGlobalSettings: {\nProperties70: {\n"
        f'{settings}P: "UnitScaleFactor", "double", "Number", "",{centimetres}\n}}\n}}\n'
        f'Objects: {{\nGeometry: 1, "Geometry::", "Mesh" {{\n'
        f"Vertices: *15 {{ a: {','.join(map(str, np.ravel(POINTS)))} }}\n"
        f"PolygonVertexIndex: *7 {{ a: {','.join(map(str, corners))} }}\n}}\n"
        f'Model: 2, "Model::{node}", "Mesh" {{\nVersion: 232\n}}\n}}\n'
        'Connections: {\nC: "OO",2,0\nC: "OO",1,2\n}\n'
    ).encode()


def collada(up="Y_UP", metres=1):
    """With a geometry of edges alone, as SketchUp writes."""

    def geometry(name, primitives):
        axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
        return (
            f'<geometry id="{name}"><mesh><source id="{name}p"><float_array id="{name}a" count="15">'
            f"{words(np.ravel(POINTS))}</float_array><technique_common>"
            f'<accessor source="#{name}a" count="5" stride="3">{axes}</accessor></technique_common></source>'
            f'<vertices id="{name}v">'
            f'<input semantic="POSITION" source="#{name}p"/></vertices>{primitives}</mesh></geometry>'
        )

    source = '<input semantic="VERTEX" source="#{}v" offset="0"/>'.format
    faces = geometry("f", f'<polylist count="2">{source("f")}<vcount>4 3</vcount><p>0 1 2 3 0 2 4</p></polylist>')
    edges = geometry("e", f'<lines count="1">{source("e")}<p>0 1</p></lines>')
    return (
        '<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">'
        f'<asset><unit meter="{metres}"/><up_axis>{up}</up_axis></asset>'
        f'<library_geometries>{faces}{edges}</library_geometries><library_visual_scenes><visual_scene id="s">'
        '<node id="n"><instance_geometry url="#f"/><instance_geometry url="#e"/></node></visual_scene>'
        '</library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>'
    ).encode()


def step(prefix=".MILLI."):
    """The triangles as plane faces."""
    lines = []

    def add(text):
        lines.append(f"#{len(lines) + 1}={text};")
        return f"#{len(lines)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.6f}' for value in values)}))")

    points, faces = [triple("CARTESIAN_POINT", point) for point in POINTS], []
    for face in TRIANGLES:
        a, b, c = np.array(POINTS, float)[list(face)]
        place = f"{points[face[0]]},{triple('DIRECTION', np.cross(b - a, c - a))},{triple('DIRECTION', b - a)}"
        plane = add("PLANE(''," + add(f"AXIS2_PLACEMENT_3D('',{place})") + ")")
        loop = add(f"POLY_LOOP('',({','.join(points[n] for n in face)}))")
        faces.append(add("FACE_SURFACE('',(" + add(f"FACE_OUTER_BOUND('',{loop},.T.)") + f"),{plane},.T.)"))
    surface = add("SHELL_BASED_SURFACE_MODEL('',(" + add(f"OPEN_SHELL('',({','.join(faces)}))") + "))")
    unit = add(f"(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT({prefix},.METRE.))")
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({unit}))REPRESENTATION_CONTEXT('',''))"
    )
    shape, context = add(f"SHAPE_REPRESENTATION('',({surface}),{space})"), add("APPLICATION_CONTEXT('')")
    product = add("PRODUCT('dart','dart','',(" + add(f"PRODUCT_CONTEXT('',{context},'mechanical')") + "))")
    formation = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    stage = add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{context},'design')")
    definition = add(f"PRODUCT_DEFINITION('design','',{formation},{stage})")
    add("SHAPE_DEFINITION_REPRESENTATION(" + add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})") + f",{shape})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(["ISO-10303-21;HEADER;", header, "ENDSEC;DATA;", *lines, "ENDSEC;END-ISO-10303-21;"]).encode()


def iges():
    """One bilinear patch, 4 by 3 by 2 inches."""
    patch = "128,1,1,1,1,0,0,1,0,0,0.,0.,1.,1.,0.,0.,1.,1.,1.,1.,1.,1.,", "0,0,0,4,0,0,0,3,2,4,3,2,0.,1.,0.,1.;"
    fields = [128, 1, 0, 0, 0, 0, 0, 0, "00000000"], [128, 0, 0, 2, 0]
    sections = {
        "S": [""],
        "G": [",,1Ha,1Ha,1Ha,1Ha,32,38,6,308,15,1Ha,1.,1,2HIN,1,1.,", "15H20200101.000000,0.0001,10.,,,11,0;"],
        "D": ["".join(f"{value:>8}" for value in line) for line in fields],
        "P": [f"{line:<64}{1:>8}" for line in patch],
    }
    sections["T"] = ["".join(f"{name}{len(lines):>7}" for name, lines in sections.items())]
    rows = (f"{line:<72}{name}{n:>7}\n" for name, lines in sections.items() for n, line in enumerate(lines, start=1))
    return "".join(rows).encode()
