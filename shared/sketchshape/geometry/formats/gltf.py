"""glTF through trimesh, which is given only the geometry, already checked and decompressed.

Left alone it would read textures, allocate whatever an accessor claims, skip what it does not
know, and put zeros in place of Draco data that does not decode.
"""

import io
import json
from collections import defaultdict
from collections.abc import Mapping

import DracoPy
import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.gltf import load_gltf

from sketchshape.errors import InputError
from sketchshape.geometry.formats.draco import draco_counts
from sketchshape.geometry.formats.gltf_container import Json, read_buffer, split_gltf
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.scene import join
from sketchshape.geometry.mesh import Mesh

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_UNSIGNED_INT, _FLOAT = 5125, 5126
_DRACO = "KHR_draco_mesh_compression"
_NODE_KEYS = ("children", "mesh", "matrix", "translation", "rotation", "scale")


def read_gltf(data: bytes, side_files: Mapping[str, bytes]) -> Mesh:
    source, binary = split_gltf(data)
    for extension in source.get("extensionsRequired", []):
        if "meshopt" in extension:
            raise _unsupported(extension)
    nodes, roots, placed = _read_nodes(source)
    primitives = {index: _surfaces(source["meshes"][index]) for index in set(placed)}
    check_counts(instances=sum(len(primitives[index]) for index in placed))
    triangles = {index: sum(_count_triangles(source, p) for p in parts) for index, parts in primitives.items()}
    check_counts(triangles=sum(triangles[index] for index in placed))

    geometry = _Geometry(source, [read_buffer(b, binary, side_files) for b in source.get("buffers", [])])
    meshes = [
        {"primitives": [geometry.add(primitive) for primitive in primitives.get(index, [])]}
        for index in range(len(source.get("meshes", [])))
    ]
    document = geometry.tables | {"meshes": meshes, "nodes": nodes, "scenes": [{"nodes": roots}]}
    scene = load_gltf(io.BytesIO(json.dumps(document).encode()), geometry.buffers, skip_materials=True)

    frames, transforms = {scene["base_frame"]: np.eye(4)}, defaultdict(list)
    for edge in scene["graph"]:  # parents come first
        frames[edge["frame_to"]] = frames[edge["frame_from"]] @ edge["matrix"]
        transforms[edge.get("geometry")].append(frames[edge["frame_to"]])
    parts = []
    for (name, part), normalised in zip(scene["geometry"].items(), geometry.normalised, strict=True):
        vertices = part["vertices"]
        if normalised and vertices.dtype.kind != "f":
            vertices = vertices / np.iinfo(vertices.dtype).max
        parts.append((Mesh(vertices, part["faces"]), transforms[name]))
    return join(parts)


def _read_nodes(source: Json) -> tuple[list[Json], list[int], list[int]]:
    """The nodes without all but their place, the scene's roots, and the mesh of each instance."""
    nodes = source.get("nodes") or [{"mesh": index} for index in range(len(source.get("meshes", [])))]
    check_counts(instances=len(nodes))
    if source.get("scenes"):
        roots = source["scenes"][source.get("scene", 0)].get("nodes", [])
    else:
        roots = sorted(set(range(len(nodes))) - {c for node in nodes for c in node.get("children", [])})
    waiting, seen, placed = list(roots), set(), []
    while waiting:
        index = waiting.pop()
        if index in seen:
            raise InputError("a node has several parents, which glTF forbids; export it again")
        seen.add(index)
        waiting.extend(nodes[index].get("children", []))
        if "EXT_mesh_gpu_instancing" in nodes[index].get("extensions", {}):
            raise _unsupported("EXT_mesh_gpu_instancing")
        if "mesh" in nodes[index]:
            placed.append(nodes[index]["mesh"])
    return [{key: node[key] for key in _NODE_KEYS if key in node} for node in nodes], roots, placed


