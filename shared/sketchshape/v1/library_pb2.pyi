import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_INPUT: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_FOUND: _ClassVar[ErrorReason]
    ERROR_REASON_KEY_INVALID: _ClassVar[ErrorReason]
    ERROR_REASON_SCOPE_MISSING: _ClassVar[ErrorReason]
    ERROR_REASON_BUSY: _ClassVar[ErrorReason]
    ERROR_REASON_UNAVAILABLE: _ClassVar[ErrorReason]
    ERROR_REASON_LIBRARY_STATE: _ClassVar[ErrorReason]
    ERROR_REASON_INTERNAL: _ClassVar[ErrorReason]
    ERROR_REASON_CONFLICT: _ClassVar[ErrorReason]

class Match(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MATCH_UNSPECIFIED: _ClassVar[Match]
    MATCH_CATEGORY: _ClassVar[Match]
    MATCH_INSTANCE: _ClassVar[Match]
    MATCH_BEST: _ClassVar[Match]

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_FAST: _ClassVar[Mode]
    MODE_REFINED: _ClassVar[Mode]

class Style(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STYLE_UNSPECIFIED: _ClassVar[Style]
    STYLE_SHADED: _ClassVar[Style]
    STYLE_LINES: _ClassVar[Style]
    STYLE_PAINTED: _ClassVar[Style]
ERROR_REASON_UNSPECIFIED: ErrorReason
ERROR_REASON_INVALID_INPUT: ErrorReason
ERROR_REASON_NOT_FOUND: ErrorReason
ERROR_REASON_KEY_INVALID: ErrorReason
ERROR_REASON_SCOPE_MISSING: ErrorReason
ERROR_REASON_BUSY: ErrorReason
ERROR_REASON_UNAVAILABLE: ErrorReason
ERROR_REASON_LIBRARY_STATE: ErrorReason
ERROR_REASON_INTERNAL: ErrorReason
ERROR_REASON_CONFLICT: ErrorReason
MATCH_UNSPECIFIED: Match
MATCH_CATEGORY: Match
MATCH_INSTANCE: Match
MATCH_BEST: Match
MODE_UNSPECIFIED: Mode
MODE_FAST: Mode
MODE_REFINED: Mode
STYLE_UNSPECIFIED: Style
STYLE_SHADED: Style
STYLE_LINES: Style
STYLE_PAINTED: Style

class Entry(_message.Message):
    __slots__ = ("id", "name", "tags", "metadata", "file_name", "side_files", "up", "linked", "origin", "digest", "triangles", "size", "units", "words", "plate", "file_units", "attachments", "revision", "trashed", "said_up", "stored", "signatures", "colours", "family", "waiting", "paint", "doubts", "left_out", "straightened", "credit", "folder", "title", "pairs")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class AttachmentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class DoubtsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CreditEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    SIDE_FILES_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    LINKED_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    PLATE_FIELD_NUMBER: _ClassVar[int]
    FILE_UNITS_FIELD_NUMBER: _ClassVar[int]
    ATTACHMENTS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TRASHED_FIELD_NUMBER: _ClassVar[int]
    SAID_UP_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    SIGNATURES_FIELD_NUMBER: _ClassVar[int]
    COLOURS_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    PAINT_FIELD_NUMBER: _ClassVar[int]
    DOUBTS_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    STRAIGHTENED_FIELD_NUMBER: _ClassVar[int]
    CREDIT_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    file_name: str
    side_files: _containers.RepeatedScalarFieldContainer[str]
    up: str
    linked: bool
    origin: Origin
    digest: str
    triangles: int
    size: _containers.RepeatedScalarFieldContainer[float]
    units: str
    words: _containers.RepeatedScalarFieldContainer[str]
    plate: int
    file_units: str
    attachments: _containers.ScalarMap[str, str]
    revision: int
    trashed: Trashed
    said_up: str
    stored: int
    signatures: str
    colours: _containers.RepeatedScalarFieldContainer[str]
    family: str
    waiting: _containers.RepeatedScalarFieldContainer[str]
    paint: str
    doubts: _containers.ScalarMap[str, float]
    left_out: _containers.RepeatedScalarFieldContainer[str]
    straightened: _containers.RepeatedScalarFieldContainer[float]
    credit: _containers.ScalarMap[str, str]
    folder: str
    title: str
    pairs: _containers.RepeatedCompositeFieldContainer[Pair]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., file_name: _Optional[str] = ..., side_files: _Optional[_Iterable[str]] = ..., up: _Optional[str] = ..., linked: _Optional[bool] = ..., origin: _Optional[_Union[Origin, _Mapping]] = ..., digest: _Optional[str] = ..., triangles: _Optional[int] = ..., size: _Optional[_Iterable[float]] = ..., units: _Optional[str] = ..., words: _Optional[_Iterable[str]] = ..., plate: _Optional[int] = ..., file_units: _Optional[str] = ..., attachments: _Optional[_Mapping[str, str]] = ..., revision: _Optional[int] = ..., trashed: _Optional[_Union[Trashed, _Mapping]] = ..., said_up: _Optional[str] = ..., stored: _Optional[int] = ..., signatures: _Optional[str] = ..., colours: _Optional[_Iterable[str]] = ..., family: _Optional[str] = ..., waiting: _Optional[_Iterable[str]] = ..., paint: _Optional[str] = ..., doubts: _Optional[_Mapping[str, float]] = ..., left_out: _Optional[_Iterable[str]] = ..., straightened: _Optional[_Iterable[float]] = ..., credit: _Optional[_Mapping[str, str]] = ..., folder: _Optional[str] = ..., title: _Optional[str] = ..., pairs: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ...) -> None: ...

class Pair(_message.Message):
    __slots__ = ("id", "entry", "time", "digest")
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    id: str
    entry: str
    time: float
    digest: str
    def __init__(self, id: _Optional[str] = ..., entry: _Optional[str] = ..., time: _Optional[float] = ..., digest: _Optional[str] = ...) -> None: ...

class GetPairDrawingRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class GetPairDrawingResponse(_message.Message):
    __slots__ = ("views",)
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[Side]
    def __init__(self, views: _Optional[_Iterable[_Union[Side, _Mapping]]] = ...) -> None: ...

class Trashed(_message.Message):
    __slots__ = ("key", "reason", "time", "by")
    KEY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    key: str
    reason: str
    time: int
    by: str
    def __init__(self, key: _Optional[str] = ..., reason: _Optional[str] = ..., time: _Optional[int] = ..., by: _Optional[str] = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("path", "stamps", "relative_path", "mount", "digest")
    class Stamp(_message.Message):
        __slots__ = ("size", "modified_nanoseconds", "changed_nanoseconds")
        SIZE_FIELD_NUMBER: _ClassVar[int]
        MODIFIED_NANOSECONDS_FIELD_NUMBER: _ClassVar[int]
        CHANGED_NANOSECONDS_FIELD_NUMBER: _ClassVar[int]
        size: int
        modified_nanoseconds: int
        changed_nanoseconds: int
        def __init__(self, size: _Optional[int] = ..., modified_nanoseconds: _Optional[int] = ..., changed_nanoseconds: _Optional[int] = ...) -> None: ...
    PATH_FIELD_NUMBER: _ClassVar[int]
    STAMPS_FIELD_NUMBER: _ClassVar[int]
    RELATIVE_PATH_FIELD_NUMBER: _ClassVar[int]
    MOUNT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    stamps: _containers.RepeatedCompositeFieldContainer[Origin.Stamp]
    relative_path: str
    mount: bytes
    digest: str
    def __init__(self, path: _Optional[bytes] = ..., stamps: _Optional[_Iterable[_Union[Origin.Stamp, _Mapping]]] = ..., relative_path: _Optional[str] = ..., mount: _Optional[bytes] = ..., digest: _Optional[str] = ...) -> None: ...

class SizeRange(_message.Message):
    __slots__ = ("least", "most")
    LEAST_FIELD_NUMBER: _ClassVar[int]
    MOST_FIELD_NUMBER: _ClassVar[int]
    least: float
    most: float
    def __init__(self, least: _Optional[float] = ..., most: _Optional[float] = ...) -> None: ...

class Stroke(_message.Message):
    __slots__ = ("x", "y")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    y: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, x: _Optional[_Iterable[float]] = ..., y: _Optional[_Iterable[float]] = ...) -> None: ...

class Strokes(_message.Message):
    __slots__ = ("strokes",)
    STROKES_FIELD_NUMBER: _ClassVar[int]
    strokes: _containers.RepeatedCompositeFieldContainer[Stroke]
    def __init__(self, strokes: _Optional[_Iterable[_Union[Stroke, _Mapping]]] = ...) -> None: ...

class MeshFile(_message.Message):
    __slots__ = ("file_name", "data", "side_files", "up", "digest", "size")
    class SideFilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    SIDE_FILES_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    file_name: str
    data: bytes
    side_files: _containers.ScalarMap[str, bytes]
    up: str
    digest: str
    size: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, file_name: _Optional[str] = ..., data: _Optional[bytes] = ..., side_files: _Optional[_Mapping[str, bytes]] = ..., up: _Optional[str] = ..., digest: _Optional[str] = ..., size: _Optional[_Iterable[float]] = ...) -> None: ...

