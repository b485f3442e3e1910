"""Stanford PLY. trimesh needs binary faces of one corner count and accepts text that was cut short."""

import re
from array import array
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import CUT_SHORT, check_counts
from sketchshape.geometry.formats.polygons import count_triangles, integers, spans, triangulate
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows

MAX_HEADER_BYTES = 1 << 20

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


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(data: bytes) -> Mesh:
    elements, size, is_text = _read_header(data)
    vertices, corners, sizes = np.empty((0, 3)), np.empty(0, np.int64), np.empty(0, np.int64)
    position = 0
    for element in elements:
        if element.name == "tristrips" and element.count:
            raise InputError("its faces are triangle strips, which are not read; export plain faces")
        if not element.count or not element.properties:
            continue
        starts, position = _find_rows(element, position, size)
        axes = {}
        for part in element.properties:
            if part.length is None:
                if element.name == "vertex" and part.name in ("x", "y", "z"):
                    axes[part.name] = part.items.values[starts]
                starts += part.items.width
                continue
            lengths = integers(part.length.values[starts])
            starts += part.length.width
            if element.name == "face" and part.name in ("vertex_indices", "vertex_index"):
                check_counts(triangles=count_triangles(lengths))
                corners = integers(part.items.values[spans(starts, lengths, part.items.width)])
                sizes = lengths
            starts += lengths * part.items.width
        if element.name == "vertex":
            vertices = np.stack([axes["x"], axes["y"], axes["z"]], axis=1, dtype=np.float64)
    if is_text and position != size:
        raise ValueError("more numbers than its header describes")
    return triangulate(vertices, corners, sizes)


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
                elements[-1].properties.append(_Property(name, column(items), None))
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
