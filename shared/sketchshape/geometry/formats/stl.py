"""STL, as exporters really write it: with a wrong count, decimal commas, or keywords in a solid's name."""

import re

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import CUT_SHORT, check_counts
from sketchshape.geometry.formats.scene import Geometry, Node
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows

_HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_TEXT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:solid|facet\s)", re.IGNORECASE)
_VERTEX = re.compile(rb"\svertex(\s+\S+\s+\S+\s+\S+)")
_NAME = re.compile(rb"solid(?:(?![ \t]facet[ \t]+normal\s)[^\n])*")
_SOLID = re.compile(rb"(?m)^[ \t]*solid\b([^\n]{0,200})")
_SEPARATOR = re.compile(rb",(?!\d)")


def read_stl(data: bytes) -> Geometry:
    # A binary header may start with "solid" too, but any count within the limit ends in a zero byte.
    is_text = _TEXT_START.match(data) and b"\0" not in data[_HEADER_BYTES - 1 : _HEADER_BYTES + 1]
    vertices = _read_text(text := plain_text(data)) if is_text else _read_binary(data)
    mesh = Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))
    if not is_text or text.find(b"endsolid") == text.rfind(b"endsolid"):
        return Geometry(mesh)
    solids = list(_SOLID.finditer(text))
    counts = [text.count(b"endfacet", solid.end(), text.find(b"endsolid", solid.end())) for solid in solids]
    if sum(counts) != len(mesh.faces):
        return Geometry(mesh)
    nodes = [Node(solid[1].decode(errors="replace").strip()) for solid in solids]
    return Geometry(mesh, nodes=nodes, owners=np.arange(len(nodes)).repeat(counts))


def _read_binary(data: bytes) -> NDArray[np.floating]:
    """Some exporters never go back to write the count. What follows it is taken too, if it can only be facets."""
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if (room := (len(data) - _HEADER_BYTES) // FACET.itemsize) < count:
        raise InputError(CUT_SHORT)
    facets = np.frombuffer(data, FACET, room, _HEADER_BYTES)
    lengths = np.linalg.norm(facets["normal"][count:], axis=1)
    if ((lengths == 0) | (np.abs(lengths - 1) < 0.01)).all():
        count += int(np.flatnonzero(facets["corners"][count:].any(axis=(1, 2))).max(initial=-1)) + 1  # not padding
    elif not count:
        raise ValueError("its header counts no triangles")
    check_counts(triangles=count)
    return facets["corners"][:count].reshape(-1, 3)


def _read_text(text: bytes) -> NDArray[np.float64]:
    """In blocks, since the text takes 250 bytes a triangle."""
    ending = _NAME.sub(b"solid", text[-4096:].lower())
    if ending.rfind(b"solid") < ending.rfind(b"vertex"):
        raise InputError('it ends without "endsolid", so it was cut short; copy or download it again')
    found = (b"".join(_VERTEX.findall(_NAME.sub(b"", b"\n" + block.lower()))) for block in blocks(text))
    values = read_rows(_SEPARATOR.sub(b"", numbers).replace(b",", b".") for numbers in found).values
    if len(values) % 9:
        raise ValueError("a facet without three vertices")
    check_counts(triangles=len(values) // 9)
    return values.reshape(-1, 3)
