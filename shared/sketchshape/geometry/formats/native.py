"""STEP and IGES through OpenCASCADE, and FBX and COLLADA through Assimp. Each file gets a process of its own."""

import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.gltf import read_gltf
from sketchshape.geometry.formats.scene import Geometry, join
from sketchshape.geometry.formats.scene_materials import SceneMaterials
from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.mesh import UPRIGHT
from sketchshape.system.isolation import isolated

# Of each edge's size, so that a watch and a bridge get about as many triangles; and in radians.
DEFLECTION, ANGULAR_DEFLECTION = 0.005, 0.3
COLLISION_HULLS = ("UCX_", "UBX_", "UCP_", "USP_")  # as game engines want their nodes named
# SketchUp's edges, which assimp-py refuses
_LINES = re.compile(rb"<(lines|linestrips)\b[^>]*(?<!/)>.*?</\1>", re.DOTALL)


def read_cad(data: bytes, kind: str) -> Geometry:
    if kind == "step" and b"END-ISO-10303-21" not in data and b"ISO-10303-21" in data[:1024]:
        raise InputError("it lacks its last line, so it was cut short; copy or download it again")
    if not (converted := isolated(limits.reading_seconds(len(data)), _tessellate, data, kind)):
        raise ValueError("no solid or surface could be read")
    # CAD programs disagree on which way is up. cascadio gives STEP in metres, and IGES in millimetres.
    return Geometry(read_gltf(converted, {}, Textures({})).mesh, None, 1000 if kind == "step" else 1)


def read_scene(data: bytes, suffix: str, textures: Textures) -> Geometry:
    return isolated(limits.reading_seconds(len(data)), _import_scene, data, suffix, textures)


def _tessellate(data: bytes, kind: Any) -> bytes:
    sys.modules["trimesh"] = None  # type: ignore[assignment]  # cascadio would spend a second importing it, for nothing
    import cascadio

    return bytes(cascadio.load(data, kind, DEFLECTION, ANGULAR_DEFLECTION, tol_relative=True, use_parallel=False))


def _import_scene(data: bytes, suffix: str, textures: Textures) -> Geometry:
    import assimp_py

    with tempfile.TemporaryDirectory() as folder:  # where it finds no other file to follow
        (path := Path(folder, "model" + suffix)).write_bytes(_LINES.sub(b"", data) if suffix == ".dae" else data)
        try:
            scene = assimp_py.import_file(str(path), assimp_py.Process_Triangulate | assimp_py.Process_GlobalScale)
        except RuntimeError as error:
            if not (cause := str(error).partition("': ")[2].replace(str(path), "it").strip()):
                return Geometry(join([]))  # a scene without meshes, such as an animation
            raise ValueError(cause) from None
        except ValueError:
            raise InputError("it has lines or points among its surfaces; export it without them") from None
    # Assimp's root turns the file's own axes so that Y is up.
    root: Any = scene.root_node
    upright = np.array(root.transformation)[:3, :3]
    upright = np.rint(upright / np.abs(upright).max())
    back = np.eye(4)
    back[:3, :3] = upright.T
    waiting, transforms = [(root, back)], defaultdict(list)
    while waiting:
        node, above = waiting.pop()
        transform = above @ np.array(node.transformation)
        for index in [] if node.name.startswith(COLLISION_HULLS) else node.mesh_indices:
            transforms[index].append(transform)
        waiting.extend((child, transform) for child in node.children)
    limits.check_counts(instances=sum(map(len, transforms.values())))
    materials = SceneMaterials(scene.materials, textures, data if suffix == ".fbx" else b"")
    mesh = join([(_triangles(scene.meshes[index], materials), placed) for index, placed in transforms.items()])
    up = next(axis for axis, rotation in UPRIGHT.items() if list(rotation[1]) == upright[1].tolist())
    return Geometry(mesh, up, 1000)


def _triangles(part: Any, materials: SceneMaterials) -> Mesh:
    vertices = np.array(part.vertices, np.float64).reshape(-1, 3)
    faces = np.array(part.indices, np.int64).reshape(-1, 3)
    return Mesh(vertices, faces, materials.paint(part, faces))
