"""The core's types as protobuf messages, and back."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import BlankSketchError, InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Selection
from sketchshape.api.limits import check_sides
from sketchshape.api.queries import Drawing, GivenShape, NormalPhoto, Query, StoredShape, Subject, Viewpoint
from sketchshape.api.results import Damage, DuplicateGroup, Entry, Hit, Outcome, Problem
from sketchshape.api.shapes import Axis, Units, as_size
from sketchshape.catalog.layout import Record
from sketchshape.geometry.files import as_ply, gather_mesh_file
from sketchshape.geometry.formats.limits import MAX_ATTACHMENTS, check_bytes
from sketchshape.geometry.loading import read_given_shape
from sketchshape.sketches.normal import CANVAS, Picture
from sketchshape.sketches.photos import read_photo
from sketchshape.sketches.reading import read_sketch
from sketchshape.v1 import library_pb2 as pb

CHUNK_BYTES = 1 << 20
MAX_REQUEST_BYTES = 16 << 20
MAX_PARTS = 1000 + MAX_ATTACHMENTS  # files in one upload
MAX_SOURCES = 1000

Parts = dict[tuple[pb.Chunk.Kind, str], bytes]  # by kind and name


def from_record(record: Record) -> pb.Entry:
    entry = record.entry
    stamps = [pb.Origin.Stamp(size=size, modified_nanoseconds=time) for size, time in record.stamps]
    return pb.Entry(
        id=entry.id,
        name=entry.name,
        tags=entry.tags,
        metadata=entry.metadata,
        file_name=os.fsencode(record.files[0]).decode(errors="replace"),
        side_files=record.files[1:],
        up=entry.up,
        linked=record.linked,
        origin=pb.Origin(
            path=os.fsencode(entry.source),
            stamps=stamps,
            relative_path=record.relative,
            mount=os.fsencode(record.mount),
        ),
        digest=entry.digest,
        triangles=entry.triangles,
        size=entry.size,
        units=entry.units,
        words=entry.words,
        plate=entry.plate,
        file_units=record.units,
        attachments=record.attachments,
    )


def to_record(message: pb.Entry) -> Record:
    source, tags = os.fsdecode(message.origin.path), tuple(sorted(set(message.tags)))
    triangles = message.triangles if message.HasField("triangles") else None
    metadata, up = dict(sorted(message.metadata.items())), cast(Axis, message.up) or None
    plate = message.plate if message.HasField("plate") else None
    entry = Entry(message.id, message.name, source, message.digest, tags, metadata, triangles, up, plate=plate)
    entry = replace(
        entry, size=as_size(message.size), units="mm" if message.units else None, words=tuple(message.words)
    )
    exact = PurePath(source).name  # a name that is not Unicode survives only in the origin
    name = exact if os.fsencode(exact).decode(errors="replace") == message.file_name else message.file_name
    stamps = tuple((stamp.size, stamp.modified_nanoseconds) for stamp in message.origin.stamps)
    origin = message.origin.relative_path, os.fsdecode(message.origin.mount)
    units, attachments = cast(Units, message.file_units) or None, dict(sorted(message.attachments.items()))
    return Record(entry, (name, *sorted(message.side_files)), stamps, message.linked, *origin, units, attachments)


def filter_fields(selection: Selection) -> dict[str, Any]:
    """Those that searching, listing and finding duplicates share."""
    size = selection.size and pb.SizeRange(least=selection.size[0], most=selection.size[1])
    return {
        "tags": selection.tags,
        "name": selection.name,
        "size": size,
        "folder": selection.folder,
        "word": selection.word,
    }


def to_filter(request: pb.SearchRequest | pb.ListEntriesRequest | pb.FindDuplicatesRequest) -> Selection:
    least, most = (getattr(request.size, end) if request.size.HasField(end) else None for end in ("least", "most"))
    size = (least, most) if request.HasField("size") else None
    return Selection.of(request.tags, request.name or None, size, request.folder or None, request.word or None)


def from_selection(selection: Selection) -> pb.ListEntriesRequest:
    called, sources = selection.called and sendable(selection.called), map(os.fsencode, selection.sources)
    return pb.ListEntriesRequest(**filter_fields(selection), called=called, digest=selection.digest, sources=sources)


def to_selection(request: pb.ListEntriesRequest) -> Selection:
    if len(request.sources) > MAX_SOURCES:
        raise InputError(f"one call takes at most {MAX_SOURCES:,} sources")
    sources = tuple(map(os.fsdecode, request.sources))
    return replace(to_filter(request), called=request.called or None, digest=request.digest or None, sources=sources)


def sendable(text: str) -> str:
    return text.encode(errors="replace").decode()


def from_query(query: Query) -> pb.SearchRequest:
    request = pb.SearchRequest(
        text=query.text,
        top_k=query.top_k,
        match=f"MATCH_{query.match.upper()}",
        mode=f"MODE_{query.mode.upper()}",
        **filter_fields(query.selection),
        distinct=query.distinct,
        other_sides=[pb.Side(normal_form=_packed(side.picture)) for side in query.other_sides],
    )
    match query.subject:
        case Drawing(picture):
            request.normal_form = _packed(picture)
        case NormalPhoto(picture):
            request.normal_photo = picture.tobytes()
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


def _packed(sketch: Picture) -> bytes:
    return np.packbits(sketch < 128).tobytes()


def to_query(request: pb.SearchRequest) -> Query:
    match, mode = _choice(pb.Match, request.match or pb.MATCH_BEST), _choice(pb.Mode, request.mode)
    check_sides(len(request.other_sides))
    sides = tuple(_to_drawing(side, side.WhichOneof("sketch")) for side in request.other_sides)
    try:
        subject = _to_subject(request)
    except BlankSketchError:
        if not request.text:
            raise
        subject = None
    only, part = to_filter(request), StoredShape(request.containing_id) if request.containing_id else None
    containing = _to_shape(request.containing_mesh) if request.HasField("containing_mesh") else part
    filters = only.tags, sides, only.name, only.size, containing, request.distinct, only.folder, only.word
    return Query(subject, request.text or None, request.top_k or 10, match, mode, *filters)


def _picture(levels: NDArray[np.uint8]) -> Picture:
    if len(levels) != CANVAS * CANVAS:
        raise InputError(f"a normal form has {CANVAS} rows of {CANVAS} pixels")
    return levels.reshape(CANVAS, CANVAS)


def _to_drawing(message: pb.SearchRequest | pb.Side, field: str | None) -> Drawing:
    match field:
        case "image":
            return Drawing(read_sketch(message.image))
        case "normal_form":
            return Drawing((1 - _picture(np.unpackbits(np.frombuffer(message.normal_form, np.uint8)))) * 255)
    return Drawing(read_sketch([[list(stroke.x), list(stroke.y)] for stroke in message.strokes.strokes]))


def _to_subject(request: pb.SearchRequest) -> Subject | None:
    match request.WhichOneof("subject"):
        case "image" | "strokes" | "normal_form" as field:
            return _to_drawing(request, field)
        case "photo":
            return read_photo(request.photo)
        case "normal_photo":
            return NormalPhoto(_picture(np.frombuffer(request.normal_photo, np.uint8)))
        case "like_id":
            return StoredShape(request.like_id)
        case "like_mesh":
            return _to_shape(request.like_mesh)
    return None


def from_hit(hit: Hit) -> pb.Hit:
    fields: dict[str, Any] = vars(hit) | {"source": os.fsencode(hit.source)}
    return pb.Hit(**fields)


def to_hit(hit: pb.Hit) -> Hit:
    azimuth, elevation, roll = (hit.azimuth, hit.elevation, hit.roll) if hit.HasField("azimuth") else (None,) * 3
    good, metadata = hit.good if hit.HasField("good") else None, dict(sorted(hit.metadata.items()))
    known = as_size(hit.size), os.fsdecode(hit.source)
    return Hit(hit.id, hit.name, hit.score, azimuth, elevation, tuple(hit.tags), metadata, roll, good, *known)


def to_group(group: pb.DuplicateGroup) -> DuplicateGroup:
    return DuplicateGroup("file" if group.kind == "file" else "shape", tuple(group.ids), tuple(group.names))


def from_damage(damage: Damage) -> pb.Damage:
    return pb.Damage(**vars(damage))


def to_damage(damage: pb.Damage) -> Damage:
    problem, outcome = cast(Problem, damage.problem), cast(Outcome, damage.outcome)
    return Damage(damage.key, problem, tuple(damage.ids), tuple(damage.names), outcome)


def from_viewpoint(entry_id: str, view: Viewpoint) -> pb.RenderViewRequest:
    style = f"STYLE_{view.style.upper()}"
    return pb.RenderViewRequest(
        id=entry_id,
        azimuth=view.azimuth,
        elevation=view.elevation,
        size=view.size,
        style=style,
        roll=view.roll,
        steady=view.steady,
    )


def to_viewpoint(request: pb.RenderViewRequest) -> Viewpoint:
    style = _choice(pb.Style, request.style)
    return Viewpoint(request.azimuth, request.elevation, request.size or 256, style, request.roll, request.steady)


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
