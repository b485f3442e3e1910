"""How much of a mesh file is accepted. Readers check before they spend the memory."""

from sketchshape.errors import InputError

MAX_MESH_BYTES = 1 << 30  # a file with its buffers, or a 3MF once unzipped
MAX_TRIANGLES = 10_000_000  # after instancing and decompression
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_INSTANCES = 1_000_000
MAX_CONCAVE_CORNERS = 50_000  # of one face; ear clipping is quadratic at worst

CUT_SHORT = "it holds less than its header promises, so it was cut short; copy or download it again"


def check_bytes(count: int) -> None:
    _check(count, MAX_MESH_BYTES, "bytes")


def check_counts(*, triangles: int = 0, vertices: int = 0, instances: int = 0, corners: int = 0) -> None:
    _check(triangles, MAX_TRIANGLES, "triangles")
    _check(vertices, MAX_VERTICES, "vertices")
    _check(instances, MAX_INSTANCES, "placed parts")
    _check(corners, MAX_CONCAVE_CORNERS, "corners in one concave face")


def _check(count: int, limit: int, what: str) -> None:
    if count < 0:
        raise ValueError(f"a negative number of {what}")
    if count > limit:
        raise InputError(f"it has more than the limit of {limit:,} {what}; export a simpler model")
