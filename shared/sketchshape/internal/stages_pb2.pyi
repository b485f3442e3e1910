from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Array(_message.Message):
    __slots__ = ("dtype", "shape", "data")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    dtype: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    def __init__(self, dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Encode(_message.Message):
    __slots__ = ("sketches",)
    SKETCHES_FIELD_NUMBER: _ClassVar[int]
    sketches: Array
    def __init__(self, sketches: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...

class Mesh(_message.Message):
    __slots__ = ("key", "encoded")
    KEY_FIELD_NUMBER: _ClassVar[int]
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    key: str
    encoded: bytes
    def __init__(self, key: _Optional[str] = ..., encoded: _Optional[bytes] = ...) -> None: ...

class Predict(_message.Message):
    __slots__ = ("sketch", "surfaces", "likeness")
    SKETCH_FIELD_NUMBER: _ClassVar[int]
    SURFACES_FIELD_NUMBER: _ClassVar[int]
    LIKENESS_FIELD_NUMBER: _ClassVar[int]
    sketch: Array
    surfaces: Array
    likeness: Array
    def __init__(self, sketch: _Optional[_Union[Array, _Mapping]] = ..., surfaces: _Optional[_Union[Array, _Mapping]] = ..., likeness: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...

class Render(_message.Message):
    __slots__ = ("mesh", "angles", "style", "size", "cuts", "steady")
    MESH_FIELD_NUMBER: _ClassVar[int]
    ANGLES_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CUTS_FIELD_NUMBER: _ClassVar[int]
    STEADY_FIELD_NUMBER: _ClassVar[int]
    mesh: Mesh
    angles: Array
    style: str
    size: int
    cuts: Array
    steady: bool
    def __init__(self, mesh: _Optional[_Union[Mesh, _Mapping]] = ..., angles: _Optional[_Union[Array, _Mapping]] = ..., style: _Optional[str] = ..., size: _Optional[int] = ..., cuts: _Optional[_Union[Array, _Mapping]] = ..., steady: _Optional[bool] = ...) -> None: ...

class Embed(_message.Message):
    __slots__ = ("lines", "shaded", "channel", "photos")
    LINES_FIELD_NUMBER: _ClassVar[int]
    SHADED_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    PHOTOS_FIELD_NUMBER: _ClassVar[int]
    lines: Array
    shaded: Array
    channel: str
    photos: Array
    def __init__(self, lines: _Optional[_Union[Array, _Mapping]] = ..., shaded: _Optional[_Union[Array, _Mapping]] = ..., channel: _Optional[str] = ..., photos: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...

class StageRequest(_message.Message):
    __slots__ = ("request_id", "generation", "prefix", "encode", "describe", "predict", "render", "embed", "read", "recognise", "colours", "glance", "segment", "patches")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    ENCODE_FIELD_NUMBER: _ClassVar[int]
    DESCRIBE_FIELD_NUMBER: _ClassVar[int]
    PREDICT_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    EMBED_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    RECOGNISE_FIELD_NUMBER: _ClassVar[int]
    COLOURS_FIELD_NUMBER: _ClassVar[int]
    GLANCE_FIELD_NUMBER: _ClassVar[int]
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    generation: str
    prefix: str
    encode: Encode
    describe: Mesh
    predict: Predict
    render: Render
    embed: Embed
    read: str
    recognise: Array
    colours: Array
    glance: Array
    segment: Array
    patches: Array
    def __init__(self, request_id: _Optional[str] = ..., generation: _Optional[str] = ..., prefix: _Optional[str] = ..., encode: _Optional[_Union[Encode, _Mapping]] = ..., describe: _Optional[_Union[Mesh, _Mapping]] = ..., predict: _Optional[_Union[Predict, _Mapping]] = ..., render: _Optional[_Union[Render, _Mapping]] = ..., embed: _Optional[_Union[Embed, _Mapping]] = ..., read: _Optional[str] = ..., recognise: _Optional[_Union[Array, _Mapping]] = ..., colours: _Optional[_Union[Array, _Mapping]] = ..., glance: _Optional[_Union[Array, _Mapping]] = ..., segment: _Optional[_Union[Array, _Mapping]] = ..., patches: _Optional[_Union[Array, _Mapping]] = ...) -> None: ...

class StageResponse(_message.Message):
    __slots__ = ("arrays", "reason", "error")
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    arrays: _containers.RepeatedCompositeFieldContainer[Array]
    reason: int
    error: str
    def __init__(self, arrays: _Optional[_Iterable[_Union[Array, _Mapping]]] = ..., reason: _Optional[int] = ..., error: _Optional[str] = ...) -> None: ...
