"""The tree of records in an FBX file, binary or text. An array is unpacked only when it is asked for."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.geometry.formats.limits import CUT_SHORT, MAX_FBX_RECORDS, check_bytes, check_limit
from sketchshape.geometry.formats.text import plain_text

_BINARY, _HEADER_BYTES = b"Kaydara FBX Binary", 27
_NUMBERS = {b"Y": "<h", b"C": "<?", b"B": "<?", b"I": "<i", b"F": "<f", b"D": "<d", b"L": "<q"}
_ARRAYS = {b"f": "<f4", b"d": "<f8", b"l": "<i8", b"i": "<i4", b"b": "u1", b"c": "u1"}
_TOKEN = re.compile(rb';[^\n]*|"([^"]*)"|(\w+):|\*\d+\s*\{\s*(?:a:)?([^{}]*)\}|([{}])|([^\s,{}"]+)')
_UNUSED = b"Takes", b"AnimationCurve", b"AnimationCurveNode", b"Deformer", b"Pose"


@dataclass(frozen=True)
class _Packed:
    data: bytes | memoryview
    kind: str | None = None  # none for text
    count: int = 0
    is_zipped: bool = False


@dataclass(slots=True)
class Record:
    name: bytes
    values: list[Any] = field(default_factory=list)  # numbers, bytes and arrays
    children: list["Record"] = field(default_factory=list)

    def __getitem__(self, name: bytes) -> "Record":
        """Its first child of that name, or an empty one."""
        return next((child for child in self.children if child.name == name), Record(name))

    @property
    def value(self) -> Any:
        return self.values[0] if self.values else None

    @property
    def properties(self) -> dict[bytes, list[Any]]:
        return {each.value: each.values[4:] for each in self[b"Properties70"].children}

    def numbers(self) -> NDArray[Any]:
        if (packed := self.value) is None:
            return np.empty(0)
        if packed.kind is None:
            return np.fromstring(bytes(packed.data).replace(b",", b" ").strip(), sep=" ")
        check_bytes(size := packed.count * np.dtype(packed.kind).itemsize)
        data = zlib.decompressobj().decompress(packed.data, size + 1) if packed.is_zipped else packed.data
        return np.frombuffer(data, packed.kind, packed.count)


def read_records(data: bytes) -> Record:
    root = Record(b"")
    for count, _ in enumerate(_binary(data, root) if data.startswith(_BINARY) else _text(plain_text(data), root)):
        check_limit(count, MAX_FBX_RECORDS, "records and values")
    if not (version := root[b"FBXHeaderExtension"][b"FBXVersion"].value):
        raise ValueError("it has no header")
    if version < 7000:
        raise InputError(f"it is FBX version {version / 1000:g}; export it as FBX 2011 or later")
    return root


def _binary(data: bytes, root: Record) -> Iterator[None]:
    """Yields for each thing that it keeps."""
    head = struct.Struct("<QQQB" if int.from_bytes(data[23:_HEADER_BYTES], "little") >= 7500 else "<IIIB")
    place, parents, view = _HEADER_BYTES, [root], memoryview(data)
    ends = [len(data)]
    while parents:
        if place + head.size > len(data):
            raise InputError(CUT_SHORT)
        end, count, _, length = head.unpack_from(data, place)
        if not end:
            place = ends.pop()
            parents.pop()
        elif not place < end <= ends[-1]:
            raise InputError(CUT_SHORT)
        elif (record := Record(data[(place := place + head.size) : place + length])).name in _UNUSED:
            place = end
        else:
            place += length
            for _ in range(count):
                value, place = _value(view, place)
                record.values.append(value)
                yield
            parents[-1].children.append(record)
            parents.append(record)
            ends.append(end)
        while len(ends) > 1 and place >= ends[-1]:
            ends.pop()
            parents.pop()
        yield


def _value(data: memoryview, place: int) -> tuple[Any, int]:
    kind, place = bytes(data[place : place + 1]), place + 1
    if kind in _NUMBERS:
        return struct.unpack_from(_NUMBERS[kind], data, place)[0], place + struct.calcsize(_NUMBERS[kind])
    if kind in _ARRAYS:
        count, encoding, size = struct.unpack_from("<III", data, place)
        return _Packed(data[place + 12 : place + 12 + size], _ARRAYS[kind], count, bool(encoding)), place + 12 + size
    if kind not in (b"S", b"R"):
        raise ValueError("a value of an unknown type")
    [size] = struct.unpack_from("<I", data, place)
    return bytes(data[place + 4 : place + 4 + size]), place + 4 + size


def _text(text: bytes, root: Record) -> Iterator[None]:
    parents, record = [root], root
    for token in _TOKEN.finditer(text):
        string, name, array, brace, word = token.groups()
        if name:
            parents[-1].children.append(record := Record(name))
        elif brace == b"{":
            parents.append(record)
        elif brace:
            parents.pop()
        elif array is not None:
            record.values.append(_Packed(array))
        elif string is not None or word:
            record.values.append(_number(word) if word else string)
        yield
    if len(parents) != 1:
        raise InputError("it breaks off, so it was cut short; copy or download it again")


def _number(word: bytes) -> int | float | bytes:
    try:
        return int(word) if word.lstrip(b"-").isdigit() else float(word)
    except ValueError:
        return word
