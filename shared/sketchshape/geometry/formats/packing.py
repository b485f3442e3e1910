"""Single files that are compressed: `chair.stl.gz`, and STEP's `.stpZ`, which is gzip or a ZIP of one file."""

import gzip
import io
import zipfile

from sketchshape.api.errors import InputError
from sketchshape.geometry.formats.limits import check_bytes

PACKED_SUFFIXES = ".gz", ".stpz"
CHUNK_BYTES = 1 << 20


def unpacked(name: str, data: bytes) -> bytes:
    """A browser may have unpacked it already, and left its name."""
    if name.lower().endswith(PACKED_SUFFIXES) and data.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(data)) as stream:  # the size that it states may be false
            while stream.read(CHUNK_BYTES):
                check_bytes(stream.tell())
            size = stream.tell()
            stream.seek(0)
            return stream.read(size)
    if name.lower().endswith(".stpz") and data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX" not in each.filename]
            if len(members) != 1 or members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("it is not a plain ZIP of one file; unpack it, or rename it to end in .zip")
            check_bytes(members[0].file_size)
            with archive.open(members[0]) as member:
                return member.read(members[0].file_size)
    return data
