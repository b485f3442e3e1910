"""STL through trimesh, which takes any binary file of inexact length for an empty text one."""

import io
import re

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.stl import load_stl_binary

from sketchshape.errors import InputError
from sketchshape.geometry.formats.limits import CUT_SHORT, check_counts
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows
from sketchshape.geometry.mesh import Mesh

_HEADER_BYTES = 84
_TRIANGLE_BYTES = 50
_TEXT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*solid", re.IGNORECASE)
_VERTEX = re.compile(rb"\svertex(\s+\S+\s+\S+\s+\S+)")
_NAME = re.compile(rb"solid[^\n]*")


def read_stl(data: bytes) -> Mesh:
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    size = _HEADER_BYTES + count * _TRIANGLE_BYTES
    # A binary header may start with "solid" too, but any count within the limit ends in a zero byte.
    if _TEXT_START.match(data) and data[_HEADER_BYTES - 1 : _HEADER_BYTES] != b"\0":
        vertices = _read_text(plain_text(data))
    elif len(data) < size:
        raise InputError(CUT_SHORT)
    elif len(data) >= size + _TRIANGLE_BYTES and not count:
        raise ValueError("its header counts no triangles")
    else:
        check_counts(triangles=count)
        vertices = load_stl_binary(io.BytesIO(data[:size])).get("vertices", np.empty((0, 3)))
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))


def _read_text(text: bytes) -> NDArray[np.float64]:
    """In blocks, since trimesh holds five copies of a text that takes 250 bytes a triangle."""
    ending = text[-4096:].lower()
    if ending.rfind(b"endsolid") < ending.rfind(b"vertex"):
        raise InputError('it ends without "endsolid", so it was cut short; copy or download it again')
    found = (_VERTEX.findall(_NAME.sub(b"", b"\n" + block.lower())) for block in blocks(text))
    values = read_rows(map(b"".join, found)).values
    if len(values) % 9:
        raise ValueError("a facet without three vertices")
    check_counts(triangles=len(values) // 9)
    return values.reshape(-1, 3)
