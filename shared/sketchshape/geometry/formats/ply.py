"""Stanford PLY. trimesh needs binary faces of one corner count and accepts text that was cut short."""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh, Paint
from sketchshape.geometry.formats.limits import CUT_SHORT, check_counts
from sketchshape.geometry.formats.polygons import count_triangles, integers, spans, triangulate
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.paint import levels, textured, tinted, upside_down

MAX_HEADER_BYTES = 1 << 20
TEXTURE_FILE = re.compile(rb"[\r\n]comment[ \t]+TextureFile[ \t]+([^\r\n]{1,1000})", re.IGNORECASE)

Numbers = NDArray[Any]

_RGB = "red", "green", "blue"
_WANTED = {f"vertex {name}" for name in (*"xyzst", *_RGB)} | {f"face {name}" for name in ("texnumber", *_RGB)}
_SYNONYMS = {"vertex_index": "vertex_indices", "u": "s", "v": "t", "texture_u": "s", "texture_v": "t"}
_SYNONYMS |= {f"diffuse_{name}": name for name in _RGB}
_END_OF_HEADER = re.compile(rb"[\r\n]end_header[ \t]*(?:\r\n|\n|\r)")
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_C_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
}


@dataclass(frozen=True)
class _Column:
    """The file's body seen as one type: `values[p]` is the value that starts at position p."""

    values: NDArray[np.number]
    width: int  # in bytes, or 1 in text, where positions count numbers


@dataclass(frozen=True)
class _Property:
    name: str
    items: _Column
    length: _Column | None  # lists only
    is_whole: bool = False


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(data: bytes, textures: Textures) -> Mesh:
    elements, size, is_text = _read_header(data)
    position, sizes, columns = 0, np.empty(0, np.int64), dict[str, Numbers]()
    for element in elements:
        if element.name == "tristrips" and element.count:
            raise InputError("its faces are triangle strips, which are not read; export plain faces")
        if not element.count or not element.properties:
            continue
        starts, position = _find_rows(element, position, size)
        for part in element.properties:
            name = f"{element.name} {_SYNONYMS.get(part.name, part.name)}"
            if part.length is None:
                if name in _WANTED:
                    columns[name] = _as_fractions(part.items.values[starts], name, part.is_whole)
                starts += part.items.width
                continue
            lengths = integers(part.length.values[starts])
            starts += part.length.width
            if name == "face vertex_indices":
                check_counts(triangles=count_triangles(sizes := lengths))
            if name in ("face vertex_indices", "face texcoord"):
                columns[name] = part.items.values[spans(starts, lengths, part.items.width)]
            starts += lengths * part.items.width
    if is_text and position != size:
        raise ValueError("more numbers than its header describes")
    has_vertices = any(element.name == "vertex" and element.count for element in elements)
    vertices = _stacked(columns, "vertex", "xyz").astype(np.float64) if has_vertices else np.empty((0, 3))
    corners = integers(columns.pop("face vertex_indices", np.empty(0, np.int64)))
    triangles = triangulate(vertices, corners, sizes)
    names = TEXTURE_FILE.findall(data, 0, MAX_HEADER_BYTES)
    pictures = [textures.named(name.decode(errors="replace").strip()) for name in names]
    faces = corners[triangles]
    return Mesh(vertices, faces, _paint(columns, faces, triangles, sizes, pictures))


@unless_damaged
def _paint(
    columns: dict[str, Numbers], faces: Numbers, triangles: Numbers, sizes: Numbers, pictures: list[bytes | None]
) -> Paint | None:
    """A texture comes before the vertices' colours, and those before the faces'."""

    def of_faces(values: Numbers) -> Numbers:
        return np.repeat(values, sizes, axis=0)[triangles]

    if all(pictures) and pictures and columns.keys() & {"face texcoord", "vertex s"}:
        in_faces = columns.get("face texcoord")
        places = _stacked(columns, "vertex", "st")[faces] if in_faces is None else in_faces.reshape(-1, 2)[triangles]
        which = of_faces(columns["face texnumber"])[:, 0] if "face texnumber" in columns else 0
        return textured(len(faces), 1, list(filter(None, pictures)), upside_down(places), which)
    if "vertex red" in columns:
        return tinted(levels(_stacked(columns, "vertex", _RGB))[faces])
    return tinted(of_faces(levels(_stacked(columns, "face", _RGB)))) if "face red" in columns else None


