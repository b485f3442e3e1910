"""Geomview OFF. trimesh fills concave faces as fans and trips over comments after the counts."""

import re

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import CUT_SHORT, check_counts
from sketchshape.geometry.formats.polygons import count_triangles, integers, spans, triangulate
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows

# The keyword is optional, and ModelNet glues the counts to it.
_GAP = rb"(?:\s|#[^\n]*+)*+"
_HEADER = re.compile(_GAP + rb"(?:(?:ST)?C?N?C?OFF" + _GAP + rb")?(\d++)\s++(\d++)[^\n]*")


def read_off(data: bytes) -> Mesh:
    text = plain_text(data)
    header = _HEADER.match(text)
    if not header:
        raise InputError("it has no header of a three-dimensional text OFF file; export it as OBJ or GLB")
    vertex_count, face_count = map(int, header.groups())
    check_counts(triangles=face_count, vertices=vertex_count)
    rows = read_rows(blocks(text, header.end()))
    if len(rows.lengths) < vertex_count + face_count:
        raise InputError(CUT_SHORT)
    starts = rows.starts
    vertex_rows, face_rows = slice(vertex_count), slice(vertex_count, vertex_count + face_count)
    sizes = integers(rows.values[starts[face_rows]])
    if (rows.lengths[vertex_rows] < 3).any() or (rows.lengths[face_rows] <= sizes).any():
        raise ValueError("a line with too few numbers")
    check_counts(triangles=count_triangles(sizes))
    vertices = rows.values[starts[vertex_rows, None] + np.arange(3)]
    corners = integers(rows.values[spans(starts[face_rows] + 1, sizes)])
    return Mesh(vertices, corners[triangulate(vertices, corners, sizes)])
