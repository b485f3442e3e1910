"""Accepting a change. It is in the bucket, and then in the queue, before the caller hears that it is."""

import hashlib
import uuid
from collections.abc import Mapping
from typing import Any

from sketchshape.api import limits
from sketchshape.api.errors import LibraryError, NotFoundError
from sketchshape.api.options import Repair
from sketchshape.catalog.layout import hashed
from sketchshape.models.folder import Model
from sketchshape.remote.messages import Parts
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends
from sketchshape_services.gateway.changes import read_model, read_update, read_upload
from sketchshape_services.ingest.jobs import REINDEX_SLOT, Job, JobStore, Kind
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import current_trace


class Intake:
    """See `sketchshape_services.gateway.changes.Changes`."""

    def __init__(self, backends: Backends) -> None:
        self.backends, self.catalog, self.store = backends, backends.catalog, backends.store
        self.jobs, self.queue = JobStore(backends.store), JobQueue(backends)

    def model(self) -> Model:
        return self.backends.live_model()

    def count(self) -> int:
        return int(self.queue.gauges()["library_entries"])

    def check_room(self) -> None:
        self.queue.check_room()

    def upload(self, header: pb.UploadRequest.Header, parts: Parts) -> pb.Job:
        draft = read_upload(header, parts, self.catalog, self)
        files = [draft.file.data, *draft.file.companions.values()] if draft.file else []
        objects = {"mesh": draft.normal_form, "features": draft.features}
        objects |= {f"file-{number}": data for number, data in enumerate(files)}
        detail = {"record": draft.record.encode().decode(), "generation": draft.generation}
        present = {name: data for name, data in objects.items() if data is not None}
        return self._accept("import" if "mesh" in present else "add", draft.record.entry.id, detail, present)

    def update(self, entry: pb.Entry, paths: list[str]) -> pb.Job:
        values = read_update(entry, paths)
        if not any(self.jobs.ids(hashed(entry.id))):
            self.catalog.find(entry.id)
        return self._accept("update", entry.id, values, {})

    def delete(self, entry_id: str, undoable: bool = False) -> pb.Job:
        limits.check_text("an id", entry_id, limits.MAX_ID_BYTES)
        return self._accept("delete", entry_id, {"undoable": undoable}, {})

    def restore(self, entry_id: str) -> pb.Job:
        return self._accept("restore", limits.check_text("an id", entry_id, limits.MAX_ID_BYTES), {}, {})

    def reindex(self, files: Mapping[str, bytes]) -> pb.Job:
        return self._accept("reindex", "", {}, read_model(files).files() if files else {})

    def check(self, repair: Repair) -> pb.Job:
        return self._accept("check", "", {"repair": repair}, {})

    def dead_letters(self, after: str, most: int) -> list[pb.Job]:
        return list(filter(None, map(self.queue.status, self.queue.dead_letters(after, most))))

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
        slot = {"reindex": REINDEX_SLOT, "check": uuid.uuid4().hex}.get(
            kind, hashed(entry_id)
        )  # no check cancels another
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in objects.items()}
        sequence, request_id = self.queue.next_sequence(), current_trace().request_id
        job = Job(slot, sequence, kind, entry_id, request_id, detail, tuple(objects), digests=digests)
        for name, data in objects.items():
            self.store.put(job.upload_key(name), data)
        self.jobs.put(job)
        self.queue.enqueue(job)
        return pb.Job(id=job.id, entry_id=entry_id, state=pb.Job.STATE_QUEUED)
