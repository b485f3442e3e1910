"""An FBX scene as one mesh. Assimp's binding would refuse a file with lines, and tell nothing of what is hidden."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import PureWindowsPath
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Axis, Mesh
from sketchshape.geometry.formats.fbx_records import Record, read_records
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.polygons import count_triangles, integers, triangulate
from sketchshape.geometry.formats.scene import Geometry, Matrix, Node, Placement, join
from sketchshape.geometry.formats.surfaces import Surface
from sketchshape.geometry.formats.textures import DAMAGE, Textures, unless_damaged

_ORDERS = "012", "021", "120", "102", "201", "210"  # the axis that is turned about first comes first
_COLOURING = b"basecolor", b"base_color", b"base_color_map", b"tex_color_map", b"diffusecolor"  # what a texture feeds


def read_fbx(data: bytes, textures: Textures) -> Geometry:
    scene, nodes, places = _Scene(root := read_records(data), textures), list[Node](), defaultdict(list)
    waiting = [(model, np.eye(4), -1, "") for model in scene.within(0, b"Model")]
    while waiting:
        model, above, parent, level = waiting.pop()
        check_counts(instances=len(nodes) + len(waiting))  # also ends a cycle
        own, of_its_mesh = _transforms(properties := model.properties)
        materials = tuple(material.value for material in scene.within(model.value, b"Material"))
        for geometry in scene.within(model.value, b"Geometry"):
            places[geometry.value, materials].append(Placement(above @ own @ of_its_mesh, len(nodes)))
        for number, child in enumerate(scene.within(model.value, b"Model")):  # a group's levels go by their order
            mark = f"{len(nodes)} LOD{number} " * (model.values[2] == b"LodGroup")
            waiting.append((child, above @ own, len(nodes), mark))
        name = model.values[1].partition(b"\0")[0].removeprefix(b"Model::").decode(errors="replace")
        nodes.append(Node(level + name, parent, not properties.get(b"Visibility", [1])[0]))

    parts, triangles = [], 0
    for (geometry, materials), placed in places.items():
        for part in _parts(scene.objects[geometry], [scene.surface(each) for each in materials]):
            check_counts(triangles=(triangles := triangles + len(part.faces) * len(placed)))
            parts.append((part, placed))
    settings = {name: its[0] for name, its in root[b"GlobalSettings"].properties.items() if its}
    up = "-" * (settings.get(b"UpAxisSign", 1) < 0) + "xyz"[settings.get(b"UpAxis", 1)]
    return replace(join(parts, nodes), up=cast(Axis, up), millimetres=10 * settings.get(b"UnitScaleFactor", 1))


class _Scene:
    """The objects, and what is connected to each."""

    def __init__(self, root: Record, textures: Textures) -> None:
        self.objects, self.textures = {each.value: each for each in root[b"Objects"].children}, textures
        self._links: defaultdict[int, list[tuple[Record, bytes]]] = defaultdict(list)
        for link in root[b"Connections"].children:
            if link.values[1] in self.objects:
                self._links[link.values[2]].append((self.objects[link.values[1]], b"".join(link.values[3:4])))
        # Of several uses of one picture, only one holds it.
        videos = (each for each in self.objects.values() if each.name == b"Video" and any(each[b"Content"].values))
        self._inside = {PureWindowsPath(_file_name(video)).name: video[b"Content"].values for video in videos}
        self._is_text = not any(b"\0" in each.values[1] for each in self.objects.values() if each.name == b"Model")

    def within(self, owner: int, kind: bytes) -> list[Record]:
        return [each for each, _ in self._links[owner] if each.name == kind]

    def surface(self, number: int) -> Surface:
        with suppress(*DAMAGE):
            said = self.objects[number].properties
            colour = np.array(said.get(b"DiffuseColor", [0.8] * 3)[:3], float) * said.get(b"DiffuseFactor", [1])[0]
            feeding = {fed.lower().rpartition(b"|")[2]: each for each, fed in reversed(self._links[number])}
            if not (texture := next((feeding[fed] for fed in _COLOURING if fed in feeding), None)):
                return Surface(colour)
            texture = [*self.within(texture.value, b"Texture"), texture][0]  # the lowest of several layers
            name, said = _file_name(texture), texture.properties
            pieces = self._inside.get(PureWindowsPath(name).name, [])
            inside = b"".join(map(base64.b64decode, pieces) if self._is_text else pieces)
            picture = self.textures.of(inside) or self.textures.named(name)
            return Surface(
                colour, True, picture, said.get(b"Scaling", [1, 1])[:2], said.get(b"Translation", [0, 0])[:2]
            )
        return Surface()


def _file_name(picture: Record) -> str:
    return bytes(picture[b"RelativeFilename"].value or b"").decode(errors="replace")


def _parts(geometry: Record, surfaces: list[Surface]) -> Iterator[Mesh]:
    """One for each material. Lines and curves give no triangles."""
    corners = integers(geometry[b"PolygonVertexIndex"].numbers())
    check_counts(vertices=len(corners))
    sizes, corners = np.diff(np.flatnonzero(corners < 0), prepend=-1), np.where(corners < 0, ~corners, corners)
    check_counts(triangles=count_triangles(sizes))
    vertices = geometry[b"Vertices"].numbers().astype(np.float64, copy=False).reshape(-1, 3)
    if not len(triangles := triangulate(vertices, corners, sizes)):
        return
    polygons = np.arange(len(sizes)).repeat(sizes)[triangles]
    by_mapping = {b"ByPolygonVertex": triangles, b"ByPolygon": polygons, b"AllSame": 0 * polygons}

    def layer(kind: bytes, values: bytes, indices: bytes, width: int) -> NDArray[Any] | None:
        """(triangles, 3 corners, width)"""
        with suppress(*DAMAGE):
            element = geometry[b"LayerElement" + kind]
            chosen = by_mapping.get(element[b"MappingInformationType"].value, corners[triangles])
            if element[b"ReferenceInformationType"].value != b"Direct" and element[indices].values:
                chosen = integers(element[indices].numbers())[chosen]
            return element[values].numbers().reshape(-1, width)[chosen]
        return None

    places, colours = layer(b"UV", b"UV", b"UVIndex", 2), layer(b"Color", b"Colors", b"ColorIndex", 4)
    used = layer(b"Material", b"Materials", b"", 1)
    used = np.zeros(len(triangles), int) if used is None else used[:, 0, 0].astype(int).clip(-1, len(surfaces))
    for number in np.unique(used):
        faces, surface = used == number, [*surfaces, Surface()][number]
        own = (None if each is None else each[faces, :, :3] for each in (places, colours))
        yield Mesh(vertices, corners[triangles[faces]], unless_damaged(surface.paint)(int(faces.sum()), *own))


def _transforms(said: dict[bytes, list[Any]]) -> tuple[Matrix, Matrix]:
    """A node's, by the FBX SDK's formula, and the one that moves only its mesh."""

    def shift(name: bytes, sign: int = 1) -> Matrix:
        matrix = np.eye(4)
        matrix[:3, 3] = sign * np.array(said.get(name, (0, 0, 0)), float)
        return matrix

    def scale(name: bytes) -> Matrix:
        return np.diag([*said.get(name, (1, 1, 1)), 1.0])

    def turn(name: bytes, order: str = _ORDERS[0]) -> Matrix:
        matrix, angles = np.eye(4), np.radians(said.get(name, (0, 0, 0)))
        for axis in (axis for axis in map(int, order) if angles[axis]):
            plane, cos, sin = [(axis + 1) % 3, (axis + 2) % 3], np.cos(angles[axis]), np.sin(angles[axis])
            matrix[plane] = np.array([[cos, -sin], [sin, cos]]) @ matrix[plane]
        return matrix

    order = _ORDERS[int(said.get(b"RotationOrder", [0])[0]) % len(_ORDERS)]
    turning = turn(b"PreRotation") @ turn(b"Lcl Rotation", order) @ turn(b"PostRotation").T
    own = [shift(b"Lcl Translation"), shift(b"RotationOffset")]
    own += [shift(b"RotationPivot"), turning, shift(b"RotationPivot", -1), shift(b"ScalingOffset")]
    own += [shift(b"ScalingPivot"), scale(b"Lcl Scaling"), shift(b"ScalingPivot", -1)]
    return reduce(np.matmul, own), shift(b"GeometricTranslation") @ turn(b"GeometricRotation") @ scale(
        b"GeometricScaling"
    )
