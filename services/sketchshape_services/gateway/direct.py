"""The gRPC API on an embedded library, for a team that needs no cluster."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import grpc

from sketchshape.api import limits
from sketchshape.api.errors import LibraryError, NotFoundError, SketchshapeError
from sketchshape.api.options import Repair
from sketchshape.api.results import Progress
from sketchshape.catalog.layout import Record
from sketchshape.embedded import EmbeddedLibrary
from sketchshape.models.folder import Model
from sketchshape.remote.failures import explain
from sketchshape.remote.messages import Parts, from_damage, from_record
from sketchshape.sync.destination import put
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writer.writer import Writer
from sketchshape_services.gateway.changes import read_model, read_update, read_upload, updated
from sketchshape_services.gateway.keys import Keyring
from sketchshape_services.gateway.server import grpc_server
from sketchshape_services.gateway.servicer import LibraryServicer
from sketchshape_services.ports import address, listen
from sketchshape_services.settings import ServiceSettings

REMEMBERED_JOBS = 1000


class DirectChanges:
    """See `sketchshape_services.gateway.changes.Changes`.

    With no queue to keep a job, its call returns only once it is done, or fails with its cause. Only a check, and a
    reindex, which goes on where it stopped, run on after their calls.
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

    def upload(self, header: pb.UploadRequest.Header, parts: Parts) -> pb.Job:
        draft = read_upload(header, parts, self.library.engine.catalog, self)
        return self._do(draft.record.entry.id, lambda writer: put(writer, draft))

    def update(self, entry: pb.Entry, paths: list[str]) -> pb.Job:
        values = read_update(entry, paths)
        return self._do(entry.id, lambda writer: put(writer, updated(writer.catalog.find(entry.id), values)))

    def delete(self, entry_id: str, undoable: bool = False) -> pb.Job:
        limits.check_text("an id", entry_id, limits.MAX_ID_BYTES)
        return self._do(entry_id, lambda writer: writer.delete([entry_id], undoable))

    def restore(self, entry_id: str) -> pb.Job:
        return self._do(entry_id, lambda writer: writer.restore(entry_id))

    def reindex(self, files: Mapping[str, bytes]) -> pb.Job:
        model = read_model(files) if files else self.model()
        return self._begin(lambda _, report: self.library.move_to(model, report))

    def check(self, repair: Repair) -> pb.Job:
        return self._begin(
            lambda job, report: job.damage.extend(map(from_damage, self.library.check_as_far_as(repair, report)))
        )

    def _begin(self, work: Callable[[pb.Job, Progress], None]) -> pb.Job:
        job = self._remember(pb.Job(state=pb.Job.STATE_RUNNING))

        def report(done: int, total: int) -> None:
            job.steps_done, job.steps = done, total

        def run() -> None:
            try:
                with self._turn:
                    work(job, report)
                job.state = pb.Job.STATE_DONE
            except Exception as error:
                job.reason, job.error = explain(error, job.id)
                job.state = pb.Job.STATE_DEAD

        self._long_jobs.submit(run)
        return job

    def status(self, job_id: str) -> pb.Job:
        if job_id not in self._jobs:
            raise NotFoundError(f"no job has the id {job_id[:60]}; this server remembers its last {REMEMBERED_JOBS:,}")
        return self._jobs[job_id]

    def dead_letters(self, after: str, most: int) -> list[pb.Job]:
        return []

    def replay(self, job_id: str) -> pb.Job:
        raise LibraryError(f"job {self.status(job_id).id} is not a dead letter")

    def _do(self, entry_id: str, change: Callable[[Writer], Record | None]) -> pb.Job:
        with self._turn, self.library.writing() as writer:
            record = change(writer)
        entry = from_record(record) if record else None
        return self._remember(pb.Job(entry_id=entry_id, state=pb.Job.STATE_DONE, entry=entry))

    def _remember(self, job: pb.Job) -> pb.Job:
        job.id = uuid.uuid4().hex
        self._jobs[job.id] = job
        if len(self._jobs) > REMEMBERED_JOBS:
            self._jobs.popitem(last=False)
        return job


def answer_clients(library: EmbeddedLibrary, keyring: Keyring | None, settings: ServiceSettings) -> grpc.Server:
    """A server that has started."""
    listen(settings.host, settings.grpc_port, "--grpc-port").close()  # gRPC would share a port that is taken
    servicer = LibraryServicer(library.engine, DirectChanges(library), settings.max_upload_bytes)
    server = grpc_server(servicer, keyring, settings)
    try:
        server.add_insecure_port(address(settings.host, settings.grpc_port))
    except RuntimeError:
        raise SketchshapeError(f"port {settings.grpc_port} cannot be used; choose another with --grpc-port") from None
    server.start()
    return server
