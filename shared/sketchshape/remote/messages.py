"""The core's types as protobuf messages, and back."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from pathlib import PurePath
from types import NoneType
from typing import Any, TypeVar, cast, get_args

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray
from PIL import Image

from sketchshape.api.errors import BlankSketchError, InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Filter, Lookup, Shelf
from sketchshape.api.limits import MAX_TEXTS, check_choice, check_count, check_sides
from sketchshape.api.queries import (
    Drawing,
    DrawingKind,
    GivenShape,
    NormalPhoto,
    Query,
    StoredShape,
    Subject,
    Viewpoint,
)
from sketchshape.api.records import Record
from sketchshape.api.results import Entry, Hit, Trashed
from sketchshape.api.shapes import Axis, as_size
from sketchshape.geometry.files import as_ply, gather_mesh_file
from sketchshape.geometry.formats.limits import MAX_ATTACHMENTS, check_bytes
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.geometry.loading import read_given_shape
from sketchshape.sketches import images
from sketchshape.sketches.ink import PAGE_SIDE
from sketchshape.sketches.normal import CANVAS, Picture
from sketchshape.sketches.photos import read_photo
from sketchshape.sketches.reading import read_drawing
from sketchshape.v1 import library_pb2 as pb

CHUNK_BYTES = 1 << 20
MAX_REQUEST_BYTES = 16 << 20
MAX_PARTS = 1000 + MAX_ATTACHMENTS  # files in one upload

T = TypeVar("T")
M = TypeVar("M", bound=Message)
F = TypeVar("F", bound=Filter)
Parts = dict[tuple[pb.Chunk.Kind, str], bytes]  # by kind and name


def filled(kind: type[M], value: object, **special: Any) -> M:
    """A message with those fields of a dataclass that it has names for."""
    shared = {name: its for name, its in vars(value).items() if name in kind.DESCRIPTOR.fields_by_name}
    return kind(**shared | special)


def plain(kind: type[T], message: Any, **special: Any) -> T:
    """A dataclass with those fields of a message that it has names for. What is not set is None, where it can be."""
    for each in fields(cast(Any, kind)):
        if each.name not in special and (spec := message.DESCRIPTOR.fields_by_name.get(each.name)):
            value = getattr(message, each.name)
            is_set = message.HasField(each.name) if spec.has_presence else bool(value)
            if spec.is_repeated:
                value = dict(sorted(value.items())) if isinstance(value, Mapping) else tuple(value)
            special[each.name] = value if is_set or NoneType not in get_args(each.type) else None
    return kind(**special)


def from_record(record: Record) -> pb.Entry:
    entry, name = record.entry, os.fsencode(record.files[0]).decode(errors="replace")
    stamps = [pb.Origin.Stamp(size=a, modified_nanoseconds=b, changed_nanoseconds=c) for a, b, c in record.stamps]
    path, mount = os.fsencode(entry.source), os.fsencode(record.mount)
    return filled(
        pb.Entry,
        entry,
        trashed=entry.trashed and filled(pb.Trashed, entry.trashed),
        origin=pb.Origin(
            path=path, stamps=stamps, relative_path=record.relative, mount=mount, digest=record.source_digest
        ),
        pairs=[filled(pb.Pair, pair) for pair in record.pairs],
        file_name=name,
        side_files=record.files[1:],
        file_units=record.units,
        signatures=record.survey if suffix_of(name) == ".3mf" else "",
        **{
            field: getattr(record, field) for field in ("linked", "attachments", "said_up", "stored", "paint", "doubts")
        },
    )


def to_record(message: pb.Entry) -> Record:
    origin, trashed = message.origin, plain(Trashed, message.trashed) if message.HasField("trashed") else None
    entry = plain(Entry, message, source=os.fsdecode(origin.path), tags=tuple(sorted({*message.tags})), trashed=trashed)
    exact = PurePath(entry.source).name  # a name that is not Unicode survives only in the origin
    name = exact if os.fsencode(exact).decode(errors="replace") == message.file_name else message.file_name
    return plain(
        Record,
        message,
        entry=entry,
        files=(name, *sorted(message.side_files)),
        stamps=tuple((each.size, each.modified_nanoseconds, each.changed_nanoseconds) for each in origin.stamps),
        relative=origin.relative_path,
        mount=os.fsdecode(origin.mount),
        source_digest=origin.digest,
        units=message.file_units or None,
        survey=message.signatures,
        drawings=dict(sorted((pair.digest, pair.time) for pair in message.pairs)),
    )


def from_filter(kind: type[M], wanted: Filter, **others: Any) -> M:
    """A request that searches, lists or finds duplicates."""
    if isinstance(wanted, Lookup):
        others |= {"called": wanted.called and sendable(wanted.called), "sources": map(os.fsencode, wanted.sources)}
    return filled(kind, wanted, size=wanted.size and pb.SizeRange(least=wanted.size[0], most=wanted.size[1]), **others)


def to_filter(request: Any, kind: type[F], **special: Any) -> F:
    least, most = (getattr(request.size, end) if request.size.HasField(end) else None for end in ("least", "most"))
    return plain(kind, request, size=(least, most) if request.HasField("size") else None, **special)


def to_lookup(request: pb.ListEntriesRequest) -> Lookup:
    check_count("the number of sources and ids", len(request.sources) + len(request.ids), 0, MAX_TEXTS)
    check_count("the number of pairs", len(request.pairs), 0, MAX_TEXTS)
    check_choice("shelf", shelf := request.shelf or "library", Shelf)
    return to_filter(request, Lookup, sources=tuple(map(os.fsdecode, request.sources)), shelf=shelf)


def sendable(text: str) -> str:
    return text.encode(errors="replace").decode()


def from_query(query: Query) -> pb.SearchRequest:
    request = from_filter(
        pb.SearchRequest,
        query.filter,
        match=f"MATCH_{query.match.upper()}",
        mode=f"MODE_{query.mode.upper()}",
        other_sides=map(from_drawing, query.other_sides),
        **{name: getattr(query, name) for name in ("text", "more_like", "not_like", "top_k", "offset", "distinct")},
    )
    match query.subject:
        case Drawing() as drawing:
            side = from_drawing(drawing)
            request.normal_form, request.kind, request.ink = side.normal_form, side.kind, side.ink
        case NormalPhoto(picture, colours):
            request.normal_photo = picture.tobytes() + (b"" if colours is None else colours.tobytes())
        case StoredShape(entry_id):
            request.like_id = entry_id
        case GivenShape() as shape:
            request.like_mesh.CopyFrom(_from_shape(shape))
    match query.containing:
        case StoredShape(entry_id):
            request.containing_id = entry_id
        case GivenShape() as shape:
            request.containing_mesh.CopyFrom(_from_shape(shape))
    return request


def _from_shape(shape: GivenShape) -> pb.MeshFile:
    file = as_ply(shape.mesh)
    return pb.MeshFile(file_name=file.name, data=file.data, up=shape.up, digest=shape.digest, size=shape.size)


def _to_shape(file: pb.MeshFile) -> GivenShape:
    read = read_given_shape(gather_mesh_file(file.file_name, file.data, file.side_files))
    up, size = cast(Axis, file.up) or read.up, as_size(file.size) or read.size
    return GivenShape(read.mesh, file.digest or read.digest, up, size)


def from_drawing(drawing: Drawing) -> pb.Side:
    ink = io.BytesIO()
    if drawing.page:
        drawing.page().save(ink, "PNG", compress_level=1)
    return pb.Side(normal_form=np.packbits(drawing.picture < 128).tobytes(), kind=drawing.kind, ink=ink.getvalue())


def to_query(request: pb.SearchRequest) -> Query:
    match, mode = _choice(pb.Match, request.match or pb.MATCH_BEST), _choice(pb.Mode, request.mode)
    check_sides(len(request.other_sides))
    sides = tuple(to_drawing(side, request.as_drawn) for side in request.other_sides)
    try:
        subject = _to_subject(request)
    except BlankSketchError:
        if not request.text:
            raise
        subject = None
    part = StoredShape(request.containing_id) if request.containing_id else None
    containing = _to_shape(request.containing_mesh) if request.HasField("containing_mesh") else part
    examples = {"subject": subject, "other_sides": sides, "containing": containing}
    options = {"top_k": request.top_k or 10, "match": match, "mode": mode}
    return plain(Query, request, filter=to_filter(request, Filter), **examples, **options)


def _picture(levels: NDArray[np.uint8]) -> Picture:
    if len(levels) != CANVAS * CANVAS:
        raise InputError(f"a normal form has {CANVAS} rows of {CANVAS} pixels")
    return levels.reshape(CANVAS, CANVAS)


def to_drawing(message: pb.SearchRequest | pb.Side, as_drawn: bool = False) -> Drawing:
    if message.HasField("normal_form"):
        picture = (1 - _picture(np.unpackbits(np.frombuffer(message.normal_form, np.uint8)))) * 255
        drawing = Drawing(
            picture, cast(DrawingKind, message.kind or "sketch"), partial(_to_ink, message.ink) if message.ink else None
        )
    elif message.HasField("image"):
        drawing = read_drawing(message.image, message.page or None)
    else:
        drawing = read_drawing([[list(stroke.x), list(stroke.y)] for stroke in message.strokes.strokes])
    return drawing.as_drawn if as_drawn else drawing


def _to_ink(png: bytes) -> Image.Image:
    with images.naming("the page's ink"), images.decoding():
        if max((ink := images.open_image(png, "PNG")).size) > PAGE_SIDE:
            raise InputError(f"it is over the limit of {PAGE_SIDE:,} pixels a side")
        return ink.convert("RGB")


def _to_subject(request: pb.SearchRequest) -> Subject | None:
    match request.WhichOneof("subject"):
        case "image" | "strokes" | "normal_form":
            return to_drawing(request, request.as_drawn)
        case "photo":
            return read_photo(request.photo)
        case "normal_photo":
            levels = np.frombuffer(request.normal_photo, np.uint8)
            if len(levels) == 4 * CANVAS**2:
                return NormalPhoto(_picture(levels[: CANVAS**2]), levels[CANVAS**2 :].reshape(CANVAS, CANVAS, 3))
            return NormalPhoto(_picture(levels))
        case "like_id":
            return StoredShape(request.like_id)
        case "like_mesh":
            return _to_shape(request.like_mesh)
    return None


def from_hit(hit: Hit) -> pb.Hit:
    return filled(pb.Hit, hit, source=os.fsencode(hit.source))


def to_hit(hit: pb.Hit) -> Hit:
    return plain(Hit, hit, source=os.fsdecode(hit.source))


def from_viewpoint(entry_id: str, view: Viewpoint) -> pb.RenderViewRequest:
    return filled(pb.RenderViewRequest, view, id=entry_id, style=f"STYLE_{view.style.upper()}")


def to_viewpoint(request: pb.RenderViewRequest) -> Viewpoint:
    return plain(Viewpoint, request, size=request.size or 256, style=_choice(pb.Style, request.style))


def _choice(enum: Any, number: int) -> Any:
    """An enum's value by the core's name for it. Unspecified means the first."""
    if number not in enum.values():
        raise InputError(f"{number} is no {enum.DESCRIPTOR.name} that this server knows")
    return enum.Name(number or 1).partition("_")[2].lower()


def file_parts(files: Mapping[str, bytes]) -> Parts:
    return {(pb.Chunk.KIND_FILE, name): data for name, data in files.items()}


def mesh_parts(file: MeshFile) -> Parts:
    attached = {(pb.Chunk.KIND_ATTACHMENT, name): data for name, data in file.attachments.items() if data is not None}
    return file_parts({"": file.data, **file.side_files}) | attached


def to_mesh_file(name: str, parts: Parts) -> MeshFile:
    files, attachments = (
        {path: data for (kind, path), data in sorted(parts.items()) if kind == wanted}
        for wanted in (pb.Chunk.KIND_FILE, pb.Chunk.KIND_ATTACHMENT)
    )
    return MeshFile(name, files.pop("", b""), files, attachments)


def to_chunks(parts: Parts) -> Iterator[pb.Chunk]:
    for (kind, name), data in parts.items():
        for start in range(0, len(data) or 1, CHUNK_BYTES):
            yield pb.Chunk(data=data[start : start + CHUNK_BYTES], name=name, kind=kind)


def from_chunks(chunks: Iterable[pb.Chunk], most_bytes: int | None = None) -> Parts:
    """Stops reading as soon as a limit is passed."""
    parts: dict[tuple[pb.Chunk.Kind, str], bytearray] = {}
    size = 0
    for chunk in chunks:
        size += len(chunk.data)
        check_bytes(size)
        if most_bytes and size > most_bytes:
            raise InputError(f"the upload is larger than this server's limit of {most_bytes:,} bytes")
        parts.setdefault((chunk.kind or pb.Chunk.KIND_FILE, chunk.name), bytearray()).extend(chunk.data)
        if len(parts) > MAX_PARTS:
            raise InputError(f"the upload has more than {MAX_PARTS:,} files")
    return {key: bytes(parts.pop(key)) for key in list(parts)}
