"""What a reader makes of a file."""

from dataclasses import dataclass

from sketchshape.api.shapes import Axis, Mesh


@dataclass(frozen=True)
class Geometry:
    """Triangles in a file's own axes and numbers, and what the file or its format says of them."""

    mesh: Mesh
    up: Axis | None = None
    millimetres: float | None = None  # in one unit of length
