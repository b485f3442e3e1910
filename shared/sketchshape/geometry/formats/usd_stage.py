"""A USD stage as one mesh, at its earliest time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom, UsdShade

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.polygons import count_triangles, triangulate
from sketchshape.geometry.formats.scene import Geometry, Node, Placement, join
from sketchshape.geometry.formats.surfaces import Surface
from sketchshape.geometry.formats.textures import DAMAGE, unless_damaged
from sketchshape.geometry.paint import from_linear

TIME, SIDES = Usd.TimeCode.EarliestTime(), 32
_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimDefaultPredicate)

Picture = Callable[[str], bytes | None]  # by an asset's path


def read_stage(stage: Any, picture: Picture) -> Geometry:
    waiting, nodes, places = [(stage.GetPseudoRoot(), np.eye(4), -1)], list[Node](), defaultdict(list)
    while waiting:
        prim, transform, parent = waiting.pop()
        if placed := UsdGeom.Xformable(prim):
            transform = (np.eye(4) if placed.GetResetXformStack() else transform) @ np.array(
                placed.GetLocalTransformation(TIME)
            ).T
        is_hidden = _value(prim, "visibility") == "invisible" or _value(prim, "purpose") in ("proxy", "guide")
        if instancer := UsdGeom.PointInstancer(prim):
            kinds = [stage.GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetTargets()]
            which, mask = np.array(_value(prim, "protoIndices") or [], int), instancer.ComputeMaskAtTime(TIME)
            check_counts(instances=len(which))
            matrices = instancer.ComputeInstanceTransformsAtTime(TIME, TIME, instancer.ExcludeProtoXform)
            copies = zip(which[np.array(mask, bool)] if mask else which, matrices, strict=True)
            waiting += [(kinds[kind], transform @ np.array(matrix).T, len(nodes)) for kind, matrix in copies]
        else:
            waiting += [(child, transform, len(nodes)) for child in prim.GetFilteredChildren(_CHILDREN)]
        if prim.IsA(UsdGeom.Gprim):
            places[prim].append(Placement(transform, len(nodes)))
        nodes.append(Node(prim.GetName(), parent, is_hidden))
        check_counts(instances=len(nodes) + len(waiting))
    parts, triangles = [], 0
    for prim, placements in places.items():
        for part in _parts(prim, picture):
            check_counts(triangles=(triangles := triangles + len(part.faces) * len(placements)))
            parts.append((part, placements))
    geometry, metres = join(parts, nodes), UsdGeom.GetStageMetersPerUnit(stage)
    return replace(geometry, up="z" if UsdGeom.GetStageUpAxis(stage) == "Z" else "y", millimetres=1000 * metres)


def _value(prim: Any, name: str) -> Any:
    return attribute.Get(TIME) if (attribute := prim.GetAttribute(name)) else None


def _parts(prim: Any, picture: Picture) -> Iterator[Mesh]:
    """One for each material."""
    vertices, corners, sizes = _polygons(prim)
    check_counts(triangles=count_triangles(sizes))
    triangles = triangulate(vertices, corners, sizes)
    polygons = np.arange(len(sizes)).repeat(sizes)[triangles]
    by_mapping = {"faceVarying": triangles, "uniform": polygons, "constant": 0 * polygons}

    def primvar(name: str) -> NDArray[Any] | None:
        with suppress(*DAMAGE):
            if found := UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name):
                return np.array(found.ComputeFlattened(TIME))[
                    by_mapping.get(found.GetInterpolation(), corners[triangles])
                ]
        return None

    owners, used = [prim], np.zeros(len(sizes), int)
    for subset in UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets():
        used[np.isin(np.arange(len(sizes)), _value(subset.GetPrim(), "indices") or [])] = len(owners)
        owners.append(subset.GetPrim())
    used[np.isin(np.arange(len(sizes)), _value(prim, "holeIndices") or [])] = -1
    for number, owner in enumerate(owners):
        if (faces := used[polygons[:, 0]] == number).any():
            surface, coordinates = _surface(owner, picture)
            places, light = primvar(coordinates), primvar("displayColor") if surface.colour is None else None
            own = None if places is None else places[faces], None if light is None else from_linear(light[faces])
            yield Mesh(vertices, corners[triangles[faces]], unless_damaged(surface.paint)(int(faces.sum()), *own))


def _polygons(prim: Any) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """Vertices, corners and sizes. A primitive is an outline, turned about its axis. Curves give none."""
    if prim.IsA(UsdGeom.Mesh):
        points, corners, sizes = (
            _value(prim, name) or [] for name in ("points", "faceVertexIndices", "faceVertexCounts")
        )
        return np.array(points, np.float64).reshape(-1, 3), np.array(corners, np.int64), np.array(sizes, np.int64)
    radius, height, side = (_value(prim, name) or 0 for name in ("radius", "height", "size"))
    slopes, kind = np.linspace(-np.pi / 2, np.pi / 2, SIDES // 2 + 1), prim.GetTypeName()
    ball = np.column_stack([radius * np.cos(slopes), radius * np.sin(slopes) + np.sign(slopes + 1e-9) * height / 2])
    drum = np.array([(0, -1), (1, -1), (1, 1), (0, 1)])
    outlines = {
        "Sphere": ball,
        "Capsule": ball,
        "Cylinder": drum * [radius, height / 2],
        "Cube": drum * [side / 2**0.5, side / 2],
    }
    outline = (outlines | {"Cone": outlines["Cylinder"][[0, 1, 3]]}).get(kind, ball[:0])
    turns = np.exp(2j * np.pi * ((np.arange(4) + 0.5) / 4 if kind == "Cube" else np.arange(SIDES) / SIDES))
    rings, grid = outline[:, :1] * turns, np.arange(len(outline) * len(turns)).reshape(-1, len(turns))
    vertices = np.stack([rings.real, rings.imag, outline[:, 1:] + 0 * rings.real], axis=2).reshape(-1, 3)
    quads = np.stack([grid[:-1], np.roll(grid[:-1], -1, 1), np.roll(grid[1:], -1, 1), grid[1:]], axis=2).reshape(-1, 4)
    return np.roll(vertices, "ZXY".index(_value(prim, "axis") or "Z"), axis=1), quads.ravel(), np.full(len(quads), 4)


def _surface(prim: Any, picture: Picture) -> tuple[Surface, str]:
    """Of a preview surface, with the name of the coordinates that its texture takes."""

    def source(shader: Any, name: str) -> Any:
        [attribute] = shader.GetInput(name).GetValueProducingAttributes()[:1] or [None]
        is_fed = attribute and attribute.GetName().startswith("outputs:")
        return UsdShade.Shader(attribute.GetPrim()) if is_fed else attribute and attribute.Get(TIME)

    with suppress(*DAMAGE, RuntimeError):
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if not isinstance(colour := source(material.ComputeSurfaceSource()[0], "diffuseColor"), UsdShade.Shader):
            return Surface(from_linear(list(colour))), "st"
        surface, reader = Surface((1, 1, 1), True, picture(source(colour, "file").path)), source(colour, "st")
        if reader and reader.GetShaderId() == "UsdTransform2d":
            scale, shift = source(reader, "scale") or (1, 1), source(reader, "translation") or (0, 0)
            surface, reader = replace(surface, scale=list(scale), shift=list(shift)), source(reader, "in")
        return surface, str((reader and source(reader, "varname")) or "st")
    return Surface(), "st"
