"""How much of a mesh file is accepted. Readers check before they spend the memory."""

from sketchshape.api.errors import InputError

MAX_MESH_BYTES = 1 << 30  # a file with its buffers, a 3MF once unzipped, or an archive within another
MAX_TRIANGLES = 10_000_000  # after instancing and decompression
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_INSTANCES = 1_000_000
MAX_CONCAVE_CORNERS = 50_000  # of one face; ear clipping is quadratic at worst
MAX_PLATES = 1000
MAX_FBX_RECORDS = 10_000_000  # with their values, an array being one
MAX_LAYERS = 200  # of a USD stage
MAX_ATTACHMENTS, MAX_ATTACHED_BYTES = 200, 128 << 20  # materials and textures past these are left out
MAX_TEXTURE_PIXELS, MAX_TEXTURE_PIXELS_IN_ALL = 8192**2, 4 * 8192**2  # past these, a texture paints nothing
MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_FILES = 3, 100_000
MAX_ARCHIVE_BYTES = 8 << 30  # once unpacked, at any depth; of a plain ZIP, only its models and archives count
READING_SECONDS, READING_SECONDS_A_MEGABYTE, LONGEST_READING = 60, 10, 900  # in native code

CUT_SHORT = "it holds less than its header promises, so it was cut short; copy or download it again"


def reading_seconds(size: int) -> int:
    return min(READING_SECONDS + READING_SECONDS_A_MEGABYTE * size // 1_000_000, LONGEST_READING)


def check_bytes(count: int) -> None:
    check_limit(count, MAX_MESH_BYTES, "bytes")


def check_counts(*, triangles: int = 0, vertices: int = 0, instances: int = 0, corners: int = 0) -> None:
    check_limit(triangles, MAX_TRIANGLES, "triangles")
    check_limit(vertices, MAX_VERTICES, "vertices")
    check_limit(instances, MAX_INSTANCES, "placed parts")
    check_limit(corners, MAX_CONCAVE_CORNERS, "corners in one concave face")


def check_limit(count: int, limit: int, what: str, way_out: str = "export a simpler model") -> None:
    if count < 0:
        raise ValueError(f"a negative number of {what}")
    if count > limit:
        raise InputError(f"it has more than the limit of {limit:,} {what}; {way_out}")