class Side(_message.Message):
    __slots__ = ("image", "strokes", "normal_form", "page", "kind", "ink")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    STROKES_FIELD_NUMBER: _ClassVar[int]
    NORMAL_FORM_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    INK_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    strokes: Strokes
    normal_form: bytes
    page: int
    kind: str
    ink: bytes
    def __init__(self, image: _Optional[bytes] = ..., strokes: _Optional[_Union[Strokes, _Mapping]] = ..., normal_form: _Optional[bytes] = ..., page: _Optional[int] = ..., kind: _Optional[str] = ..., ink: _Optional[bytes] = ...) -> None: ...

class ReadDrawingRequest(_message.Message):
    __slots__ = ("drawing",)
    DRAWING_FIELD_NUMBER: _ClassVar[int]
    drawing: Side
    def __init__(self, drawing: _Optional[_Union[Side, _Mapping]] = ...) -> None: ...

class ReadDrawingResponse(_message.Message):
    __slots__ = ("views",)
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[Side]
    def __init__(self, views: _Optional[_Iterable[_Union[Side, _Mapping]]] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("image", "strokes", "normal_form", "photo", "normal_photo", "like_id", "like_mesh", "text", "top_k", "match", "mode", "tags", "other_sides", "name", "size", "containing_id", "containing_mesh", "distinct", "folder", "word", "offset", "any_tags", "not_tags", "not_name", "any_folders", "not_folders", "any_words", "not_words", "units", "more_like", "not_like", "as_drawn", "page", "kind", "ink", "colour", "any_colours", "not_colours")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    STROKES_FIELD_NUMBER: _ClassVar[int]
    NORMAL_FORM_FIELD_NUMBER: _ClassVar[int]
    PHOTO_FIELD_NUMBER: _ClassVar[int]
    NORMAL_PHOTO_FIELD_NUMBER: _ClassVar[int]
    LIKE_ID_FIELD_NUMBER: _ClassVar[int]
    LIKE_MESH_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    MATCH_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    OTHER_SIDES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CONTAINING_ID_FIELD_NUMBER: _ClassVar[int]
    CONTAINING_MESH_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    ANY_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_NAME_FIELD_NUMBER: _ClassVar[int]
    ANY_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    NOT_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    ANY_WORDS_FIELD_NUMBER: _ClassVar[int]
    NOT_WORDS_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    MORE_LIKE_FIELD_NUMBER: _ClassVar[int]
    NOT_LIKE_FIELD_NUMBER: _ClassVar[int]
    AS_DRAWN_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    INK_FIELD_NUMBER: _ClassVar[int]
    COLOUR_FIELD_NUMBER: _ClassVar[int]
    ANY_COLOURS_FIELD_NUMBER: _ClassVar[int]
    NOT_COLOURS_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    strokes: Strokes
    normal_form: bytes
    photo: bytes
    normal_photo: bytes
    like_id: str
    like_mesh: MeshFile
    text: str
    top_k: int
    match: Match
    mode: Mode
    tags: _containers.RepeatedScalarFieldContainer[str]
    other_sides: _containers.RepeatedCompositeFieldContainer[Side]
    name: str
    size: SizeRange
    containing_id: str
    containing_mesh: MeshFile
    distinct: bool
    folder: str
    word: str
    offset: int
    any_tags: _containers.RepeatedScalarFieldContainer[str]
    not_tags: _containers.RepeatedScalarFieldContainer[str]
    not_name: str
    any_folders: _containers.RepeatedScalarFieldContainer[str]
    not_folders: _containers.RepeatedScalarFieldContainer[str]
    any_words: _containers.RepeatedScalarFieldContainer[str]
    not_words: _containers.RepeatedScalarFieldContainer[str]
    units: str
    more_like: _containers.RepeatedScalarFieldContainer[str]
    not_like: _containers.RepeatedScalarFieldContainer[str]
    as_drawn: bool
    page: int
    kind: str
    ink: bytes
    colour: str
    any_colours: _containers.RepeatedScalarFieldContainer[str]
    not_colours: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, image: _Optional[bytes] = ..., strokes: _Optional[_Union[Strokes, _Mapping]] = ..., normal_form: _Optional[bytes] = ..., photo: _Optional[bytes] = ..., normal_photo: _Optional[bytes] = ..., like_id: _Optional[str] = ..., like_mesh: _Optional[_Union[MeshFile, _Mapping]] = ..., text: _Optional[str] = ..., top_k: _Optional[int] = ..., match: _Optional[_Union[Match, str]] = ..., mode: _Optional[_Union[Mode, str]] = ..., tags: _Optional[_Iterable[str]] = ..., other_sides: _Optional[_Iterable[_Union[Side, _Mapping]]] = ..., name: _Optional[str] = ..., size: _Optional[_Union[SizeRange, _Mapping]] = ..., containing_id: _Optional[str] = ..., containing_mesh: _Optional[_Union[MeshFile, _Mapping]] = ..., distinct: _Optional[bool] = ..., folder: _Optional[str] = ..., word: _Optional[str] = ..., offset: _Optional[int] = ..., any_tags: _Optional[_Iterable[str]] = ..., not_tags: _Optional[_Iterable[str]] = ..., not_name: _Optional[str] = ..., any_folders: _Optional[_Iterable[str]] = ..., not_folders: _Optional[_Iterable[str]] = ..., any_words: _Optional[_Iterable[str]] = ..., not_words: _Optional[_Iterable[str]] = ..., units: _Optional[str] = ..., more_like: _Optional[_Iterable[str]] = ..., not_like: _Optional[_Iterable[str]] = ..., as_drawn: _Optional[bool] = ..., page: _Optional[int] = ..., kind: _Optional[str] = ..., ink: _Optional[bytes] = ..., colour: _Optional[str] = ..., any_colours: _Optional[_Iterable[str]] = ..., not_colours: _Optional[_Iterable[str]] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "name", "score", "azimuth", "elevation", "tags", "metadata", "roll", "good", "size", "source", "units", "colours", "family", "folder", "title", "scale")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    AZIMUTH_FIELD_NUMBER: _ClassVar[int]
    ELEVATION_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    ROLL_FIELD_NUMBER: _ClassVar[int]
    GOOD_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    COLOURS_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    score: float
    azimuth: float
    elevation: float
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    roll: float
    good: bool
    size: _containers.RepeatedScalarFieldContainer[float]
    source: bytes
    units: str
    colours: _containers.RepeatedScalarFieldContainer[str]
    family: str
    folder: str
    title: str
    scale: float
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., score: _Optional[float] = ..., azimuth: _Optional[float] = ..., elevation: _Optional[float] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., roll: _Optional[float] = ..., good: _Optional[bool] = ..., size: _Optional[_Iterable[float]] = ..., source: _Optional[bytes] = ..., units: _Optional[str] = ..., colours: _Optional[_Iterable[str]] = ..., family: _Optional[str] = ..., folder: _Optional[str] = ..., title: _Optional[str] = ..., scale: _Optional[float] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("hits", "timings", "waiting")
    class TimingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _duration_pb2.Duration
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    HITS_FIELD_NUMBER: _ClassVar[int]
    TIMINGS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    timings: _containers.MessageMap[str, _duration_pb2.Duration]
    waiting: int
    def __init__(self, hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., timings: _Optional[_Mapping[str, _duration_pb2.Duration]] = ..., waiting: _Optional[int] = ...) -> None: ...

