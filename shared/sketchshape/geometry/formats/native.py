"""STEP and IGES through OpenCASCADE, and COLLADA through Assimp. Each file gets a process of its own."""

import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh, Paint
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.gltf import read_gltf
from sketchshape.geometry.formats.scene import Geometry, Node, Placement, join
from sketchshape.geometry.formats.surfaces import Surface
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.mesh import UPRIGHT
from sketchshape.system.isolation import isolated

# Of each edge's size, so that a watch and a bridge get about as many triangles; and in radians.
DEFLECTION, ANGULAR_DEFLECTION = 0.005, 0.3
DIFFUSE = 1  # Assimp's kind of texture
# SketchUp's edges, which assimp-py refuses
_NODE = re.compile(rb"<node\s[^>]*>")
_LINES = re.compile(rb"<(lines|linestrips)\b[^>]*(?<!/)>.*?</\1>", re.DOTALL)


def read_cad(data: bytes, kind: str) -> Geometry:
    if kind == "step" and b"END-ISO-10303-21" not in data and b"ISO-10303-21" in data[:1024]:
        raise InputError("it lacks its last line, so it was cut short; copy or download it again")
    if not (converted := isolated(limits.reading_seconds(len(data)), _tessellate, data, kind)):
        raise ValueError("no solid or surface could be read")
    # CAD programs disagree on which way is up. cascadio gives STEP in metres, and IGES in millimetres.
    return Geometry(read_gltf(converted, {}, Textures({})).mesh, None, 1000 if kind == "step" else 1)


def read_collada(data: bytes, textures: Textures) -> Geometry:
    return isolated(limits.reading_seconds(len(data)), _import_scene, data, textures)


def _tessellate(data: bytes, kind: Any) -> bytes:
    sys.modules["trimesh"] = None  # type: ignore[assignment]  # cascadio would spend a second importing it, for nothing
    import cascadio

    return bytes(cascadio.load(data, kind, DEFLECTION, ANGULAR_DEFLECTION, tol_relative=True, use_parallel=False))


def _import_scene(data: bytes, textures: Textures) -> Geometry:
    import assimp_py

    with tempfile.TemporaryDirectory() as folder:  # where it finds no other file to follow
        (path := Path(folder, "model.dae")).write_bytes(_LINES.sub(b"", data))
        try:
            scene = assimp_py.import_file(str(path), assimp_py.Process_Triangulate | assimp_py.Process_GlobalScale)
        except RuntimeError as error:
            if not (cause := str(error).partition("': ")[2].replace(str(path), "it").strip()):
                return join([])  # a scene without meshes, such as an animation
            raise ValueError(cause) from None
        except ValueError:
            raise InputError("it has lines or points among its surfaces; export it without them") from None
    # Assimp's root turns the file's own axes so that Y is up.
    root: Any = scene.root_node
    upright = np.array(root.transformation)[:3, :3]
    upright = np.rint(upright / np.abs(upright).max())
    back = np.eye(4)
    back[:3, :3] = upright.T
    # Assimp calls a node by its id.
    tags = (dict(re.findall(rb'\b(id|name)="([^"]*)"', tag)) for tag in _NODE.findall(data))
    names = {tag.get(b"id"): tag[b"name"].decode(errors="replace") for tag in tags if b"name" in tag}
    waiting, nodes, places = [(root, back, -1)], list[Node](), defaultdict(list)
    while waiting:
        node, above, parent = waiting.pop()
        transform = above @ np.array(node.transformation)
        for index in node.mesh_indices:
            places[index].append(Placement(transform, len(nodes)))
        waiting.extend((child, transform, len(nodes)) for child in node.children)
        nodes.append(Node(names.get(node.name.encode(), node.name), parent))
    limits.check_counts(instances=sum(map(len, places.values())))
    parts = [(_triangles(scene.meshes[index], scene.materials, textures), placed) for index, placed in places.items()]
    up = next(axis for axis, rotation in UPRIGHT.items() if list(rotation[1]) == upright[1].tolist())
    return replace(join(parts, nodes), up=up, millimetres=1000)


def _triangles(part: Any, materials: list[dict[str, Any]], textures: Textures) -> Mesh:
    vertices = np.array(part.vertices, np.float64).reshape(-1, 3)
    faces = np.array(part.indices, np.int64).reshape(-1, 3)
    return Mesh(vertices, faces, _paint(part, faces, materials, textures))


@unless_damaged
def _paint(part: Any, faces: NDArray[np.integer], materials: list[dict[str, Any]], textures: Textures) -> Paint | None:
    def of_corners(layers: list[Any], width: int) -> NDArray[np.floating] | None:
        return np.array(layers[0]).reshape(part.num_vertices, -1)[faces, :width] if layers else None

    material = materials[part.material_index]
    names = material["TEXTURES"].get(DIFFUSE, ())
    picture = (textures.named(names[0]) or textures.named(unquote(names[0]))) if names else None
    shift, scale, _ = np.split(np.array(material.get("UVTRANSFORM_BASE", (0, 0, 1, 1, 0))), [2, 4])
    surface = Surface(material["COLOR_DIFFUSE"][:3], bool(names), picture, scale, shift)
    return surface.paint(len(faces), of_corners(part.texcoords, 2), of_corners(part.colors, 3))
