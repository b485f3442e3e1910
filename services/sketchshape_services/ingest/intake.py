"""Accepting a command. It is in the bucket, and then in the queue, before the caller hears that it is."""

import base64
import hashlib
import uuid

from sketchshape.api.commands import Command, EntryCommand, Patch, Put, Reindex, Remove
from sketchshape.api.errors import LibraryError, NotFoundError
from sketchshape.api.records import hashed
from sketchshape.models.folder import Model
from sketchshape.remote.commands import from_command
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.jobs import PARTS, REINDEX_SLOT, Job, JobStore
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import current_trace


class Intake:
    """See `sketchshape_services.gateway.dispatching.Dispatcher`."""

    def __init__(self, backends: Backends) -> None:
        self.backends, self.catalog, self.store = backends, backends.catalog, backends.store
        self.jobs, self.queue = JobStore(backends.store), JobQueue(backends)

    def model(self) -> Model:
        return self.backends.live_model()

    def count(self) -> int:
        return self.queue.size()

    def check_room(self) -> None:
        self.queue.check_room()

    def submit(self, command: Command) -> pb.Job:
        if not isinstance(command, Remove):  # a full queue must not stop anyone from withdrawing a shape
            self.queue.check_room()
        entry_id, (_, request, parts) = command.id if isinstance(command, EntryCommand) else "", from_command(command)
        slot = hashed(entry_id) if entry_id else REINDEX_SLOT if isinstance(command, Reindex) else uuid.uuid4().hex
        if isinstance(command, Patch) and not any(self.jobs.ids([slot])):
            self.catalog.find(entry_id)
        names = {f"part-{number}": name for number, name in enumerate(parts)}
        job = Job(
            slot,
            self.queue.next_sequence(),
            type(command).__name__.lower(),
            entry_id,
            current_trace().request_id,
            command.by,
            base64.b64encode(request.SerializeToString()).decode(),
            names,
            {part: hashlib.sha256(parts[name]).hexdigest() for part, name in names.items()},
            {part: len(parts[name]) for part, name in names.items()},
            isinstance(command, Put) and self._is_ready(command),
            supersedes=isinstance(command, Reindex)
            or (isinstance(command, Remove) and command.for_good and not command.item),
        )
        if parts:
            self.store.put(job.upload_key(PARTS), b"".join(parts.values()))
        self.jobs.put(job)
        self.queue.enqueue(job)
        return pb.Job(id=job.id, entry_id=entry_id, state=pb.Job.STATE_QUEUED)

    def _is_ready(self, put: Put) -> bool:
        """As an export's entry is, if the models are the same."""
        record = put.record
        if not (put.normal_form and record.is_complete and record.survey) or record.doubts:
            return False
        channels = self.catalog.channels(self.catalog.generation() or "")
        return all(its in put.features for name, its in channels.items() if record.seen_by(name))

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
