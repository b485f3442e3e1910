"""Accepting a change. It is in the bucket, and then in the queue, before the caller hears that it is."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sketchshape import limits
from sketchshape.errors import InputError, LibraryError, NotFoundError
from sketchshape.geometry.files import check_suffix
from sketchshape.geometry.mesh import Axis
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.folder import Model
from sketchshape.remote.messages import Parts, to_mesh_file, to_record
from sketchshape.storage.archive import check_record
from sketchshape.storage.layout import Record, hashed
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writing.uploading import as_known, content_id, known_entry
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.jobs import REINDEX_SLOT, Job, JobStore, Kind
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import current_trace

MAX_ORIGIN_BYTES = 65_536


class Intake:
    def __init__(self, backends: Backends) -> None:
        self.backends, self.catalog, self.store = backends, backends.catalog, backends.store
        self.jobs, self.queue = JobStore(backends.store), JobQueue(backends)

    def upload(self, header: pb.UploadRequest.Header, parts: Parts) -> pb.Job:
        record = to_record(header.entry)
        objects = {
            "mesh": parts.get((pb.Chunk.KIND_RENDER_MESH, "")),
            "features": parts.get((pb.Chunk.KIND_FEATURES, "")),
        }
        imported = objects["mesh"] is not None
        if (pb.Chunk.KIND_FILE, "") in parts or not (imported and record.linked):
            file = to_mesh_file(record.files[0], parts)
            check_suffix(file.name, record.is_photo and (imported or self.backends.live_model().config.takes_photos))
            attachments = dict(sorted((dict.fromkeys(record.attachments, "") | file.attachment_digests).items()))
            record = replace(record, files=(file.name, *file.side_files), attachments=attachments)
            if not imported:
                record = record.with_entry(digest=file.digest, triangles=None, size=None)
            in_order = [file.data, *file.side_files.values(), *file.attachments.values()]
            objects |= {f"file-{number}": data for number, data in enumerate(in_order)}
        entry = record.entry
        record = record.with_entry(id=entry.id or content_id(record), name=entry.name or header.entry.file_name)
        _check(record, header.entry)
        if not entry.id and (known := known_entry(record, self.catalog.holders(entry.digest))):
            record = as_known(known, record)
        detail = {"record": record.encode().decode(), "generation": header.model_fingerprint}
        present = {name: data for name, data in objects.items() if data is not None}
        return self._accept("import" if imported else "add", record.entry.id, detail, present)

    def update(self, entry: pb.Entry, paths: list[str]) -> pb.Job:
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
        if not any(self.jobs.ids(hashed(entry.id))):
            self.catalog.find(entry.id)
        return self._accept("update", entry.id, {path: checks[path]() for path in paths}, {})

    def delete(self, entry_id: str) -> pb.Job:
        return self._accept("delete", limits.check_text("an id", entry_id, limits.MAX_ID_BYTES), {}, {})

    def reindex(self, files: Mapping[str, bytes]) -> pb.Job:
        if files:
            model = Model(files.get, "the upload")
            for backbone in model.config.backbones:
                if isinstance(backbone, FrozenBackbone):
                    backbone.check_download_is_usual()
            files = model.files()
        return self._accept("reindex", "", {}, files)

    def status(self, job_id: str) -> pb.Job:
        if status := self.queue.status(job_id):
            return status
        if job := self.jobs.get(job_id):  # Valkey has lost it, and the writer will put it back
            reason, error = job.failure or (0, "")
            state = pb.Job.STATE_DEAD if job.failure else pb.Job.STATE_QUEUED
            return pb.Job(
                id=job_id, entry_id=job.entry_id, state=state, reason=pb.ErrorReason.Name(reason), error=error
            )
        raise NotFoundError(f"no job has the id {job_id}; a finished one is forgotten after seven days")

    def replay(self, job_id: str) -> pb.Job:
        job = self.jobs.get(job_id)
        if self.status(job_id).state != pb.Job.STATE_DEAD or job is None:
            raise LibraryError(f"job {job_id} is not a dead letter")
        self.queue.enqueue(job, replay=True)
        return self.status(job_id)

    def _accept(self, kind: Kind, entry_id: str, detail: dict[str, Any], objects: Mapping[str, bytes]) -> pb.Job:
        if kind != "delete":  # a full queue must not stop anyone from withdrawing a shape
            self.queue.check_room()
        slot = REINDEX_SLOT if kind == "reindex" else hashed(entry_id)
        job = Job(slot, self.queue.next_sequence(), kind, entry_id, current_trace().request_id, detail, tuple(objects))
        for name, data in objects.items():
            self.store.put(job.upload_key(name), data)
        self.jobs.put(job)
        self.queue.enqueue(job)
        return pb.Job(id=job.id, entry_id=entry_id, state=pb.Job.STATE_QUEUED)


def _check(record: Record, message: pb.Entry) -> None:
    check_record(record)
    if message.origin.ByteSize() + sum(map(len, record.stamped_files)) > MAX_ORIGIN_BYTES:
        raise InputError(f"the origin and the files' names are longer than {MAX_ORIGIN_BYTES:,} bytes in all")
