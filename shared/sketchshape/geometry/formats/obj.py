"""Wavefront OBJ. trimesh fills concave faces as fans and misreads tabs and negative indices."""

import re

import numpy as np

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.polygons import count_triangles, integers, spans, triangulate
from sketchshape.geometry.formats.text import blocks, plain_text, read_rows

_VERTEX_OR_FACE = re.compile(rb"\n[ \t]*([vf][ \t][^\n]*)")
_TEXTURE_AND_NORMAL = re.compile(rb"/\S*")
_CONTINUATION = re.compile(rb"\\\n(?![ \t]*[A-Za-z#])")  # a Windows path may end a line too


def read_obj(data: bytes) -> Mesh:
    vertices, corners, sizes = [np.empty((0, 3))], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    vertex_count = triangle_count = 0
    for block in blocks(_CONTINUATION.sub(b" ", plain_text(data))):
        lines = b"\n".join([b"", *_VERTEX_OR_FACE.findall(b"\n" + block)])
        # With its keyword turned into a digit, each line is all numbers.
        rows = read_rows([_TEXTURE_AND_NORMAL.sub(b"", lines).replace(b"\nv", b"\n1").replace(b"\nf", b"\n0")])
        starts, lengths = rows.starts + 1, rows.lengths - 1
        is_vertex = rows.values[rows.starts] == 1
        if (lengths[is_vertex] < 3).any():
            raise ValueError("a vertex with fewer than three coordinates")
        is_face = ~is_vertex & (lengths >= 3)
        indices = integers(rows.values[spans(starts[is_face], lengths[is_face])])
        defined = np.repeat(vertex_count + is_vertex.cumsum()[is_face], lengths[is_face])
        vertices.append(rows.values[starts[is_vertex, None] + np.arange(3)])
        corners.append(np.where(indices < 0, defined + indices, indices - 1))
        sizes.append(lengths[is_face])
        vertex_count += len(vertices[-1])
        triangle_count += count_triangles(sizes[-1])
        check_counts(triangles=triangle_count, vertices=vertex_count)
    return triangulate(np.concatenate(vertices), np.concatenate(corners), np.concatenate(sizes))
