"""Wavefront OBJ. trimesh fills concave faces as fans and misreads tabs and negative indices."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Mesh, Paint
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.mtl import Material, read_materials
from sketchshape.geometry.formats.polygons import count_triangles, integers, spans, triangulate
from sketchshape.geometry.formats.scene import Geometry, Node
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.paint import Floats, levels, textured, tinted, upside_down

_STATEMENT = re.compile(rb"\n[ \t]*([vf][ \t][^\n]*|@[^\n]*)")
_TEXTURE_AND_NORMAL = re.compile(rb"/\S*")
_CONTINUATION = re.compile(rb"\\\n(?![ \t]*[A-Za-z#])")  # a Windows path may end a line too
_NAMING = re.compile(rb"\n[ \t]*(?:(usemtl|o|g)\b([^\n]*)|@)")
_PLACE_OR_FACE = re.compile(rb"\n[ \t]*(?:vt[ \t]+(\S+)[ \t]*(\S*)|f([ \t][^\n]*))")
_PLACE_OF_CORNER = re.compile(rb"[ \t][^\s/]+(?:/([^\s/]*))?")
_FACE, _VERTEX, _USE, _GROUP = 0, 1, 2, 21

Numbers = NDArray[np.int64]


def read_obj(data: bytes, textures: Textures) -> Geometry:
    materials = read_materials(textures)
    text, groups = _numbered(b"\n" + _CONTINUATION.sub(b" ", plain_text(data)), list(materials))
    vertices, colours = [np.empty((0, 3))], []
    corners, sizes, used, grouped = ([np.empty(0, np.int64)] for _ in range(4))
    vertex_count, triangle_count, material, group = 0, 0, -1, 0
    for block in blocks(text):
        lines = _TEXTURE_AND_NORMAL.sub(b"", b"\n".join([b"", *_STATEMENT.findall(b"\n" + block)]))
        # With its keyword turned into a digit, each line is all numbers.
        rows = read_rows([lines.replace(b"\nf", b"\n0").replace(b"\nv", b"\n1").replace(b"\n@", b"\n2")])
        starts, lengths, keywords = rows.starts + 1, rows.lengths - 1, rows.values[rows.starts]
        is_vertex, is_face, is_use = keywords == _VERTEX, (keywords == _FACE) & (lengths >= 3), keywords == _USE
        if (lengths[is_vertex] < 3).any():
            raise ValueError("a vertex with fewer than three coordinates")
        indices = integers(rows.values[spans(starts[is_face], lengths[is_face])])
        defined = np.repeat(vertex_count + is_vertex.cumsum()[is_face], lengths[is_face])
        vertices.append(rows.values[starts[is_vertex, None] + np.arange(3)])
        if (lengths[is_vertex] >= 6).all():
            colours.append(rows.values[starts[is_vertex, None] + np.arange(3, 6)].astype(np.float32))
        corners.append(np.where(indices < 0, defined + indices, indices - 1))
        sizes.append(lengths[is_face])
        uses = np.append(material, rows.values[starts[is_use]]).astype(np.int32)
        used.append(uses[is_use.cumsum()[is_face]])
        starting = np.append(group, rows.values[starts[keywords == _GROUP]]).astype(np.int32)
        grouped.append(starting[(keywords == _GROUP).cumsum()[is_face]])
        vertex_count, material, group = vertex_count + len(vertices[-1]), uses[-1], starting[-1]
        triangle_count += count_triangles(sizes[-1])
        check_counts(triangles=triangle_count, vertices=vertex_count)
    points, indices, counts = np.concatenate(vertices), np.concatenate(corners), np.concatenate(sizes)
    faces = indices[triangles := triangulate(points, indices, counts)]
    paint = None
    if materials:
        of_faces = np.repeat(np.concatenate(used), counts)[triangles[:, 0]]
        paint = _by_material([*materials.values(), Material()], of_faces, triangles, text, textures)
    if sum(map(len, colours)) == len(points) > 0 and not (paint and paint.textures):
        own = np.concatenate(colours)
        paint = tinted(levels(own / 255 if own.max() > 1.5 else own)[faces]) if own.min() != own.max() else paint
    if len(groups) < 2:
        return Geometry(Mesh(points, faces, paint))
    owners = np.repeat(np.concatenate(grouped, dtype=np.int32), counts)[triangles[:, 0]]
    return Geometry(
        Mesh(points, faces, paint), nodes=[Node(name.decode(errors="replace")) for name in groups], owners=owners
    )


def _numbered(text: bytes, materials: list[bytes]) -> tuple[bytes, list[bytes]]:
    """With numbers for materials and groups, whose names may hold what would begin a comment. Also the groups."""
    numbers, groups, owner = {name: number for number, name in enumerate(materials)}, {b"": 0}, b""

    def number(line: re.Match[bytes]) -> bytes:
        nonlocal owner
        name = (line[2] or b"").strip()
        if line[1] not in (b"o", b"g"):
            return b"\n@ %d #" % numbers.get(name, -1)
        owner = name if line[1] == b"o" else owner
        return b"\n@1 %d #" % groups.setdefault(
            name if line[1] == b"o" else b"%s %s" % (owner[:200], name), len(groups)
        )

    return _NAMING.sub(number, text), list(groups)


def _by_material(
    materials: list[Material], used: Numbers, triangles: Numbers, text: bytes, textures: Textures
) -> Paint:
    """A texture takes the place of its material's colour, which exporters set to anything."""
    colours, shown = np.array([material.colour for material in materials], np.float32)[used, None], set(used.tolist())
    pictures = {n: textures.named(each.texture, each.folder) for n, each in enumerate(materials) if n in shown}
    found = {number: picture for number, picture in pictures.items() if picture}
    return (found and _textured(colours, used, found, triangles, text)) or tinted(levels(colours))


@unless_damaged
def _textured(colours: Floats, used: Numbers, pictures: dict[int, bytes], triangles: Numbers, text: bytes) -> Paint:
    distinct, numbers = list(dict.fromkeys(pictures.values())), np.full(used.max() + 2, -1)
    numbers[list(pictures)] = list(map(distinct.index, pictures.values()))
    places, indices = map(np.concatenate, zip(*_places(text), strict=True))
    chosen = indices[triangles]
    which = np.where(((chosen >= 0) & (chosen < len(places))).all(axis=1), numbers[used], -1)
    tints = np.where(which[:, None, None] < 0, colours, 1)
    return textured(len(used), tints, distinct, upside_down(places)[chosen.clip(0, len(places) - 1)], which)


def _places(text: bytes) -> Iterator[tuple[Floats, Numbers]]:
    """For each block: the places in textures that it defines, and which one each of its corners has, or -1."""
    count = 0
    for block in blocks(text):
        places, indices = [], []
        for right, up, face in _PLACE_OR_FACE.findall(b"\n" + block):
            if right:
                places.append((float(right), float(up or 0)))
            elif len(own := [int(index or 0) for index in _PLACE_OF_CORNER.findall(face)]) >= 3:
                indices += [index - 1 if index >= 0 else count + len(places) + index for index in own]
        count += len(places)
        yield np.array(places, np.float32).reshape(-1, 2), np.array(indices, np.int64)
