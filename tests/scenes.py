"""Scenes of named meshes, in each format that has names."""

import struct
import zlib

import numpy as np
import trimesh

from tests.mesh_files import threemf, threemf_object, words


def box(sides, at=(0, 0, 0)):
    return trimesh.creation.box(sides).apply_translation(at)


def obj(meshes, keyword="o"):
    lines, start = [], 1
    for name, mesh in meshes.items():
        lines += [
            f"{keyword} {name}",
            *(f"v {words(v)}" for v in mesh.vertices),
            *(f"f {words(f + start)}" for f in mesh.faces),
        ]
        start += len(mesh.vertices)
    return "\n".join(lines).encode()


def stl(meshes):
    solids = (mesh.export(file_type="stl_ascii").strip().splitlines()[1:] for mesh in meshes.values())
    return "".join(
        f"solid {name}\n" + "\n".join(lines) + "\n" for name, lines in zip(meshes, solids, strict=True)
    ).encode()


def glb(meshes):
    scene = trimesh.Scene()
    for name, mesh in meshes.items():
        scene.add_geometry(mesh, node_name=name)
    return scene.export(file_type="glb")


def in_3mf(meshes):
    objects = (
        threemf_object(n, m.vertices, m.faces, f'name="{name}"') for n, (name, m) in enumerate(meshes.items(), 2)
    )
    return threemf("".join(f'<item objectid="{n + 2}"/>' for n in range(len(meshes))), "".join(objects))


def usd_mesh(name, mesh, more=""):
    points = ", ".join(f"({x}, {y}, {z})" for x, y, z in mesh.vertices)
    return (
        f'def Mesh "{name}" {{\npoint3f[] points = [{points}]\nint[] faceVertexCounts = {[3] * len(mesh.faces)}\n'
        f"int[] faceVertexIndices = {mesh.faces.ravel().tolist()}\n{more}\n}}\n"
    )


def usda(body, about=""):
    return f'#usda 1.0\n(\nmetersPerUnit = 0.001\nupAxis = "Z"\n{about}\n)\n{body}'.encode()


def usd(meshes):
    return usda("".join(usd_mesh(name.replace("-", "_").replace(".", "_"), mesh) for name, mesh in meshes.items()))


def fbx_model(number, name, mesh=None, parent=0, kind="Mesh", edges=(), **properties):
    """Its objects and its connections, each as (name, values, children)."""
    said = [("P", [key.replace("_", " "), "", "", "", *map(float, its)], []) for key, its in properties.items()]
    objects = [("Model", [number, f"{name}\0\1Model", kind], [("Properties70", [], said)])]
    links = [("C", ["OO", number, parent], [])]
    if mesh is not None:
        corners = np.array([n for *first, last in [*edges, *mesh.faces] for n in (*first, ~last)], "<i4")
        arrays = [("Vertices", [mesh.vertices.ravel()], []), ("PolygonVertexIndex", [corners], [])]
        arrays = [("Points", [mesh.vertices.ravel()], [])] if kind == "Line" else arrays
        objects.append(("Geometry", [1000 + number, "\0\1Geometry", kind], arrays))
        links.append(("C", ["OO", 1000 + number, number], []))
    return objects, links


def binary_fbx(models, version=7400):
    head = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")

    def value(given):
        if isinstance(given, np.ndarray):
            data = zlib.compress(given.tobytes())
            return struct.pack("<cIII", given.dtype.char.encode(), len(given), 1, len(data)) + data
        if isinstance(given, str):
            return struct.pack("<cI", b"S", len(given.encode())) + given.encode()
        return struct.pack("<cq", b"L", given) if isinstance(given, int) else struct.pack("<cd", b"D", given)

    def written(records, place):
        data = b""
        for name, values, children in records:
            body = name.encode() + b"".join(map(value, values))
            start = place + len(data) + head.size + len(body)
            inner = written(children, start) if children else b""
            data += head.pack(start + len(inner), len(values), len(body) - len(name), len(name)) + body + inner
        return data + bytes(head.size)

    objects, links = ([each for model in models for each in model[n]] for n in (0, 1))
    records = [
        ("FBXHeaderExtension", [], [("FBXVersion", [version], [])]),
        ("Objects", [], objects),
        ("Connections", [], links),
    ]
    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version) + written(records, 27)


def fbx(meshes):
    return binary_fbx([fbx_model(n, name, mesh) for n, (name, mesh) in enumerate(meshes.items(), 1)])


WRITERS = {"a.obj": obj, "a.stl": stl, "a.glb": glb, "a.3mf": in_3mf, "a.fbx": fbx, "a.usda": usd}