class StreamSearchRequest(_message.Message):
    __slots__ = ("sequence", "search")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    search: SearchRequest
    def __init__(self, sequence: _Optional[int] = ..., search: _Optional[_Union[SearchRequest, _Mapping]] = ...) -> None: ...

class StreamSearchResponse(_message.Message):
    __slots__ = ("sequence", "result")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    result: SearchResponse
    def __init__(self, sequence: _Optional[int] = ..., result: _Optional[_Union[SearchResponse, _Mapping]] = ...) -> None: ...

class RenderViewRequest(_message.Message):
    __slots__ = ("id", "azimuth", "elevation", "size", "style", "roll", "steady")
    ID_FIELD_NUMBER: _ClassVar[int]
    AZIMUTH_FIELD_NUMBER: _ClassVar[int]
    ELEVATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    ROLL_FIELD_NUMBER: _ClassVar[int]
    STEADY_FIELD_NUMBER: _ClassVar[int]
    id: str
    azimuth: float
    elevation: float
    size: int
    style: Style
    roll: float
    steady: bool
    def __init__(self, id: _Optional[str] = ..., azimuth: _Optional[float] = ..., elevation: _Optional[float] = ..., size: _Optional[int] = ..., style: _Optional[_Union[Style, str]] = ..., roll: _Optional[float] = ..., steady: _Optional[bool] = ...) -> None: ...

