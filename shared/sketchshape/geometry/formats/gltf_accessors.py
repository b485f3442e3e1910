"""A glTF's accessors as arrays: plain, sparse or compressed, and checked before their memory is spent."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.geometry.formats.draco import draco_counts
from sketchshape.geometry.formats.gltf_container import Json, read_buffer
from sketchshape.geometry.formats.limits import check_bytes, check_counts

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_DRACO = "KHR_draco_mesh_compression"


class Accessors:
    """Reads each view and accessor once, and only if it is needed."""

    def __init__(self, document: Json, binary: memoryview, side_files: Mapping[str, bytes]) -> None:
        self._document, self._bytes, self._vertices, self._decoded_triangles = document, 0, 0, 0
        self._buffer = cache(lambda index: read_buffer(document["buffers"][index], binary, side_files))
        self.view, self.read = cache(self._read_view), cache(self._read)
        self._decoded = lru_cache(1)(self._decode)

    def corners(self, primitive: Json) -> NDArray[Any]:
        """The indices of its vertices."""
        if draco := primitive.get("extensions", {}).get(_DRACO):
            return np.asarray(self._decoded(draco["bufferView"]).faces).ravel()
        if "indices" in primitive:
            return self.read(primitive["indices"], "SCALAR")[:, 0]
        return np.arange(len(self.attribute(primitive, "POSITION", "VEC3")))

    def attribute(self, primitive: Json, name: str, kind: str | None = None) -> NDArray[Any]:
        """(vertices, width)."""
        accessor = self._document["accessors"][index := primitive["attributes"][name]]
        if not (draco := primitive.get("extensions", {}).get(_DRACO)):
            return self.read(index, kind or accessor["type"], name == "POSITION")
        decoded = self._decoded(draco["bufferView"])
        if name == "POSITION":
            return _fractions(np.asarray(decoded.points), accessor)
        return _fractions(np.asarray(decoded.get_attribute_by_unique_id(draco["attributes"][name])["data"]), accessor)

    def _decode(self, view: int) -> Any:
        import DracoPy

        triangles, vertices = draco_counts(packed := bytes(self.view(view)))
        self._decoded_triangles += triangles
        self._vertices += vertices
        check_counts(triangles=self._decoded_triangles, vertices=self._vertices)
        return DracoPy.decode(packed)

    def _read(self, index: int, kind: str, are_points: bool = True) -> NDArray[Any]:
        """(count, width)."""
        accessor = self._document["accessors"][index]
        if accessor["type"] != kind:
            raise ValueError(f"an accessor of type {accessor['type']} in place of {kind}")
        count, width, component = accessor["count"], _WIDTHS[kind], accessor["componentType"]
        self._vertices += count * (kind == "VEC3" and are_points)
        check_counts(vertices=count)
        check_counts(vertices=self._vertices, instances=count * (kind == "MAT4"))
        if "bufferView" in accessor:
            values = self._rows(accessor, component, count, width)
        else:
            values = np.zeros((count, width), _COMPONENTS[component])
        if "sparse" in accessor:
            sparse, values = accessor["sparse"], values.copy()
            places = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            values[places[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        return _fractions(values, accessor)

    def _rows(self, place: Json, component: int, count: int, width: int) -> NDArray[Any]:
        element, view = np.dtype(_COMPONENTS[component]), place["bufferView"]
        stride = self._document["bufferViews"][view].get("byteStride") or width * element.itemsize
        data, offset = self.view(view), place.get("byteOffset", 0)
        if offset < 0 or stride < 0 or offset + (count - 1) * stride + width * element.itemsize > len(data):
            raise ValueError("an accessor that reaches past its buffer")
        return np.ndarray((count, width), element, data, offset, (stride, element.itemsize))

    def _read_view(self, index: int) -> memoryview:
        view = self._document["bufferViews"][index]
        packed = next(filter(None, map(view.get("extensions", {}).get, _MESHOPT)), None)
        place = packed or view
        data = self._buffer(place["buffer"])[place.get("byteOffset", 0) :][: place["byteLength"]]
        if not packed:
            return data
        import meshopt

        self._bytes += packed["count"] * packed["byteStride"]
        check_bytes(self._bytes)
        layout = packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
        return memoryview(meshopt.decode_gltf_buffer(bytes(data), *layout).tobytes())


def _fractions(values: NDArray[Any], accessor: Json) -> NDArray[Any]:
    if accessor.get("normalized") and values.dtype.kind != "f":
        return values / np.iinfo(values.dtype).max
    return values
