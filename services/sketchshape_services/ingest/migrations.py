"""Jobs that were accepted in formats 1 and 2, which had a kind and details in place of a command."""

import base64
from typing import Any

from sketchshape.api.commands import Check, Command, Patch, Put, Reindex, Remove, Restore
from sketchshape.catalog.layout import decode_record
from sketchshape.remote.commands import MESH, WHOLE, from_command
from sketchshape.v1 import library_pb2 as pb


def from_format_2(job: dict[str, Any]) -> dict[str, Any]:
    kind, entry_id, detail = job["kind"], job["entry_id"], job.pop("detail")
    names, command = {name: (pb.Chunk.KIND_FILE, name) for name in job["parts"]}, Command()
    if kind in ("add", "import"):
        record = decode_record(detail["record"].encode())
        files = [(pb.Chunk.KIND_FILE, name) for name in ("", *record.files[1:])]
        files += [(pb.Chunk.KIND_ATTACHMENT, name) for name in record.present_attachments]
        names = {f"file-{number}": name for number, name in enumerate(files)} | {
            "mesh": MESH,
            "features": (pb.Chunk.KIND_FEATURES, ""),
        }
        command = Put(record, labelling="replace")
    elif kind == "update" and "origin" in detail:  # from a sync, which sent the labels as it had read them
        command = Put(decode_record(detail["origin"].encode()))
    elif kind == "update":
        command = Patch(entry_id, **{name: detail[name] for name in WHOLE if name in detail})
    elif kind in ("delete", "restore"):
        command = Remove(entry_id) if kind == "delete" else Restore(entry_id)
    else:
        command = Check(detail["repair"]) if kind == "check" else Reindex()
    request = base64.b64encode(from_command(command)[1].SerializeToString()).decode()
    parts = {part: names[part] for part in job["parts"]}
    return job | {"kind": type(command).__name__.lower(), "request": request, "parts": parts}
