"""Commands as the API's requests, and back. A queued job holds its command in this form too."""

from dataclasses import replace
from typing import Any, cast

from sketchshape.api import limits
from sketchshape.api.commands import Check, Command, Labelling, Patch, Put, Reindex, Remove, Restore
from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Axis
from sketchshape.remote import messages
from sketchshape.remote.messages import Parts
from sketchshape.sketches.keeping import is_drawing, joined
from sketchshape.v1 import library_pb2 as pb

WHOLE = ("name", "tags", "metadata", "up")  # what an update's mask can replace
MESH, PAINTED = (pb.Chunk.KIND_RENDER_MESH, ""), (pb.Chunk.KIND_RENDER_MESH, "painted")
# Each command's method, and the message that holds all of it but its bytes.
CALLS: dict[type[Command], tuple[str, Any]] = {
    Put: ("Upload", pb.UploadRequest.Header),
    Patch: ("UpdateEntry", pb.UpdateEntryRequest),
    Remove: ("DeleteEntry", pb.DeleteEntryRequest),
    Restore: ("RestoreEntry", pb.RestoreEntryRequest),
    Reindex: ("Reindex", pb.ReindexRequest),
    Check: ("Check", pb.CheckRequest),
}


def from_command(command: Command) -> tuple[str, Any, Parts]:
    """The method, the message and the chunks."""
    method, kind = next(call for own, call in CALLS.items() if isinstance(command, own))
    match command:
        case Put():
            parts = messages.mesh_parts(command.file) if command.file else {}
            parts |= {
                key: its for key, its in {MESH: command.normal_form, PAINTED: command.painted_form}.items() if its
            }
            parts |= {(pb.Chunk.KIND_FEATURES, fingerprint): its for fingerprint, its in command.features.items()}
            parts |= {(pb.Chunk.KIND_DRAWING, digest): its for digest, its in command.drawings.items()}
            entry = messages.from_record(command.record)
            if command.normal_form:  # or the server would work them out again, from that
                entry.signatures = command.record.survey
            return method, messages.filled(kind, command, entry=entry), parts
        case Patch():
            whole = {name: value for name in WHOLE if (value := getattr(command, name)) is not None}
            entry = pb.Entry(id=command.id, **whole)
            views, mask = command.add_pair.views if command.add_pair else [], {"paths": list(whole)}
            sides = map(messages.from_drawing, views)
            return method, messages.filled(kind, command, entry=entry, update_mask=mask, add_pair=sides), {}
        case Remove():
            return method, messages.filled(kind, command, undoable=not command.for_good), {}
        case Reindex():
            return method, kind(), messages.file_parts(command.files)
        case Check(repair):
            return method, kind(rebuild=repair != "nothing", set_aside=repair == "set aside"), {}
    return method, messages.filled(kind, command), {}


def to_command(request: Any, parts: Parts) -> Command:
    match request:
        case pb.UploadRequest.Header():
            return to_put(request, parts)
        case pb.UpdateEntryRequest():
            entry, paths = messages.to_record(request.entry).entry, request.update_mask.paths
            whole = {name: getattr(entry, name) or getattr(request.entry, name) for name in WHOLE if name in paths}
            limits.check_sides(len(request.add_pair) - 1)
            views = list(map(messages.to_drawing, request.add_pair))
            return messages.plain(Patch, request, id=entry.id, add_pair=joined(views) if views else None, **whole)
        case pb.DeleteEntryRequest():
            return messages.plain(Remove, request, for_good=request.HasField("undoable") and not request.undoable)
        case pb.RestoreEntryRequest():
            return messages.plain(Restore, request)
        case pb.CheckRequest():
            return Check("set aside" if request.set_aside else "rebuild" if request.rebuild else "nothing")
    return Reindex({name: data for (_, name), data in parts.items()})


def to_put(header: pb.UploadRequest.Header, parts: Parts) -> Put:
    """With a render mesh, it is an export's entry."""
    record, file = messages.to_record(header.entry), None
    labelling = cast(Labelling, header.labelling or ("replace" if record.entry.id else "add"))
    limits.check_choice("labelling", labelling, Labelling)
    limits.check_up(header.usual_up or "auto")
    if (pb.Chunk.KIND_FILE, "") in parts or not (record.entry.digest and (MESH not in parts or record.linked)):
        file = messages.to_mesh_file(record.files[0], parts)
        attachments = dict(sorted((dict.fromkeys(record.attachments, "") | file.attachment_digests).items()))
        record = replace(record, files=(file.name, *file.side_files), attachments=attachments)
        if MESH not in parts:
            record = record.with_entry(digest=file.digest, triangles=None, size=None)
    elif parts and MESH not in parts:
        raise InputError("the upload lacks its mesh file")
    if not header.labelling:  # by a caller who has only the one field for it
        record = replace(record, said_up=record.said_up or record.entry.up)
    source_digest = record.source_digest or (record.entry.digest if record.entry.source else "")
    record = replace(record.with_entry(name=record.entry.name or header.entry.file_name), source_digest=source_digest)
    drawings = {digest: its for (kind, digest), its in parts.items() if kind == pb.Chunk.KIND_DRAWING}
    if not all(is_drawing(*each) for each in drawings.items()):
        raise InputError("a pair's drawing does not match its digest")
    return Put(
        replace(record, drawings={digest: time for digest, time in record.drawings.items() if digest in drawings}),
        file,
        parts.get(MESH),
        parts.get(PAINTED) if MESH in parts else None,
        {name: its for (kind, name), its in parts.items() if kind == pb.Chunk.KIND_FEATURES and MESH in parts},
        labelling,
        header.revives,
        cast(Axis, header.usual_up) or None,
        header.in_passes,
        drawings,
    )