def _surfaces(mesh: Json) -> list[Json]:
    primitives = [p for p in mesh["primitives"] if "POSITION" in p["attributes"]]
    if any(primitive.get("mode") == _FAN for primitive in primitives):
        raise _unsupported("triangle fans")
    return [primitive for primitive in primitives if primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP)]


def _count_triangles(source: Json, primitive: Json) -> int:
    corners = source["accessors"][primitive.get("indices", primitive["attributes"]["POSITION"])]["count"]
    check_counts(vertices=corners)
    return int(corners if primitive.get("mode") == _STRIP else corners // 3)


def _unsupported(feature: str) -> InputError:
    return InputError(f"it uses {feature}, a feature of glTF that is not read; export it without")


class _Geometry:
    """The buffers, views and accessors of a document that holds positions and indices alone."""

    def __init__(self, source: Json, buffers: list[memoryview]) -> None:
        self.tables: Json = {"buffers": [], "bufferViews": [], "accessors": []}
        self.buffers: dict[str, memoryview] = {}
        self.normalised: list[bool] = []  # for each primitive, whether its integers stand for fractions
        self._source = source
        self._source_buffers = buffers
        self._copies: dict[tuple[int, str], int] = {}
        self._counts = {"VEC3": 0, "SCALAR": 0}

    def add(self, primitive: Json) -> Json:
        positions = primitive["attributes"]["POSITION"]
        self.normalised.append(self._source["accessors"][positions].get("normalized", False))
        if draco := primitive.get("extensions", {}).get(_DRACO):
            triangles, vertices = draco_counts(packed := bytes(self._view(draco["bufferView"])))
            check_counts(triangles=self._counts["SCALAR"] // 3 + triangles, vertices=self._counts["VEC3"] + vertices)
            decoded = DracoPy.decode(packed)
            points = np.asarray(decoded.points)
            if self.normalised[-1] and points.dtype.kind != "f":
                points = points / np.iinfo(points.dtype).max
            return {
                "attributes": {"POSITION": self._store(points.astype("<f4"), _FLOAT, "VEC3")},
                "indices": self._store(np.asarray(decoded.faces, "<u4").ravel(), _UNSIGNED_INT, "SCALAR"),
            }
        kept = {
            "attributes": {"POSITION": self._copy(positions, "VEC3")},
            "mode": primitive.get("mode", _TRIANGLES),
        }
        if "indices" in primitive:
            kept["indices"] = self._copy(primitive["indices"], "SCALAR")
        return kept

    def _view(self, index: int) -> memoryview:
        view = self._source["bufferViews"][index]
        return self._source_buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]

    def _copy(self, index: int, kind: str) -> int:
        if (index, kind) not in self._copies:
            accessor = self._source["accessors"][index]
            if "sparse" in accessor:
                raise _unsupported("sparse accessors")
            if accessor["type"] != kind:
                raise ValueError(f"an accessor of type {accessor['type']} in place of {kind}")
            stride = self._source["bufferViews"][accessor["bufferView"]].get("byteStride")
            self._copies[index, kind] = self._append(self._view(accessor["bufferView"]), accessor, stride)
        return self._copies[index, kind]

    def _store(self, values: NDArray[np.number], component: int, kind: str) -> int:
        accessor = {"componentType": component, "type": kind, "count": len(values)}
        return self._append(memoryview(values.tobytes()), accessor, None)

    def _append(self, data: memoryview, accessor: Json, stride: int | None) -> int:
        check_counts(vertices=accessor["count"])
        self._counts[accessor["type"]] += accessor["count"]
        check_counts(vertices=self._counts["VEC3"], triangles=self._counts["SCALAR"] // 3)
        index = len(self.buffers)
        self.buffers[str(index)] = data
        self.tables["buffers"].append({"uri": str(index)})
        view = {"buffer": index, "byteLength": len(data)}
        self.tables["bufferViews"].append(view | ({"byteStride": stride} if stride else {}))
        self.tables["accessors"].append(accessor | {"bufferView": index})
        return index