class RenderViewResponse(_message.Message):
    __slots__ = ("png",)
    PNG_FIELD_NUMBER: _ClassVar[int]
    png: bytes
    def __init__(self, png: _Optional[bytes] = ...) -> None: ...

class GetLibraryRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetLibraryResponse(_message.Message):
    __slots__ = ("model_name", "model_fingerprint", "entry_count", "takes_photos", "revision", "reads_words", "refines", "waiting")
    class WaitingEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MODEL_NAME_FIELD_NUMBER: _ClassVar[int]
    MODEL_FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    TAKES_PHOTOS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    READS_WORDS_FIELD_NUMBER: _ClassVar[int]
    REFINES_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    model_name: str
    model_fingerprint: str
    entry_count: int
    takes_photos: bool
    revision: str
    reads_words: bool
    refines: bool
    waiting: _containers.ScalarMap[str, int]
    def __init__(self, model_name: _Optional[str] = ..., model_fingerprint: _Optional[str] = ..., entry_count: _Optional[int] = ..., takes_photos: _Optional[bool] = ..., revision: _Optional[str] = ..., reads_words: _Optional[bool] = ..., refines: _Optional[bool] = ..., waiting: _Optional[_Mapping[str, int]] = ...) -> None: ...

class GetEntryRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class GetEntryResponse(_message.Message):
    __slots__ = ("entry",)
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    entry: Entry
    def __init__(self, entry: _Optional[_Union[Entry, _Mapping]] = ...) -> None: ...

class ListEntriesRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "tags", "name", "size", "called", "digest", "sources", "folder", "word", "order", "offset", "ids", "shelf", "any_tags", "not_tags", "not_name", "any_folders", "not_folders", "any_words", "not_words", "units", "colour", "any_colours", "not_colours", "waiting", "pairs")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CALLED_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SHELF_FIELD_NUMBER: _ClassVar[int]
    ANY_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_NAME_FIELD_NUMBER: _ClassVar[int]
    ANY_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    NOT_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    ANY_WORDS_FIELD_NUMBER: _ClassVar[int]
    NOT_WORDS_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    COLOUR_FIELD_NUMBER: _ClassVar[int]
    ANY_COLOURS_FIELD_NUMBER: _ClassVar[int]
    NOT_COLOURS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    name: str
    size: SizeRange
    called: str
    digest: str
    sources: _containers.RepeatedScalarFieldContainer[bytes]
    folder: str
    word: str
    order: str
    offset: int
    ids: _containers.RepeatedScalarFieldContainer[str]
    shelf: str
    any_tags: _containers.RepeatedScalarFieldContainer[str]
    not_tags: _containers.RepeatedScalarFieldContainer[str]
    not_name: str
    any_folders: _containers.RepeatedScalarFieldContainer[str]
    not_folders: _containers.RepeatedScalarFieldContainer[str]
    any_words: _containers.RepeatedScalarFieldContainer[str]
    not_words: _containers.RepeatedScalarFieldContainer[str]
    units: str
    colour: str
    any_colours: _containers.RepeatedScalarFieldContainer[str]
    not_colours: _containers.RepeatedScalarFieldContainer[str]
    waiting: _containers.RepeatedScalarFieldContainer[str]
    pairs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., name: _Optional[str] = ..., size: _Optional[_Union[SizeRange, _Mapping]] = ..., called: _Optional[str] = ..., digest: _Optional[str] = ..., sources: _Optional[_Iterable[bytes]] = ..., folder: _Optional[str] = ..., word: _Optional[str] = ..., order: _Optional[str] = ..., offset: _Optional[int] = ..., ids: _Optional[_Iterable[str]] = ..., shelf: _Optional[str] = ..., any_tags: _Optional[_Iterable[str]] = ..., not_tags: _Optional[_Iterable[str]] = ..., not_name: _Optional[str] = ..., any_folders: _Optional[_Iterable[str]] = ..., not_folders: _Optional[_Iterable[str]] = ..., any_words: _Optional[_Iterable[str]] = ..., not_words: _Optional[_Iterable[str]] = ..., units: _Optional[str] = ..., colour: _Optional[str] = ..., any_colours: _Optional[_Iterable[str]] = ..., not_colours: _Optional[_Iterable[str]] = ..., waiting: _Optional[_Iterable[str]] = ..., pairs: _Optional[_Iterable[str]] = ...) -> None: ...

class ListEntriesResponse(_message.Message):
    __slots__ = ("entries", "next_page_token", "total")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    next_page_token: str
    total: int
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., total: _Optional[int] = ...) -> None: ...

class ListLabelsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListLabelsResponse(_message.Message):
    __slots__ = ("folders", "tags", "words", "colours")
    class Label(_message.Message):
        __slots__ = ("value", "count")
        VALUE_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        value: str
        count: int
        def __init__(self, value: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...
    FOLDERS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    COLOURS_FIELD_NUMBER: _ClassVar[int]
    folders: _containers.RepeatedCompositeFieldContainer[ListLabelsResponse.Label]
    tags: _containers.RepeatedCompositeFieldContainer[ListLabelsResponse.Label]
    words: _containers.RepeatedCompositeFieldContainer[ListLabelsResponse.Label]
    colours: _containers.RepeatedCompositeFieldContainer[ListLabelsResponse.Label]
    def __init__(self, folders: _Optional[_Iterable[_Union[ListLabelsResponse.Label, _Mapping]]] = ..., tags: _Optional[_Iterable[_Union[ListLabelsResponse.Label, _Mapping]]] = ..., words: _Optional[_Iterable[_Union[ListLabelsResponse.Label, _Mapping]]] = ..., colours: _Optional[_Iterable[_Union[ListLabelsResponse.Label, _Mapping]]] = ...) -> None: ...

class FindDuplicatesRequest(_message.Message):
    __slots__ = ("tags", "name", "size", "folder", "word", "id", "any_tags", "not_tags", "not_name", "any_folders", "not_folders", "any_words", "not_words", "units", "colour", "any_colours", "not_colours")
    TAGS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ANY_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_TAGS_FIELD_NUMBER: _ClassVar[int]
    NOT_NAME_FIELD_NUMBER: _ClassVar[int]
    ANY_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    NOT_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    ANY_WORDS_FIELD_NUMBER: _ClassVar[int]
    NOT_WORDS_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    COLOUR_FIELD_NUMBER: _ClassVar[int]
    ANY_COLOURS_FIELD_NUMBER: _ClassVar[int]
    NOT_COLOURS_FIELD_NUMBER: _ClassVar[int]
    tags: _containers.RepeatedScalarFieldContainer[str]
    name: str
    size: SizeRange
    folder: str
    word: str
    id: str
    any_tags: _containers.RepeatedScalarFieldContainer[str]
    not_tags: _containers.RepeatedScalarFieldContainer[str]
    not_name: str
    any_folders: _containers.RepeatedScalarFieldContainer[str]
    not_folders: _containers.RepeatedScalarFieldContainer[str]
    any_words: _containers.RepeatedScalarFieldContainer[str]
    not_words: _containers.RepeatedScalarFieldContainer[str]
    units: str
    colour: str
    any_colours: _containers.RepeatedScalarFieldContainer[str]
    not_colours: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, tags: _Optional[_Iterable[str]] = ..., name: _Optional[str] = ..., size: _Optional[_Union[SizeRange, _Mapping]] = ..., folder: _Optional[str] = ..., word: _Optional[str] = ..., id: _Optional[str] = ..., any_tags: _Optional[_Iterable[str]] = ..., not_tags: _Optional[_Iterable[str]] = ..., not_name: _Optional[str] = ..., any_folders: _Optional[_Iterable[str]] = ..., not_folders: _Optional[_Iterable[str]] = ..., any_words: _Optional[_Iterable[str]] = ..., not_words: _Optional[_Iterable[str]] = ..., units: _Optional[str] = ..., colour: _Optional[str] = ..., any_colours: _Optional[_Iterable[str]] = ..., not_colours: _Optional[_Iterable[str]] = ...) -> None: ...

class DuplicateGroup(_message.Message):
    __slots__ = ("kind", "ids", "names", "differences")
    KIND_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    kind: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    names: _containers.RepeatedScalarFieldContainer[str]
    differences: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., names: _Optional[_Iterable[str]] = ..., differences: _Optional[_Iterable[str]] = ...) -> None: ...

