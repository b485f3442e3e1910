"""The gRPC API on an embedded library, for a team that needs no cluster."""

import re
import threading
import uuid
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from sketchshape.api.commands import Command, EntryCommand, LibraryCommand, Put
from sketchshape.api.errors import LibraryError, NotFoundError
from sketchshape.api.records import hashed
from sketchshape.embedded import EmbeddedLibrary
from sketchshape.models.folder import Model
from sketchshape.remote.failures import explain
from sketchshape.remote.messages import filled, from_record
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.hosting import OneLibrary
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.routing import Router
from sketchshape_services.gateway.server import GrpcServer
from sketchshape_services.gateway.servicer import LibraryServicer
from sketchshape_services.ports import listen
from sketchshape_services.settings import ServiceSettings

REMEMBERED_JOBS = 1000
EMBEDDING = "embedding-"  # and then a slot: the id of a job whose entry is listed


class DirectDispatcher:
    """See `sketchshape_services.gateway.dispatching.Dispatcher`.

    With no queue to keep a job, its call returns only once it is done, or fails with its cause. Only a check, a
    reindex and the later passes of an upload run on after their calls. The last two go on where they stopped.
    """

    def __init__(self, library: EmbeddedLibrary) -> None:
        self.library, self._turn, self._long_jobs = library, threading.Lock(), ThreadPoolExecutor(1)
        self._jobs: OrderedDict[str, pb.Job] = OrderedDict()

    def model(self) -> Model:
        return self.library.model()

    def count(self) -> int:
        return self.library.count()

    def check_room(self) -> None:
        pass

    def submit(self, command: Command) -> pb.Job:
        if isinstance(command, EntryCommand):
            with self._turn:
                entry = next(map(from_record, self.library.carry_out(command)), None)
            if isinstance(command, Put) and entry and entry.waiting:
                return self.status(EMBEDDING + hashed(command.id))
            return self._remember(pb.Job(entry_id=command.id, state=pb.Job.STATE_DONE, entry=entry))
        job = self._remember(pb.Job(state=pb.Job.STATE_RUNNING))
        self._long_jobs.submit(self._run, cast(LibraryCommand, command), job)
        return job

    def _run(self, command: LibraryCommand, job: pb.Job) -> None:
        def report(done: int, total: int) -> None:
            job.steps_done, job.steps = done, total

        try:
            with self._turn:
                job.damage.extend(filled(pb.Damage, damage) for damage in self.library.run(command, report))
            job.state = pb.Job.STATE_DONE
        except Exception as error:
            job.reason, job.error = explain(error, job.id)
            job.state = pb.Job.STATE_DEAD

    def status(self, job_id: str) -> pb.Job:
        if re.fullmatch(f"{EMBEDDING}[0-9a-f]{{32}}", job_id):
            return self._embedding(job_id)
        if job_id not in self._jobs:
            raise NotFoundError(f"no job has the id {job_id[:60]}; this server remembers its last {REMEMBERED_JOBS:,}")
        return self._jobs[job_id]

    def _embedding(self, job_id: str) -> pb.Job:
        """The entry itself says how far that is, so there may be any number of these."""
        if (record := self.library.engine.catalog.record(slot := job_id.removeprefix(EMBEDDING))) is None:
            return pb.Job(id=job_id, state=pb.Job.STATE_DONE)
        job = pb.Job(
            id=job_id, entry_id=record.entry.id, entry=from_record(record), listed=True, state=pb.Job.STATE_DONE
        )
        if record.entry.waiting:
            job.state = pb.Job.STATE_RUNNING
            if error := self.library.embedding.failures.get(slot):
                job.state, (job.reason, job.error) = pb.Job.STATE_DEAD, explain(error, job_id)
        return job

    def dead_letters(self, after: str, most: int) -> list[pb.Job]:
        return []

    def replay(self, job_id: str) -> pb.Job:
        raise LibraryError(f"job {self.status(job_id).id} is not a dead letter")

    def _remember(self, job: pb.Job) -> pb.Job:
        job.id = uuid.uuid4().hex
        self._jobs[job.id] = job
        if len(self._jobs) > REMEMBERED_JOBS:
            self._jobs.popitem(last=False)
        return job


def answer_clients(library: EmbeddedLibrary, keyring: Keyring | None, settings: ServiceSettings) -> GrpcServer:
    listen(settings.host, settings.grpc_port, "--grpc-port").close()  # gRPC would share a port that is taken
    servicer = LibraryServicer(library.engine, DirectDispatcher(library), settings.max_upload_bytes)
    hosting = OneLibrary(library.count)
    server = GrpcServer(Router(hosting, lambda name: hosting.only(name, servicer)), keyring, settings)
    server.set_ready(True)
    return server
