"""A caller's changes, read from their messages and checked, whoever then carries them out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from sketchshape.api import limits
from sketchshape.api.errors import InputError
from sketchshape.api.options import Repair
from sketchshape.api.shapes import Axis
from sketchshape.catalog.archive import check_record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Record
from sketchshape.geometry.files import check_suffix
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.folder import Model
from sketchshape.remote.messages import Parts, to_mesh_file, to_record
from sketchshape.sync.changes import with_up
from sketchshape.sync.uploading import as_known, content_id, known_entry
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writer.drafts import Draft

MAX_ORIGIN_BYTES = 65_536


class Changes(Protocol):
    """What a gateway hands changes to: a cluster's queue, or an embedded library."""

    def model(self) -> Model: ...

    def count(self) -> int: ...

    def check_room(self) -> None:
        """Before an upload's bytes are sent in vain."""

    def upload(self, header: pb.UploadRequest.Header, parts: Parts) -> pb.Job: ...

    def update(self, entry: pb.Entry, paths: list[str]) -> pb.Job: ...

    def delete(self, entry_id: str, undoable: bool = False) -> pb.Job: ...

    def restore(self, entry_id: str) -> pb.Job: ...

    def reindex(self, files: Mapping[str, bytes]) -> pb.Job: ...

    def check(self, repair: Repair) -> pb.Job: ...

    def status(self, job_id: str) -> pb.Job: ...

    def dead_letters(self, after: str, most: int) -> list[pb.Job]: ...

    def replay(self, job_id: str) -> pb.Job: ...


def read_upload(header: pb.UploadRequest.Header, parts: Parts, catalog: Catalog, changes: Changes) -> Draft:
    """With a normal form, it is an export's entry."""
    record, file = to_record(header.entry), None
    normal_form, features = (parts.get((kind, "")) for kind in (pb.Chunk.KIND_RENDER_MESH, pb.Chunk.KIND_FEATURES))
    imported = normal_form is not None
    if (pb.Chunk.KIND_FILE, "") in parts or not (imported and record.linked):
        file = to_mesh_file(record.files[0], parts)
        check_suffix(file.name, record.is_photo and (imported or changes.model().config.takes_photos))
        attachments = dict(sorted((dict.fromkeys(record.attachments, "") | file.attachment_digests).items()))
        record = replace(record, files=(file.name, *file.side_files), attachments=attachments)
        if not imported:
            record = record.with_entry(digest=file.digest, triangles=None, size=None)
    entry = record.entry
    record = record.with_entry(id=entry.id or content_id(record), name=entry.name or header.entry.file_name)
    _check(record, header.entry)
    if not entry.id and (known := known_entry(record, catalog.holders(entry.digest))):
        record = as_known(known, record)
    return Draft(record, file, normal_form, features if imported else None, header.model_fingerprint)


def read_update(entry: pb.Entry, paths: list[str]) -> dict[str, Any]:
    """The new values, as JSON can hold them."""

    def moved() -> str:
        _check(record := to_record(entry).with_entry(name=entry.file_name), entry)
        return record.encode().decode()

    def up() -> str:
        limits.check_choice("up", entry.up, Axis)
        return entry.up

    checks = {
        "name": lambda: limits.check_text("a name", entry.name, limits.MAX_NAME_BYTES),
        "tags": lambda: limits.check_tags(entry.tags),
        "metadata": lambda: limits.check_metadata(entry.metadata),
        "up": up,
        "origin": moved,
    }
    if not paths or not checks.keys() >= set(paths):
        raise InputError(f"update_mask must name one or more of {', '.join(checks)}")
    return {path: checks[path]() for path in paths}


def updated(before: Record, values: Mapping[str, Any]) -> Draft:
    """By what `read_update` gave."""
    record = before.with_entry(**{name: values[name] for name in ("name", "tags", "metadata") if name in values})
    if "origin" in values:
        moved = Record.decode(values["origin"].encode())
        if (moved.entry.digest, suffix_of(moved.files[0])) != (record.entry.digest, suffix_of(record.files[0])):
            raise InputError(f"{record.entry.name} is no longer the file that has moved; add that again")
        files, place = (moved.files[0], *record.files[1:]), record.with_entry(source=moved.entry.source)
        record = replace(place, files=files, stamps=moved.stamps, relative=moved.relative, mount=moved.mount)
    return Draft(with_up(record, values["up"]) if "up" in values else record, before=before)


def read_model(files: Mapping[str, bytes]) -> Model:
    model = Model(files.get, "the upload")
    for backbone in model.config.backbones:
        if isinstance(backbone, FrozenBackbone):
            backbone.check_download_is_usual()
    return model


def _check(record: Record, message: pb.Entry) -> None:
    check_record(record)
    if message.origin.ByteSize() + sum(map(len, record.stamped_files)) > MAX_ORIGIN_BYTES:
        raise InputError(f"the origin and the files' names are longer than {MAX_ORIGIN_BYTES:,} bytes in all")
