"""glTF's default scene as one mesh.

trimesh would allocate whatever an accessor claims, and silently skip fans, sparse accessors and skins.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.gltf_accessors import Accessors
from sketchshape.geometry.formats.gltf_container import Json, split_gltf
from sketchshape.geometry.formats.gltf_materials import Materials
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.scene import Geometry, Node, Placement, join
from sketchshape.geometry.formats.textures import Textures

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_PLACE = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}

Matrices = NDArray[np.float64]  # (..., 4, 4)


def read_gltf(data: bytes, side_files: Mapping[str, bytes], textures: Textures) -> Geometry:
    document, binary = split_gltf(data)
    accessors = Accessors(document, binary, side_files)
    nodes = document.get("nodes") or [{"mesh": index} for index in range(len(document.get("meshes", [])))]
    check_counts(instances=len(nodes))
    children = {child for node in nodes for child in node.get("children", [])}
    roots = [index for index in range(len(nodes)) if index not in children]
    scene = document["scenes"][document.get("scene", 0)].get("nodes", []) if document.get("scenes") else roots
    places, named = _walk(nodes, scene)

    placed: dict[tuple[int, int | None], list[Placement]] = defaultdict(list)  # by mesh and skin
    instances = triangles = 0
    for number, index in enumerate(places):
        if "mesh" not in nodes[index]:
            continue
        node, surfaces = nodes[index], _surfaces(document, nodes[index]["mesh"])
        # A skin's joints place its mesh, and the node that holds it does not.
        transforms = np.eye(4)[None] if "skin" in node else places[index] @ _instances(node, accessors)
        instances += len(transforms) * max(1, len(surfaces))
        triangles += len(transforms) * sum(_count_triangles(document, surface) for surface in surfaces)
        check_counts(instances=instances, triangles=triangles)
        placed[node["mesh"], node.get("skin")] += (
            Placement(each, number) for each in transforms[transforms[:, :3, :3].any(axis=(1, 2))]
        )

    if any(skin is not None for _, skin in placed):
        places = _walk(nodes, roots)[0] | places
    parts, materials = [], Materials(document, accessors, textures)
    for mesh, skin in sorted(placed, key=lambda key: key[0]):
        joints = None if skin is None else _joints(document["skins"][skin], places, accessors)
        for surface in _surfaces(document, mesh):
            parts.append((_part(surface, joints, accessors, materials), placed[mesh, skin]))
    return replace(join(parts, named), up="y", millimetres=1000, about=_about(document))


def _about(document: Json) -> Json:
    """Sketchfab writes the asset's extras, and each version of VRM its own extension."""

    def within(*keys: str) -> Json:
        found = document
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    avatar = within("extensions", "VRM", "meta") | within("extensions", "VRMC_vrm", "meta")
    return within("asset") | within("asset", "extras") | avatar


def _walk(nodes: list[Json], roots: list[int]) -> tuple[dict[int, Matrices], list[Node]]:
    """Where each node below the roots is and, in the same order, what it is."""
    waiting, places, named = [(root, np.eye(4), -1) for root in roots], {}, list[Node]()
    while waiting:
        index, above, parent = waiting.pop()
        if index in places:
            raise InputError("a node has several parents, which glTF forbids; export it again")
        node = nodes[index]
        if "matrix" in node:
            places[index] = above @ np.array(node["matrix"], float).reshape(4, 4).T
        elif node.keys() & _PLACE.keys():
            places[index] = above @ _compose(*(np.array([node.get(*item)], float) for item in _PLACE.items()))[0]
        else:
            places[index] = above
        is_visible = node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True)
        waiting.extend((child, places[index], len(named)) for child in node.get("children", []))
        named.append(Node(str(node.get("name", "")), parent, not is_visible))
    return places, named


def _compose(translations: NDArray[Any], rotations: NDArray[Any], scales: NDArray[Any]) -> Matrices:
    """From (N, 3), quaternions (N, 4) with w last, and (N, 3)."""
    rotations = np.nan_to_num(rotations / np.linalg.norm(rotations, axis=1, keepdims=True))
    crossing = np.cross(np.eye(3), rotations[:, None, :3])
    matrices = np.tile(np.eye(4), (len(rotations), 1, 1))
    matrices[:, :3, :3] += 2 * (rotations[:, 3, None, None] * crossing + crossing @ crossing)
    matrices[:, :3, :3] *= scales[:, None]
    matrices[:, :3, 3] = translations
    return matrices


def _instances(node: Json, accessors: Accessors) -> Matrices:
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    given = {
        name: accessors.read(attributes[name.upper()], f"VEC{len(usual)}")
        for name, usual in _PLACE.items()
        if name.upper() in attributes
    }
    if not given:
        return np.eye(4)[None]
    check_counts(instances=(count := max(map(len, given.values()))))
    return _compose(*(given.get(name, np.tile(usual, (count, 1))).astype(float) for name, usual in _PLACE.items()))


def _joints(skin: Json, places: Mapping[int, Matrices], accessors: Accessors) -> Matrices:
    joints = np.array([places[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" not in skin:
        return joints
    return joints @ accessors.read(skin["inverseBindMatrices"], "MAT4")[: len(joints)].reshape(-1, 4, 4).mT


def _surfaces(document: Json, mesh: int) -> list[Json]:
    primitives = document["meshes"][mesh]["primitives"]
    return [p for p in primitives if "POSITION" in p["attributes"] and p.get("mode", _TRIANGLES) >= _TRIANGLES]


def _count_triangles(document: Json, primitive: Json) -> int:
    corners = document["accessors"][primitive.get("indices", primitive["attributes"]["POSITION"])]["count"]
    check_counts(vertices=corners)
    return int(max(0, corners - 2) if primitive.get("mode") in (_STRIP, _FAN) else corners // 3)


def _part(primitive: Json, joints: Matrices | None, accessors: Accessors, materials: Materials) -> Mesh:
    vertices = accessors.attribute(primitive, "POSITION", "VEC3")
    bound = [name for name in primitive["attributes"] if name.startswith(("JOINTS_", "WEIGHTS_"))]
    if joints is not None and bound:
        vertices = _skinned(vertices, {name: accessors.attribute(primitive, name, "VEC4") for name in bound}, joints)
    corners = accessors.corners(primitive).astype(np.int64, casting="same_kind")
    if (mode := primitive.get("mode")) in (_STRIP, _FAN):
        firsts = corners[:-2] if mode == _STRIP else corners[:1].repeat(len(corners[2:]))
        corners = np.stack([firsts, corners[1:-1], corners[2:]], axis=1)
    faces = corners.reshape(-1, 3)
    return Mesh(vertices, faces, materials.paint(primitive, faces))


def _skinned(vertices: NDArray[Any], arrays: Mapping[str, NDArray[Any]], joints: Matrices) -> NDArray[np.float64]:
    """In the pose that the nodes have without any animation."""
    moved, total = np.zeros(vertices.shape), np.zeros((len(vertices), 1))
    for name in (name for name in arrays if name.startswith("JOINTS_")):
        for joint, weight in zip(arrays[name].T, arrays[name.replace("JOINTS", "WEIGHTS")].T, strict=True):
            matrices = joints[np.where(weight > 0, joint, 0).astype(int), :3]
            moved += weight[:, None] * (np.einsum("nij,nj->ni", matrices[..., :3], vertices) + matrices[..., 3])
            total += weight[:, None]
    return np.where(total > 0, moved / total, vertices)