def _stacked(columns: dict[str, Numbers], element: str, names: Iterable[str]) -> Numbers:
    return np.stack([columns[f"{element} {name}"] for name in names], axis=1)


def _as_fractions(values: Numbers, name: str, is_whole: bool) -> Numbers:
    """Of a colour, which some programs count to 255 in floating point too."""
    return values / np.float32(255) if name.endswith(_RGB) and (is_whole or values.max() > 1.5) else values


def _read_header(data: bytes) -> tuple[list[_Element], int, bool]:
    """The elements, how many positions the body has, and whether it is text."""
    end = _END_OF_HEADER.search(data, 0, MAX_HEADER_BYTES)
    if not end:
        raise ValueError("no complete header")
    lines = [line.split() for line in data[: end.start()].decode("ascii", "ignore").splitlines()]
    order = {line[0]: _BYTE_ORDERS[line[1]] for line in lines if line[:1] == ["format"]}["format"]
    body = memoryview(data)[end.end() :]
    numbers = np.empty(0) if order else read_rows(blocks(plain_text(bytes(body)))).values

    def column(name: str) -> _Column:
        kind = np.dtype(_C_TYPES.get(name, name))
        if kind.kind not in "iuf":
            raise ValueError(f"a property of type {name}")
        if not order:
            return _Column(numbers, 1)
        count = max(len(body) - kind.itemsize + 1, 0)
        return _Column(np.ndarray(count, order + kind.str[1:], body, strides=(1,)), kind.itemsize)

    elements: list[_Element] = []
    for line in lines:
        match line:
            case ["element", name, count]:
                check_counts(vertices=int(count), triangles=int(count) if name == "face" else 0)
                elements.append(_Element(name, int(count)))
            case ["property", "list", length, items, name]:
                elements[-1].properties.append(_Property(name, column(items), column(length)))
            case ["property", items, name]:
                elements[-1].properties.append(_Property(name, column(items), None, items[0] not in "fd"))
            case ["element" | "property", *_]:
                raise ValueError(f"the header line {' '.join(line)!r}")
    return elements, len(body) if order else len(numbers), not order


def _find_rows(element: _Element, position: int, size: int) -> tuple[NDArray[np.int64], int]:
    """Where each row of an element starts, and where the last one ends."""
    lists: list[tuple[_Column, int]] = []
    stride = _end_of_row(element, position, size, lists) - position
    end = position + stride * element.count
    if end <= size and all((c.values[first:end:stride] == c.values[first]).all() for c, first in lists):
        return np.arange(position, end, stride), end
    if not lists:
        raise InputError(CUT_SHORT)
    # Rows differ in length, so each can be found only from the one before.
    starts = array("q")
    for _ in range(element.count):
        starts.append(position)
        position = _end_of_row(element, position, size, [])
    return np.array(starts), position


def _end_of_row(element: _Element, position: int, size: int, lists: list[tuple[_Column, int]]) -> int:
    """Step over one row, noting in `lists` where the length of each list lies."""
    for part in element.properties:
        length = 1
        if part.length:
            if position + part.length.width > size:
                raise InputError(CUT_SHORT)
            lists.append((part.length, position))
            length = int(part.length.values[position])
            if length < 0:
                raise ValueError("a list of negative length")
            position += part.length.width
        position += length * part.items.width
    if position > size:
        raise InputError(CUT_SHORT)
    return position
