"""The size of a Draco stream, from its header. A few bytes can decode to gigabytes, whatever their glTF declares."""

import io

_EDGEBREAKER, _HAS_METADATA = 1, 0x80


def draco_counts(data: bytes) -> tuple[int, int]:
    """Triangles and vertices."""
    stream = io.BytesIO(data)
    if stream.read(8) != b"DRACO\x02\x02\x01":
        raise ValueError("Draco data that is not a mesh of version 2.2")
    method, _, flags = stream.read(3)
    if flags & _HAS_METADATA:
        for _ in range(_varint(stream)):
            _varint(stream)
            _skip_metadata(stream)
        _skip_metadata(stream)
    if method != _EDGEBREAKER:
        return _varint(stream), _varint(stream)
    stream.read(1)
    vertices = _varint(stream)
    return _varint(stream), vertices


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        [byte] = stream.read(1)
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("a damaged Draco header")


def _skip_metadata(stream: io.BytesIO) -> None:
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        stream.read(_varint(stream))
    for _ in range(_varint(stream)):
        stream.read(stream.read(1)[0])
        _skip_metadata(stream)