class FindDuplicatesResponse(_message.Message):
    __slots__ = ("group", "steps_done", "steps")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    STEPS_DONE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    group: DuplicateGroup
    steps_done: int
    steps: int
    def __init__(self, group: _Optional[_Union[DuplicateGroup, _Mapping]] = ..., steps_done: _Optional[int] = ..., steps: _Optional[int] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("data", "name", "kind")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Chunk.Kind]
        KIND_FILE: _ClassVar[Chunk.Kind]
        KIND_RENDER_MESH: _ClassVar[Chunk.Kind]
        KIND_FEATURES: _ClassVar[Chunk.Kind]
        KIND_ATTACHMENT: _ClassVar[Chunk.Kind]
        KIND_DRAWING: _ClassVar[Chunk.Kind]
    KIND_UNSPECIFIED: Chunk.Kind
    KIND_FILE: Chunk.Kind
    KIND_RENDER_MESH: Chunk.Kind
    KIND_FEATURES: Chunk.Kind
    KIND_ATTACHMENT: Chunk.Kind
    KIND_DRAWING: Chunk.Kind
    DATA_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    name: str
    kind: Chunk.Kind
    def __init__(self, data: _Optional[bytes] = ..., name: _Optional[str] = ..., kind: _Optional[_Union[Chunk.Kind, str]] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("header", "chunk")
    class Header(_message.Message):
        __slots__ = ("entry", "model_fingerprint", "labelling", "revives", "usual_up", "in_passes")
        ENTRY_FIELD_NUMBER: _ClassVar[int]
        MODEL_FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
        LABELLING_FIELD_NUMBER: _ClassVar[int]
        REVIVES_FIELD_NUMBER: _ClassVar[int]
        USUAL_UP_FIELD_NUMBER: _ClassVar[int]
        IN_PASSES_FIELD_NUMBER: _ClassVar[int]
        entry: Entry
        model_fingerprint: str
        labelling: str
        revives: bool
        usual_up: str
        in_passes: bool
        def __init__(self, entry: _Optional[_Union[Entry, _Mapping]] = ..., model_fingerprint: _Optional[str] = ..., labelling: _Optional[str] = ..., revives: _Optional[bool] = ..., usual_up: _Optional[str] = ..., in_passes: _Optional[bool] = ...) -> None: ...
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: UploadRequest.Header
    chunk: Chunk
    def __init__(self, header: _Optional[_Union[UploadRequest.Header, _Mapping]] = ..., chunk: _Optional[_Union[Chunk, _Mapping]] = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class UpdateEntryRequest(_message.Message):
    __slots__ = ("entry", "update_mask", "add_tags", "remove_tags", "set_metadata", "unset_metadata", "revision", "add_pair", "remove_pairs")
    class SetMetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    ADD_TAGS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_TAGS_FIELD_NUMBER: _ClassVar[int]
    SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    UNSET_METADATA_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ADD_PAIR_FIELD_NUMBER: _ClassVar[int]
    REMOVE_PAIRS_FIELD_NUMBER: _ClassVar[int]
    entry: Entry
    update_mask: _field_mask_pb2.FieldMask
    add_tags: _containers.RepeatedScalarFieldContainer[str]
    remove_tags: _containers.RepeatedScalarFieldContainer[str]
    set_metadata: _containers.ScalarMap[str, str]
    unset_metadata: _containers.RepeatedScalarFieldContainer[str]
    revision: int
    add_pair: _containers.RepeatedCompositeFieldContainer[Side]
    remove_pairs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, entry: _Optional[_Union[Entry, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ..., add_tags: _Optional[_Iterable[str]] = ..., remove_tags: _Optional[_Iterable[str]] = ..., set_metadata: _Optional[_Mapping[str, str]] = ..., unset_metadata: _Optional[_Iterable[str]] = ..., revision: _Optional[int] = ..., add_pair: _Optional[_Iterable[_Union[Side, _Mapping]]] = ..., remove_pairs: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdateEntryResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class DeleteEntryRequest(_message.Message):
    __slots__ = ("id", "undoable", "item", "file_is_gone")
    ID_FIELD_NUMBER: _ClassVar[int]
    UNDOABLE_FIELD_NUMBER: _ClassVar[int]
    ITEM_FIELD_NUMBER: _ClassVar[int]
    FILE_IS_GONE_FIELD_NUMBER: _ClassVar[int]
    id: str
    undoable: bool
    item: str
    file_is_gone: bool
    def __init__(self, id: _Optional[str] = ..., undoable: _Optional[bool] = ..., item: _Optional[str] = ..., file_is_gone: _Optional[bool] = ...) -> None: ...

class RestoreEntryRequest(_message.Message):
    __slots__ = ("id", "item")
    ID_FIELD_NUMBER: _ClassVar[int]
    ITEM_FIELD_NUMBER: _ClassVar[int]
    id: str
    item: str
    def __init__(self, id: _Optional[str] = ..., item: _Optional[str] = ...) -> None: ...

class RestoreEntryResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class DeleteEntryResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class ReindexRequest(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: Chunk
    def __init__(self, chunk: _Optional[_Union[Chunk, _Mapping]] = ...) -> None: ...

class ReindexResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "entry_id", "state", "attempts", "reason", "error", "entry", "steps_done", "steps", "damage", "listed")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Job.State]
        STATE_QUEUED: _ClassVar[Job.State]
        STATE_RUNNING: _ClassVar[Job.State]
        STATE_DONE: _ClassVar[Job.State]
        STATE_CANCELLED: _ClassVar[Job.State]
        STATE_DEAD: _ClassVar[Job.State]
    STATE_UNSPECIFIED: Job.State
    STATE_QUEUED: Job.State
    STATE_RUNNING: Job.State
    STATE_DONE: Job.State
    STATE_CANCELLED: Job.State
    STATE_DEAD: Job.State
    ID_FIELD_NUMBER: _ClassVar[int]
    ENTRY_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    STEPS_DONE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    LISTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    entry_id: str
    state: Job.State
    attempts: int
    reason: ErrorReason
    error: str
    entry: Entry
    steps_done: int
    steps: int
    damage: _containers.RepeatedCompositeFieldContainer[Damage]
    listed: bool
    def __init__(self, id: _Optional[str] = ..., entry_id: _Optional[str] = ..., state: _Optional[_Union[Job.State, str]] = ..., attempts: _Optional[int] = ..., reason: _Optional[_Union[ErrorReason, str]] = ..., error: _Optional[str] = ..., entry: _Optional[_Union[Entry, _Mapping]] = ..., steps_done: _Optional[int] = ..., steps: _Optional[int] = ..., damage: _Optional[_Iterable[_Union[Damage, _Mapping]]] = ..., listed: _Optional[bool] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("id", "wait", "until_listed")
    ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    UNTIL_LISTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    wait: _duration_pb2.Duration
    until_listed: bool
    def __init__(self, id: _Optional[str] = ..., wait: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., until_listed: _Optional[bool] = ...) -> None: ...

class GetJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class ListDeadLettersRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDeadLettersResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReplayJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ReplayJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class DownloadRequest(_message.Message):
    __slots__ = ("id", "attachments", "above", "format")
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTACHMENTS_FIELD_NUMBER: _ClassVar[int]
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    id: str
    attachments: bool
    above: bool
    format: str
    def __init__(self, id: _Optional[str] = ..., attachments: _Optional[bool] = ..., above: _Optional[bool] = ..., format: _Optional[str] = ...) -> None: ...

class DownloadResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: Chunk
    def __init__(self, chunk: _Optional[_Union[Chunk, _Mapping]] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("rebuild", "set_aside")
    REBUILD_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    rebuild: bool
    set_aside: bool
    def __init__(self, rebuild: _Optional[bool] = ..., set_aside: _Optional[bool] = ...) -> None: ...

class CheckResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class Damage(_message.Message):
    __slots__ = ("key", "problem", "ids", "names", "outcome")
    KEY_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    key: str
    problem: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    names: _containers.RepeatedScalarFieldContainer[str]
    outcome: str
    def __init__(self, key: _Optional[str] = ..., problem: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., names: _Optional[_Iterable[str]] = ..., outcome: _Optional[str] = ...) -> None: ...

class VerifyEntriesRequest(_message.Message):
    __slots__ = ("ids", "thorough")
    IDS_FIELD_NUMBER: _ClassVar[int]
    THOROUGH_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    thorough: bool
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., thorough: _Optional[bool] = ...) -> None: ...

class VerifyEntriesResponse(_message.Message):
    __slots__ = ("damaged_ids",)
    DAMAGED_IDS_FIELD_NUMBER: _ClassVar[int]
    damaged_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, damaged_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("time", "by", "action", "id", "name", "before", "after")
    class BeforeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class AfterEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    time: float
    by: str
    action: str
    id: str
    name: str
    before: _containers.ScalarMap[str, str]
    after: _containers.ScalarMap[str, str]
    def __init__(self, time: _Optional[float] = ..., by: _Optional[str] = ..., action: _Optional[str] = ..., id: _Optional[str] = ..., name: _Optional[str] = ..., before: _Optional[_Mapping[str, str]] = ..., after: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ListHistoryRequest(_message.Message):
    __slots__ = ("id", "offset", "page_size")
    ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    id: str
    offset: int
    page_size: int
    def __init__(self, id: _Optional[str] = ..., offset: _Optional[int] = ..., page_size: _Optional[int] = ...) -> None: ...

class ListHistoryResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class ListLibrariesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LibraryInfo(_message.Message):
    __slots__ = ("name", "scopes", "entries", "deleted")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCOPES_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    name: str
    scopes: _containers.RepeatedScalarFieldContainer[str]
    entries: int
    deleted: int
    def __init__(self, name: _Optional[str] = ..., scopes: _Optional[_Iterable[str]] = ..., entries: _Optional[int] = ..., deleted: _Optional[int] = ...) -> None: ...

class ListLibrariesResponse(_message.Message):
    __slots__ = ("libraries",)
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    libraries: _containers.RepeatedCompositeFieldContainer[LibraryInfo]
    def __init__(self, libraries: _Optional[_Iterable[_Union[LibraryInfo, _Mapping]]] = ...) -> None: ...

class CreateLibraryRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class CreateLibraryResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DeleteLibraryRequest(_message.Message):
    __slots__ = ("for_good",)
    FOR_GOOD_FIELD_NUMBER: _ClassVar[int]
    for_good: bool
    def __init__(self, for_good: _Optional[bool] = ...) -> None: ...

class DeleteLibraryResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RestoreLibraryRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RestoreLibraryResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
