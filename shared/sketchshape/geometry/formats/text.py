"""Numbers from text formats. Keywords and digits are ASCII, so the bytes are never decoded."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.geometry.formats.limits import MAX_TRIANGLES

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
MAX_NUMBERS = 16 * MAX_TRIANGLES  # leaves room for normals and colours

_COMMENT = re.compile(rb"#[^\n]*")
_WINDOWS_NAN = re.compile(rb"1\.#(?:IN|QN|SN)\w*|nan\(\w{1,4}\)")


@dataclass(frozen=True)
class Rows:
    """The numbers on each line that holds any."""

    values: NDArray[np.float64]  # all lines, end to end
    lengths: NDArray[np.int64]  # (lines,)

    @property
    def starts(self) -> NDArray[np.int64]:
        return self.lengths.cumsum() - self.lengths


def plain_text(data: bytes) -> bytes:
    """Drop a byte-order mark and end every line with a line feed."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("its text is UTF-16; save it as UTF-8")
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def blocks(text: bytes, start: int = 0) -> Iterator[bytes]:
    """Runs of whole lines without comments, few enough that their tokens take little memory."""
    while start < len(text):
        end = text.find(b"\n", start + BLOCK_BYTES) + 1 or len(text)
        if end - start > BLOCK_BYTES + MAX_LINE_BYTES:
            raise ValueError(f"a line of more than {MAX_LINE_BYTES:,} bytes")
        block = text[start:end]
        if b".#" in block or b"nan(" in block:
            block = _WINDOWS_NAN.sub(b"nan", block)
        yield _COMMENT.sub(b"", block)
        start = end


def read_rows(parts: Iterable[bytes]) -> Rows:
    """Parse runs of lines that hold only numbers."""
    values, lengths, total = [np.empty(0)], [np.empty(0, np.int64)], 0
    for part in parts:
        codes = np.frombuffer(b"\n" + part + b"\n", np.uint8)
        filled = codes > ord(" ")
        tokens = np.flatnonzero(filled[1:] & ~filled[:-1])
        total += len(tokens)
        if total > MAX_NUMBERS:
            raise InputError(f"it has more than the limit of {MAX_NUMBERS:,} numbers; export a simpler model")
        counts = np.diff(np.searchsorted(tokens, np.flatnonzero(codes == ord("\n"))))
        lengths.append(counts[counts > 0])
        values.append(np.array(part.split(), np.float64))
        if len(values[-1]) != len(tokens):
            raise ValueError("control characters among the numbers")
    return Rows(np.concatenate(values), np.concatenate(lengths))
